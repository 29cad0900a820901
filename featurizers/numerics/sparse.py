"""Picking and counting the stored entries of sparse blocks, without the fixed costs of SciPy's indexing."""

from typing import Any

import numpy as np

from ..core.blocks import Ints, Sparse, csr


def spans(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The positions in each span, one span after the other, and the span that each belongs to.

    >>> [each.tolist() for each in spans(np.array([7, 0, 3]), np.array([2, 0, 1]))]
    [[7, 8, 3], [0, 0, 2]]
    """
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners], owners


def run_starts(keys: Ints) -> Ints:
    """Where each run of equal keys starts."""
    starts = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def count_cells(rows: Ints, columns: Ints, height: int, width: int) -> Sparse:
    """A sparse block of how often each (row, column) is listed."""
    shift = width.bit_length()
    narrow: Any = np.int32 if (height + 1) << shift < 1 << 31 else np.int64  # sorts twice as fast
    cells = np.left_shift(rows, shift, dtype=narrow)
    cells |= columns
    cells.sort()
    starts = run_starts(cells)
    counts, cells = np.diff(starts, append=len(cells)).astype(np.float64), cells.take(starts)
    indptr = cells.searchsorted(np.arange(height + 1, dtype=narrow) << shift).astype(narrow)
    return csr(counts, cells & ((1 << shift) - 1), indptr, width)
