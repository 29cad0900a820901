"""Reads a column as its `Input` says, at fit and at transform."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.blocks import Block, Floats, Ints, Strings, Vectors, csr
from ...core.labels import numbers_as_strings
from ...errors import Fault, InvalidData, TooLarge
from .dates import date_label
from .raw import Column, Typed, is_sparse, is_text
from .values import NAN, BadCell, CellReader, shown

_STRING_TYPES = frozenset({str, type(None)})
_FEW_ROWS = 16
_LISTED_FAULTS = 20
_MOST_FILLED_CELLS = 1 << 26  # a missing vector takes no room in a file, but its full length here


class Invalid(NamedTuple):
    """The cells of a column that could not be read, and so are missing in its block."""

    rows: Ints
    reasons: list[str]  # for the first few rows: "'x' is not a number"
    option: str | None = None

    def error(self, name: str, offset: int, advice: str) -> InvalidData:
        faults = [
            Fault(detail=f"Column {name!r}, row {row + offset}: {reason}.", column=name, row=row + offset)
            for row, reason in zip(self.rows[:_LISTED_FAULTS].tolist(), self.reasons, strict=False)
        ]
        detail = faults[0]["detail"] if self.option else f"{faults[0]['detail']} {advice}"
        return InvalidData(detail, code="ambiguous_value" if self.option else "invalid_value", errors=faults)


def read_column(column: Column, reader: CellReader) -> tuple[Block, Invalid | None]:
    kind = reader.column.type
    if kind == "vector":
        return _read_vectors(column, reader)
    if kind in ("category", "text"):
        strings, invalid = _read_strings(column, reader)
        return [strings], invalid
    values = _shortcut(column, reader)
    if values is not None:
        return _without_marked(values, reader)[None], None
    cells, codes, invalid = _read_cells(column, getattr(reader, kind), NAN)
    values = np.array(cells, dtype=np.float64)
    return (values if codes is None else values[codes])[None], invalid


def _shortcut(column: Column, reader: CellReader) -> Floats | None:
    """The values of a column that is clean enough to be converted as a whole."""
    kind = reader.column.type
    if isinstance(column, Typed):
        values = column.values
        if column.type == kind:
            return values
        if kind == "number" and column.type == "boolean" and reader.column.words:
            return values
        flags = kind == "boolean" and column.type == "number" and not reader.marked_numbers
        return np.abs(values) if flags and np.isin(values, (0, 1)).all() else None
    if not is_text(column) or len(reader.markers) > len(reader.marked_numbers):
        return None
    found: Floats | None = None
    if kind == "datetime":
        found = column.instants
    elif kind == "number" and reader.decimal is not None:
        found = column.with_point if reader.decimal == "." else column.with_comma
    return found


def _without_marked(values: Floats, reader: CellReader) -> Floats:
    kind = reader.column.type
    marked = reader.marked_instants if kind == "datetime" else reader.marked_numbers
    return np.where(np.isin(values, marked), NAN, values) if marked and kind != "boolean" else values


def distinct_cells(column: Column) -> tuple[list[Any], Ints | None]:
    """Python cells to read, and each row's position among them if repeats were pooled."""
    if isinstance(column, list):
        # Only strings are pooled: as keys, 1 and True are the same.
        if len(column) <= _FEW_ROWS or not _STRING_TYPES.issuperset(map(type, column)):
            return column, None
        positions: defaultdict[Any, int] = defaultdict(count().__next__)
        codes: Ints = np.fromiter(map(positions.__getitem__, column), np.intp, len(column))
        return list(positions), codes
    if isinstance(column, Typed):
        numbers, codes = np.unique(column.values, return_inverse=True)
        convert: Callable[[float], Any] = {"boolean": bool, "datetime": date_label}.get(column.type, float)
        return [None if value != value else convert(value) for value in numbers.tolist()], codes
    if isinstance(column, Vectors):
        bounds = column.offsets.tolist()
        return [column.values[a:b].tolist() or None for a, b in pairwise(bounds)], None
    if is_sparse(column):
        return [column], np.zeros(column.shape[0], dtype=np.intp)
    values, codes = column.distinct
    return values.to_pylist(), codes


