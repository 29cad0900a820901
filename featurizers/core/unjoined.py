"""Dense columns on their way into one block."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .blocks import Floats, as_index, as_one_view

_ROWS_WORTH_A_LOOK = 256
# For each byte of a validity bitmap, what to add to its eight values. Adding -0.0 changes none, not even a zero.
_GAPS_OF_BYTE = np.where(np.arange(256)[:, None] >> np.arange(8) & 1, -0.0, np.nan)


class WithNulls(NamedTuple):
    """One feature as Arrow holds it. A null's place among the values may hold anything."""

    values: Floats  # (1, rows)
    validity: NDArray[np.uint8]  # a bit a row, from the lowest of the first byte


class Unjoined:
    """A dense block whose parts still lie where the source has them. Each part is floats of (features, rows).

    Joined a tile at a time, the values are still in the CPU's cache when the steps read them.

    >>> gappy = WithNulls(np.array([[4.0, 5, 6]]), np.array([0b011], np.uint8))
    >>> Unjoined([np.array([[1.0, 2, 3]]), gappy], 3).joined(slice(1, 3)).tolist()
    [[2.0, 3.0], [5.0, nan]]
    """

    def __init__(
        self, parts: Sequence[NDArray[Any] | WithNulls], rows: int, of_columns: bool = False
    ) -> None:
        """`of_columns` says that the one part is a matrix of columns, and not one column of vectors."""
        self.rows, self._given = rows, parts
        self._parts = [each.values if isinstance(each, WithNulls) else each for each in parts]
        self._validity = np.array([each.validity for each in parts if isinstance(each, WithNulls)])
        if len(self._validity):
            starts = zip(parts, accumulate(map(len, self._parts), initial=0), strict=False)
            self._gappy = as_index(np.array([at for each, at in starts if isinstance(each, WithNulls)]))
        elif not parts:
            self._parts = [np.empty((0, rows))]
        elif rows >= _ROWS_WORTH_A_LOOK and (view := as_one_view(self._parts)) is not None:
            self._parts, of_columns = [view], True
        # Whether each row's values are neighbours in memory.
        self.is_matrix = of_columns and self._parts[0].strides[0] < self._parts[0].strides[1]

    @property
    def count(self) -> int:
        return len(self._parts)

    def feature(self, position: int) -> Floats:
        for part, given in zip(self._parts, self._given, strict=False):
            if position < len(part):
                alone = given if isinstance(given, WithNulls) else part[position, None]
                return Unjoined([alone], self.rows).joined().ravel()
            position -= len(part)
        raise IndexError(position)

    def joined(self, rows: slice | None = None) -> Floats:
        """These rows, or all, as a new block."""
        parts = self._parts if rows is None else [part[:, rows] for part in self._parts]
        if self.is_matrix:
            return _turned_over(parts[0])
        block: Floats = np.concatenate(parts, dtype=np.float64)
        if len(self._validity):
            self._mark_gaps(block, (rows and rows.start) or 0)
        return block

    def as_they_lie(self, rows: slice) -> Floats:
        """These rows of a matrix, without a copy where they are contiguous float64."""
        return np.asfortranarray(self._parts[0][:, rows], np.float64)

    @np.errstate(invalid="ignore")
    def _mark_gaps(self, block: Floats, start: int) -> None:
        """Eight rows at a time, without a branch. Arrow's `fill_null` takes twice as long."""
        (first, skipped), count = divmod(start, 8), block.shape[1]
        eights = self._validity[:, first : (start + count + 7) // 8]
        gaps = _GAPS_OF_BYTE.take(eights, axis=0).reshape(len(self._validity), -1)
        block[self._gappy] += gaps[:, skipped : skipped + count]


def _turned_over(view: NDArray[Any]) -> Floats:
    """A matrix's columns lie far apart, so each cache line would be fetched once for each of its values."""
    copied = np.empty(view.shape)
    for start in range(0, view.shape[1], _ROWS_WORTH_A_LOOK):
        copied[:, start : start + _ROWS_WORTH_A_LOOK] = view[:, start : start + _ROWS_WORTH_A_LOOK]
    return copied
