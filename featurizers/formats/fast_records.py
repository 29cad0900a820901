"""A short cut for clean records. It gives the general reader's frame, or nothing, and that reader takes over."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np

from ..blocks import Floats, Strings, Vectors
from ..limits import Limits
from ..table import Frame, Input
from .cells import NUMBER_TYPES, BadCell, CellReader
from .columns import distinct_cells

# Beyond this a struct's search for each shuffled key is slower than the general reader.
_MAX_INPUTS = 200
_PLAIN_NAME = re.compile(r'[^"\\\x00-\x1f]+')
_JSON_TYPES: dict[str, Any] = {"number": float | None, "vector": list[float | None] | None}
_JSON_SCALAR = str | int | bool | None

Pick = Callable[[Any], Sequence[Any]]


class FastRecords:
    """Numbers are converted all at once. Every other cell goes through its `CellReader`."""

    def __init__(self, readers: Sequence[CellReader], batch_rows: int) -> None:
        self._batch_rows = batch_rows
        numbers = [each.column for each in readers if each.column.type == "number"]
        others = [each for each in readers if each.column.type != "number"]
        self._width, self._others = len(numbers), [each.column for each in others]
        self._read_cells = [getattr(each, each.column.type) for each in others]
        self._only_strings = all(column.form == "strings" for column in self._others)
        self._has_vectors = any(column.type == "vector" for column in self._others)
        # Dense features are gathered with the numbers first, and then put in the inputs' order.
        rank = {each.column.name: position for position, each in enumerate(readers)}
        gathered = [column for column in numbers + self._others if column.form == "dense"]
        ranks = np.repeat(
            [rank[column.name] for column in gathered], [column.width for column in gathered] or 0
        )
        self._dense_order = np.argsort(ranks, kind="stable")

        groups = numbers, self._others
        fields = {column.name: f"f{position}" for position, column in enumerate(chain(*groups))}
        self._pick_items = [_picker(itemgetter, [column.name for column in group]) for group in groups]
        self._pick_fields = [
            _picker(attrgetter, [fields[column.name] for column in group]) for group in groups
        ]
        self._decode_exact, self._decode_skipping = (
            _decoder([*chain(*groups)], fields, each) for each in (True, False)
        )

    @classmethod
    def if_suited(cls, readers: Sequence[CellReader], batch_rows: int) -> "FastRecords | None":
        suited = len(readers) <= _MAX_INPUTS and all(
            not each.column.sparse
            and not (each.column.type in _JSON_TYPES and each.marked_numbers)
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
            if kind is list:
                return self._read_dicts(source)
            # With vectors, a record can look like a dict of columns.
            return self._read_dicts([source]) if kind is dict and not self._has_vectors else None
        except (msgspec.MsgspecError, BadCell, KeyError, OverflowError, UnicodeError, RecursionError):
            return None

    def _read_json(self, body: bytes, limits: Limits) -> Frame | None:
        if len(body) > limits.max_row_bytes or len(body) > limits.max_transform_bytes:
            return None
        try:
            decoded, skipped = self._decode_exact(body), False
        except msgspec.ValidationError:
            decoded, skipped = self._decode_skipping(body), True
        records = decoded if type(decoded) is list else decoded.rows
        if skipped:  # the decoder has looked at neither the depth nor the encoding of what it passed over
            if body.count(b"{") + body.count(b"[") - len(records) >= limits.max_json_depth:
                return None
            body.decode()
        pick_numbers, pick_others = self._pick_fields
        lone = len(records) == 1
        numbers = pick_numbers(records[0]) if lone else chain.from_iterable(map(pick_numbers, records))
        return self._frame(records, numbers, pick_others)

    def _read_dicts(self, records: list[Any]) -> Frame | None:
        pick_numbers, pick_others = self._pick_items
        if len(records) == 1 and type(records[0]) is dict:
            numbers = pick_numbers(records[0])
        elif len(records) <= self._batch_rows and set(map(type, records)) == {dict}:
            numbers = list(chain.from_iterable(map(pick_numbers, records)))
        else:
            return None
        return (
            self._frame(records, numbers, pick_others)
            if NUMBER_TYPES.issuperset(map(type, numbers))
            else None
        )

    def _frame(self, records: list[Any], numbers: Iterable[Any], pick_others: Pick) -> Frame | None:
        rows, width = len(records), self._width
        if not 0 < rows <= self._batch_rows:
            return None
        dense = np.fromiter(numbers, np.float64, rows * width)
        if rows == 1:
            dense = dense[:, None]
            cells = zip(self._read_cells, pick_others(records[0]), strict=True)
            columns = [Strings([read(cell)]) for read, cell in cells]
        else:
            dense = np.ascontiguousarray(dense.reshape(rows, width).T)
            by_column = zip(self._read_cells, zip(*map(pick_others, records), strict=True), strict=True)
            columns = [_read_distinct(read, list(cells)) for read, cells in by_column]
        return (
            Frame(rows, dense, columns, [], [])
            if self._only_strings
            else self._sorted_by_form(dense, columns)
        )

    def _sorted_by_form(self, numbers: Floats, columns: list[Any]) -> Frame:
        """`columns` hold each type's values in the shape of `Strings`."""
        dense, strings, vectors = [numbers], [], []
        for column, cells in zip(self._others, columns, strict=True):
            if column.form == "strings":
                strings.append(cells)
            elif column.type != "vector":
                dense.append(cells.per_row(np.array(cells.values))[None, :])
            elif column.length is not None:
                dense.append(np.array([_of_length(each, column.length) for each in cells.to_list()]).T)
            else:
                lists = cells.to_list()
                vectors.append(Vectors(np.concatenate(lists), np.array([0, *accumulate(map(len, lists))])))
        return Frame(
            numbers.shape[1], np.concatenate(dense).take(self._dense_order, axis=0), strings, vectors, []
        )


def _of_length(vector: Floats, length: int) -> Floats:
    if len(vector) not in (0, length):
        raise BadCell("has another length")
    return vector if len(vector) else np.full(length, np.nan)


def _decoder(columns: Sequence[Input], fields: dict[str, str], exact: bool) -> Callable[[bytes], Any]:
    """Of a list of records, bare or under `rows`. If `exact`, a record may have no other keys."""
    typed = [(fields[column.name], _JSON_TYPES.get(column.type, _JSON_SCALAR)) for column in columns]
    names = {field: name for name, field in fields.items()}
    record: Any = msgspec.defstruct("Record", typed, rename=names, forbid_unknown_fields=exact, gc=False)
    body: Any = msgspec.defstruct("Body", [("rows", list[record])], forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(list[record] | body).decode


def _read_distinct(read: Callable[[Any], Any], cells: list[Any]) -> Strings:
    distinct, codes = distinct_cells(cells)
    return Strings(list(map(read, distinct)), codes)


def _picker(getter: Any, keys: Sequence[str]) -> Pick:
    """A function that gives a record's values under these keys, as a sequence however few they are."""
    if len(keys) > 1:
        pick: Pick = getter(*keys)
        return pick
    getters = [getter(key) for key in keys]
    return lambda record: [get(record) for get in getters]
