"""A row's values as one series, whether they lie in several columns or in vectors of varying length.

Rows of equal length are worked on together, as a contiguous (rows, length) matrix. A reduction along its last
axis gives each row the same bits in any batch.
"""

from collections.abc import Iterator

import numpy as np

from ..core.blocks import Block, Floats, Ints, Vectors, as_rows

Group = tuple[slice | Ints, Floats]  # which rows, and their values


def by_length(column: Vectors) -> Iterator[Group]:
    """The rows that have values, grouped by how many."""
    if len(column) == 1:
        if len(column.values):
            yield slice(None), np.ascontiguousarray(column.values)[None, :]
        return
    lengths = column.lengths
    order = np.argsort(lengths, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        if len(rows) and (length := lengths[rows[0]]):
            yield rows, column.values[column.offsets[rows, None] + np.arange(length)]


def as_series(block: Block) -> Vectors:
    """The values that each row of a dense block, or of vector columns, has present."""
    if isinstance(block, list):
        return _without_gaps(_joined(block))
    return _without_gaps(Vectors(as_rows(block).ravel(), np.arange(0, block.size + 1, len(block))))


def present_by_length(block: Block) -> Iterator[Group]:
    """`by_length` of `as_series`."""
    if isinstance(block, list) or not block.size or np.count_nonzero(block != block):
        return by_length(as_series(block))
    return iter([(slice(None), as_rows(block))])


def _joined(columns: list[Vectors]) -> Vectors:
    if len(columns) == 1:
        return columns[0]
    owners = np.concatenate([np.repeat(np.arange(len(each)), each.lengths) for each in columns])
    values = np.concatenate([each.values for each in columns])
    return Vectors(values[np.argsort(owners, kind="stable")], np.sum([each.offsets for each in columns], 0))


def _without_gaps(column: Vectors) -> Vectors:
    gaps = np.isnan(column.values)
    if not np.count_nonzero(gaps):
        return column
    return Vectors(column.values[~gaps], column.offsets - np.flatnonzero(gaps).searchsorted(column.offsets))
