"""Sorted columns side by side, so that a wide table's quantiles take a few NumPy calls and not a few a column."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.blocks import Floats, Ints


class SortedColumns(NamedTuple):
    values: Floats  # (columns, rows): each column's values in rising order, and then its gaps
    counts: Ints  # (columns, 1): how many are not gaps

    @classmethod
    def of_one(cls, ordered: Floats) -> "SortedColumns":
        return cls(ordered[None, :], np.array([[len(ordered)]]))

    def columns(self) -> Iterator[Floats]:
        """Each one without its gaps."""
        return (values[:count] for values, count in zip(self.values, self.counts[:, 0].tolist(), strict=True))

    def at(self, positions: Floats) -> Floats:
        """The values at (columns, any) positions, which may lie between two rows."""
        below, columns = np.floor(positions).astype(np.intp), np.arange(len(self.values))[:, None]
        above = np.minimum(below + 1, self.counts - 1)
        return _interpolated(self.values[columns, below], self.values[columns, above], positions - below)

    def quantiles(self, shares: ArrayLike) -> Floats:
        """Linear quantiles, as (columns, shares)."""
        return self.at(np.asarray(shares, dtype=np.float64) * (self.counts - 1))

    def count_below(self, edges: Floats, side: Literal["left", "right"] = "left") -> Ints:
        """For (columns, any) edges. With "right", the values on an edge count too."""
        return np.array(
            [values.searchsorted(cuts, side) for values, cuts in zip(self.values, edges, strict=True)]
        )


def quantiles_of_sorted(values: Floats, shares: ArrayLike) -> Floats:
    """Linear quantiles along the first axis, as `np.quantile` gives them, without its partition."""
    positions = np.asarray(shares, dtype=np.float64) * (len(values) - 1)
    below = np.floor(positions).astype(np.intp)
    return _interpolated(values[below], values[np.minimum(below + 1, len(values) - 1)], positions - below)


def _interpolated(low: Floats, high: Floats, fraction: Floats) -> Floats:
    half_gap = high / 2 - low / 2  # the whole gap can overflow
    nearer = np.where(fraction < 0.5, low, high)
    result: Floats = nearer + half_gap * (2 * np.where(fraction < 0.5, fraction, fraction - 1))
    return result
