"""A short cut for clean records. It gives the general reader's rows, or nothing, and that reader takes over."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import call, iadd
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from ...core.blocks import Floats, Strings, Vectors, size_in_bytes
from ...core.limits import MIB, Limits
from ...core.table import Frame, Input
from ..cells.columns import distinct_cells
from ..cells.values import NUMBER_TYPES, BadCell, CellReader
from ..sources.base import Pick, picker
from ..sources.text import json_chunks

# Beyond this a struct's search for each shuffled key is slower than the general reader.
_MAX_INPUTS = 200
# Missing vectors and short strings take far more room once read. The general reader streams or refuses those.
_MAX_EXPANSION, _MAX_HELD_BYTES = 16, 384 * MIB
_PLAIN_NAME = re.compile(r'[^"\\\x00-\x1f]+')
_JSON_TYPES: dict[str, Any] = {"number": float | None, "vector": list[float | None] | None}
_JSON_SCALAR = str | int | bool | None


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

        in_order = numbers + self._others
        self._cells_of_dict = picker([column.name for column in in_order])
        self._decode_exact, self._decode_skipping = (_decoder(in_order, exact) for exact in (True, False))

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

    def read(self, source: Any, limits: Limits) -> list[Frame] | None:
        """The frames of a JSON body, a list of dicts or one dict."""
        kind, frame = type(source), None
        try:
            if kind is bytes and len(source) <= limits.max_transform_bytes:
                if len(source) > 2 * json_chunks.CHUNK_BYTES:
                    return self._read_long_json(source, limits)
                frame = self._read_json(source, limits)
            elif kind is list and set(map(type, source)) == {dict}:
                frame = self._frame(source, self._cells_of_dict, typed=False)
            # With vectors, a record can look like a dict of columns.
            elif kind is dict and not self._has_vectors:
                frame = self._frame([source], self._cells_of_dict, typed=False)
        except (msgspec.MsgspecError, BadCell, KeyError, OverflowError, UnicodeError, RecursionError):
            return None
        return None if frame is None else [frame]

    def _read_long_json(self, body: bytes, limits: Limits) -> list[Frame] | None:
        frames, room = [], min(_MAX_EXPANSION * len(body), _MAX_HELD_BYTES)
        for document in json_chunks.record_lists(body):
            frame = self._read_json(document, limits)
            if frame is None:
                return None
            room -= sum(map(size_in_bytes, (frame.dense, frame.strings, frame.vectors)))
            if room < 0:
                return None
            frames.append(frame)
        return frames

    def _read_json(self, body: bytes, limits: Limits) -> Frame | None:
        if len(body) > limits.max_row_bytes:
            return None
        try:
            decoded, skipped = self._decode_exact(body), False
        except msgspec.ValidationError:
            decoded, skipped = self._decode_skipping(body), True
        records = decoded if type(decoded) is list else decoded.rows
        if skipped:  # the decoder has looked at neither the depth nor the encoding of what it passed over
            # One more for `rows`, which a chunk of a long body has lost.
            if body.count(b"{") + body.count(b"[") - len(records) + 1 >= limits.max_json_depth:
                return None
            body.decode()
        return self._frame(records, astuple, typed=True)

    def _frame(self, records: list[Any], cells_of: Pick, typed: bool) -> Frame | None:
        """`typed` says that the decoder has checked the numbers."""
        rows, width = len(records), self._width
        if not 0 < rows <= self._batch_rows:
            return None
        if rows == 1:
            cells = cells_of(records[0])
            numbers = cells[:width]
            columns = [Strings([value]) for value in map(call, self._read_cells, cells[width:])]
        else:
            cells = reduce(iadd, map(cells_of, records), [])  # twice as quick as `chain`
            length = width + len(self._others)
            columns = [
                _read_distinct(read, cells[at::length]) for at, read in enumerate(self._read_cells, width)
            ]
            numbers = reduce(iadd, (cells[at::length] for at in range(width)), [])
        if not (typed or NUMBER_TYPES.issuperset(map(type, numbers))):
            return None
        dense = np.fromiter(numbers, np.float64, width * rows).reshape(width, rows)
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
                vectors.append(Vectors.of_lengths(np.concatenate(lists), np.array(list(map(len, lists)))))
        return Frame(
            numbers.shape[1], np.concatenate(dense).take(self._dense_order, axis=0), strings, vectors, []
        )


def _of_length(vector: Floats, length: int) -> Floats:
    if len(vector) not in (0, length):
        raise BadCell("has another length")
    return vector if len(vector) else np.full(length, np.nan)


def _decoder(columns: Sequence[Input], exact: bool) -> Callable[[bytes], Any]:
    """Of a list of records, bare or under `rows`. If `exact`, a record may have no other keys."""
    names = {f"f{at}": column.name for at, column in enumerate(columns)}
    typed = [(f"f{at}", _JSON_TYPES.get(column.type, _JSON_SCALAR)) for at, column in enumerate(columns)]
    record: Any = msgspec.defstruct("Record", typed, rename=names, forbid_unknown_fields=exact, gc=False)
    body: Any = msgspec.defstruct("Body", [("rows", list[record])], forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(list[record] | body).decode


def _read_distinct(read: Callable[[Any], Any], cells: list[Any]) -> Strings:
    distinct, codes = distinct_cells(cells)
    return Strings(list(map(read, distinct)), codes)