def _read_cells(
    column: Column, read_cell: Callable[[Any], Any], missing: Any
) -> tuple[list[Any], Ints | None, Invalid | None]:
    cells, codes = distinct_cells(column)
    values, faults = [], {}
    for position, cell in enumerate(cells):
        try:
            values.append(read_cell(cell))
        except BadCell as fault:
            values.append(missing)
            faults[position] = (str(fault), fault.option)
    rows = np.fromiter(faults, np.intp, len(faults))
    if faults and codes is not None:
        rows = np.flatnonzero(np.isin(codes, rows))
    if not len(rows):
        return values, codes, None
    listed = (rows if codes is None else codes[rows])[:_LISTED_FAULTS].tolist()
    reasons = [f"{shown(cells[position])} {faults[position][0]}" for position in listed]
    return values, codes, Invalid(rows, reasons, faults[listed[0]][1])


def _read_strings(column: Column, reader: CellReader) -> tuple[Strings, Invalid | None]:
    read_cell = reader.category if reader.column.type == "category" else reader.text
    if is_text(column):
        return column.read(read_cell, every_value=bool(reader.markers)), None
    if isinstance(column, Typed) and column.type == "number" and not reader.markers:
        return numbers_as_strings(column.values), None
    values, codes, invalid = _read_cells(column, read_cell, None)
    return Strings(values, codes), invalid


def _read_vectors(column: Column, reader: CellReader) -> tuple[Block, Invalid | None]:
    spec, invalid = reader.column, None
    if is_sparse(column):
        if spec.sparse and column.shape[1] == spec.length:
            return _tidy_sparse(column, reader), None
        if spec.length not in (None, column.shape[1]):
            raise InvalidData(f"Column {spec.name!r} has {column.shape[1]} values a row, not {spec.length}.")
        rows, length = column.shape
        column = Vectors(column.toarray().astype(np.float64).ravel(), np.arange(rows + 1) * length)
    if not isinstance(column, Vectors):
        lists, codes, invalid = _read_cells(column, reader.vector, np.empty(0))
        lengths = np.array(list(map(len, lists)), dtype=np.int64)
        column = Vectors.of_lengths(np.concatenate([np.empty(0), *lists]), lengths)
        column = column if codes is None else column.take(codes)
    column = Vectors(_without_marked(column.values, reader), column.offsets)
    if spec.length is None:
        return [column], invalid
    matrix, misfits = _as_matrix(column, spec.length)
    if invalid and misfits:
        invalid = _merged(invalid, misfits)
    if spec.sparse:
        rows, positions = np.nonzero(matrix)
        starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
        return csr(matrix[rows, positions], positions, starts, spec.length), invalid or misfits
    return matrix.T, invalid or misfits


def _as_matrix(column: Vectors, length: int) -> tuple[Floats, Invalid | None]:
    lengths = column.lengths
    fits = lengths == length
    if fits.all():
        return column.values.reshape(len(column), length), None
    if np.count_nonzero(~fits) * length > _MOST_FILLED_CELLS:
        raise TooLarge(f"Too many rows lack a vector of {length:,} values. Leave those rows out.")
    matrix = np.full((len(column), length), NAN)
    matrix[fits] = column.take(fits).values.reshape(-1, length)
    rows = np.flatnonzero(~fits & (lengths > 0))
    reasons = [f"the list has {found} values, not {length}" for found in lengths[rows[:_LISTED_FAULTS]]]
    return matrix, Invalid(rows, reasons) if len(rows) else None


def _merged(one: Invalid, other: Invalid) -> Invalid:
    listed = sorted(pair for each in (one, other) for pair in zip(each.rows, each.reasons, strict=False))
    return Invalid(np.union1d(one.rows, other.rows), [reason for _, reason in listed[:_LISTED_FAULTS]])


def _tidy_sparse(matrix: Any, reader: CellReader) -> Block:
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    values = _without_marked(matrix.data.astype(np.float64, copy=False), reader)
    return csr(values, matrix.indices, matrix.indptr, matrix.shape[1])
