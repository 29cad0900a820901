"""A short cut for clean records. It gives the general reader's frame, or nothing, and that reader takes over."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np

from ..blocks import Strings
from ..limits import Limits
from ..table import Frame
from .cells import NUMBER_TYPES, BadCell, CellReader
from .columns import distinct_cells

# Beyond this a struct's search for each shuffled key is slower than the general reader.
_MAX_INPUTS = 200
_PLAIN_NAME = re.compile(r'[^"\\\x00-\x1f]+')

Pick = Callable[[Any], Sequence[Any]]


class FastRecords:
    def __init__(self, readers: Sequence[CellReader], batch_rows: int) -> None:
        self._batch_rows = batch_rows
        dense = [each for each in readers if each.column.form == "dense"]
        numbers = [each for each in dense if each.column.type == "number"]
        # The other columns go through their cell reader, once for each distinct cell.
        others = [each for each in readers if each.column.type != "number"]
        self._read_cells = [getattr(each, each.column.type) for each in others]
        self._is_string = [each.column.form == "strings" for each in others]
        self._only_strings = all(self._is_string)
        gathered = numbers + [each for each in others if each.column.form == "dense"]
        self._dense_order = [gathered.index(each) for each in dense]
        self._width = len(numbers)

        names = [[each.column.name for each in group] for group in (numbers, others)]
        self._pick_items = [_picker(itemgetter, group) for group in names]
        fields = {name: f"f{index}" for index, name in enumerate(chain(*names))}
        self._pick_fields = [_picker(attrgetter, [fields[name] for name in group]) for group in names]
        types = [float | None] * len(numbers) + [str | int | bool | None] * len(others)
        renames = {field: name for name, field in fields.items()}
        record: Any = msgspec.defstruct(
            "Record", list(zip(renames, types, strict=True)), rename=renames, gc=False
        )
        body: Any = msgspec.defstruct("Body", [("rows", list[record])], forbid_unknown_fields=True, gc=False)
        self._decode = msgspec.json.Decoder(list[record] | body).decode

    @classmethod
    def if_suited(cls, readers: Sequence[CellReader], batch_rows: int) -> "FastRecords | None":
        suited = len(readers) <= _MAX_INPUTS and all(
            each.column.type != "vector"
            and not (each.column.type == "number" and each.marked_numbers)
            and _PLAIN_NAME.fullmatch(each.column.name)
            and each.column.name != "rows"
            for each in readers
        )
        return cls(readers, batch_rows) if suited else None

    def read(self, source: Any, limits: Limits) -> Frame | None:
        """The frame of a JSON body, a list of dicts or one dict."""
        kind = type(source)
        try:
            if kind is bytes:
                return self._read_json(source, limits)
            if kind is dict:
                source = [source]
            elif kind is not list:
                return None
            return self._read_dicts(source)
        except (msgspec.MsgspecError, BadCell, KeyError, OverflowError, UnicodeError, RecursionError):
            return None

    def _read_json(self, body: bytes, limits: Limits) -> Frame | None:
        if len(body) > limits.max_row_bytes or len(body) > limits.max_transform_bytes:
            return None
        decoded = self._decode(body)
        records = decoded if type(decoded) is list else decoded.rows
        # The decoder skips unknown keys without looking at their depth or their encoding.
        if body.count(b"{") + body.count(b"[") - len(records) >= limits.max_json_depth:
            return None
        if not body.isascii():
            body.decode()
        pick_numbers, pick_others = self._pick_fields
        return self._frame(records, chain.from_iterable(map(pick_numbers, records)), pick_others)

    def _read_dicts(self, records: list[Any]) -> Frame | None:
        if len(records) > self._batch_rows or set(map(type, records)) != {dict}:
            return None
        pick_numbers, pick_others = self._pick_items
        numbers = list(chain.from_iterable(map(pick_numbers, records)))
        return (
            self._frame(records, numbers, pick_others)
            if NUMBER_TYPES.issuperset(map(type, numbers))
            else None
        )

    def _frame(self, records: list[Any], numbers: Any, pick_others: Pick) -> Frame | None:
        rows, width = len(records), self._width
        if not 0 < rows <= self._batch_rows:
            return None
        dense = np.fromiter(numbers, np.float64, rows * width)
        if rows == 1:
            dense = dense.reshape(width, 1)
            cells = zip(self._read_cells, pick_others(records[0]), strict=True)
            columns = [Strings([read(cell)]) for read, cell in cells]
        else:
            dense = np.ascontiguousarray(dense.reshape(rows, width).T)
            by_column = zip(self._read_cells, zip(*map(pick_others, records), strict=True), strict=True)
            columns = [_read_distinct(read, list(cells)) for read, cells in by_column]
        if self._only_strings:
            return Frame(rows, dense, columns, [], [])
        kinds = list(zip(columns, self._is_string, strict=True))
        more = [each.per_row(np.array(each.values, dtype=np.float64)) for each, string in kinds if not string]
        return Frame(
            rows,
            np.vstack([dense, *more])[self._dense_order],
            [each for each, string in kinds if string],
            [],
            [],
        )


def _read_distinct(read: Callable[[Any], Any], cells: list[Any]) -> Strings:
    distinct, codes = distinct_cells(cells)
    return Strings(list(map(read, distinct)), codes)


def _picker(getter: Any, keys: Sequence[str]) -> Pick:
    """A function that gives a record's values under these keys, as a tuple however few they are."""
    if len(keys) > 1:
        pick: Pick = getter(*keys)
        return pick
    getters = [getter(key) for key in keys]
    return lambda record: [get(record) for get in getters]
