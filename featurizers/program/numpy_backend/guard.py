"""`Finite` and `Guard`. One cheap test finds trouble, and the details are worked out only on a hit."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.blocks import (
    Block,
    Bools,
    Floats,
    Ints,
    Sparse,
    Strings,
    Vectors,
    any_true,
    incomplete_rows,
    rows_of_entries,
    with_values,
)
from ...core.features import group_positions
from ...core.notices import Report
from ..primitives import Guard

# Above this many rows, reducing each feature first is cheaper than comparing each cell.
_FEW_ROWS = 64
_FEW_RUNS = _FEW_SUSPECTS = 8
_DETAILS = {
    "non_finite": "{!r} has a value that is infinite or outside a step's domain. It is treated as missing.",
    "out_of_range": "{!r} has a value beyond its range in training.",
    "unexpected_missing": "{!r} has a missing value, and had none in training.",
}


def guard_kernel(node: Guard) -> Callable[[Report, Block], Block]:
    if node.form == "dense":
        return _DenseGuard(node).checked
    if node.form == "strings":
        return partial(
            _checked_strings, [(at, node.columns[at]) for at in np.flatnonzero(node.complete).tolist()]
        )
    return partial(_checked_sparse if node.sparse else _checked_vectors, node)


class _DenseGuard:
    def __init__(self, node: Guard) -> None:
        self._columns = node.columns
        self._are_apart = len(set(node.columns)) == node.width  # no column has several features
        self._low, self._high, self._complete = node.low[:, None], node.high[:, None], node.complete[:, None]
        self._low_if_complete = np.where(self._complete, self._low, np.nan)
        # `minimum` gives NaN for a gap, which is trouble only where training had none. `fmin` passes over gaps.
        bounds = [0, *(np.flatnonzero(np.diff(node.complete)) + 1).tolist(), node.width]
        self._runs = [
            (slice(start, stop), (np.minimum if node.complete[start] else np.fmin).reduce)
            for start, stop in pairwise(bounds)
        ]

    def checked(self, report: Report, block: Floats) -> Floats:
        if block.shape[1] <= _FEW_ROWS and block.strides[1] <= block.strides[0]:
            # Clip to the range and fill the gaps that training did not have: was anything changed?
            mended = np.fmax(np.minimum(np.maximum(block, self._low), self._high), self._low_if_complete)
            if mended.tobytes() == block.tobytes():
                return block
            return self._inspect(block, np.arange(len(block)), report)
        least, most = self._least(block), np.fmax.reduce(block, axis=1, keepdims=True)
        suspects = (least < self._low) | (most > self._high) | ((least != least) & self._complete)
        if not any_true(suspects):
            return block
        found = suspects.nonzero()[0]
        if (
            len(found) > _FEW_SUSPECTS
            or not self._are_apart
            or not np.isfinite(most[found] - least[found]).all()
        ):
            return self._inspect(block, found, report)
        for at in found.tolist():  # in many rows, a few are nearly always just out of range
            beyond = (block[at] < self._low[at, 0]) | (block[at] > self._high[at, 0])
            _report_rows("out_of_range", self._columns[at], beyond, report)
        return block

    def _least(self, block: Floats) -> Floats:
        """Of each feature, or NaN if it has a gap that training had not."""
        if len(self._runs) <= _FEW_RUNS:
            return np.concatenate([least(block[run], axis=1, keepdims=True) for run, least in self._runs])
        gaps = np.isnan(block).any(axis=1, keepdims=True) & self._complete
        return np.where(gaps, np.nan, np.fmin.reduce(block, axis=1, keepdims=True))

    def _inspect(self, block: Floats, suspects: Ints, report: Report) -> Floats:
        values, names = block[suspects], [self._columns[at] for at in suspects.tolist()]
        _report_cells("unexpected_missing", (values != values) & self._complete[suspects], names, report)
        finite: Floats = without_infinities(values, names, report)
        beyond = (finite < self._low[suspects]) | (finite > self._high[suspects])
        _report_cells("out_of_range", beyond, names, report)
        if finite is not values:
            block = block.copy("K")
            block[suspects] = finite
        return block


def _checked_strings(complete: list[tuple[int, str]], report: Report, block: list[Strings]) -> Block:
    for at, name in complete:
        if None in block[at].values:
            _report_rows("unexpected_missing", name, block[at].missing(), report)
    return block


def _checked_vectors(node: Guard, report: Report, block: list[Vectors]) -> Block:
    block = without_infinities(block, node.columns, report)
    for at, column in enumerate(block):
        if node.complete[at]:
            _report_rows("unexpected_missing", node.columns[at], column.missing(), report)
        _report_beyond(node, at, column.values, column.offsets, report)
    return block


def _checked_sparse(node: Guard, report: Report, block: Sparse) -> Sparse:
    """A sparse input is one column."""
    if node.complete[0]:
        _report_rows("unexpected_missing", node.columns[0], incomplete_rows(block), report)
    block = without_infinities(block, node.columns, report)
    _report_beyond(node, 0, block.data, block.indptr, report)
    return block


def _report_beyond(node: Guard, at: int, values: Floats, offsets: Ints, report: Report) -> None:
    if any_true(beyond := (values < node.low[at]) | (values > node.high[at])):
        _report_rows("out_of_range", node.columns[at], _rows_with(beyond, offsets), report)


def without_infinities(block: Block, columns: Sequence[str], report: Report) -> Block:
    """The block with each infinity made missing and reported. `columns` names each feature's column."""
    if isinstance(block, list):
        return [_finite_column(each, name, report) for each, name in zip(block, columns, strict=True)]
    dense = isinstance(block, np.ndarray)
    if not any_true(infinite := np.isinf(block if dense else block.data)):
        return block
    if dense:
        _report_cells("non_finite", infinite, columns, report)
        return np.where(infinite, np.nan, block)
    rows = rows_of_entries(block)[infinite]
    names = [columns[feature] for feature in block.indices[infinite].tolist()]
    for group in group_positions(names):
        _report_rows("non_finite", names[group[0]], np.unique(rows[group]), report)
    return with_values(block, np.where(infinite, np.nan, block.data))


def _finite_column(column: Any, name: str, report: Report) -> Any:
    if not isinstance(column, Vectors) or not (infinite := np.isinf(column.values)).any():
        return column
    _report_rows("non_finite", name, _rows_with(infinite, column.offsets), report)
    return Vectors(np.where(infinite, np.nan, column.values), column.offsets)


def _rows_with(chosen: Bools, offsets: Ints) -> Ints:
    return np.unique(offsets.searchsorted(np.flatnonzero(chosen), side="right") - 1)


def _report_rows(code: str, column: str, rows: Bools | Ints, report: Report) -> None:
    report.add(code, column, rows, _DETAILS[code].format(column))


def _report_cells(code: str, cells: Bools, columns: Sequence[str], report: Report) -> None:
    """Warn once for each column that has a true cell in this mask of (features, rows)."""
    features = np.flatnonzero(cells.any(axis=1)).tolist() if report.is_read and any_true(cells) else []
    for group in group_positions([columns[feature] for feature in features]):
        members = [features[at] for at in group]
        rows = cells[members[0]] if len(members) == 1 else np.logical_or.reduce(cells[members])
        _report_rows(code, columns[members[0]], rows, report)
