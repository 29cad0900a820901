"""Cuts for sorted values, and the one routine that puts values into bins."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from decimal import Context, Decimal, localcontext
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Bools, Floats, Ints, stop_buffering
from .sorted_columns import SortedColumns

Closed: TypeAlias = Literal["left", "right"]

# Up to these sizes, counting comparisons beats a binary search, and one broadcast beats a loop over edges.
_COUNTED_EDGES = 64
_BROADCAST_CELLS, _CACHED_CELLS = 16_384, 1 << 20
_BISECTED_FEATURES = 32  # of one row, where the cost is in calling NumPy at all


def cut_between(low: Floats, high: Floats, closed: Closed) -> Floats:
    """Midpoints that part each `low` from its `high`, even where the two are neighbouring floats."""
    middle = low / 2 + high / 2
    if closed == "left":
        return np.where(middle > low, middle, high)
    return np.where(middle < high, middle, low)


def without_empty_bins(edges: Floats, values: Floats, closed: Closed) -> Floats:
    """Those of the rising cuts that leave some of the sorted values in every bin."""
    return edges[_parts_values(values.searchsorted(edges, closed), len(values))]


def _parts_values(below: Ints, count: Ints | int) -> Bools:
    """Which cuts have values above them and since the cut before, given how many lie below each."""
    before = np.zeros_like(below)
    before[..., 1:] = np.maximum.accumulate(below, axis=-1)[..., :-1]
    return (below > before) & (below < count)


def quantile_edges(values: Floats, bins: int, closed: Closed = "left") -> Floats:
    """Equal-frequency cuts of sorted values. No bin is empty, and two distinct values give a cut.

    >>> quantile_edges(np.array([3.0, 3, 3, 8, 8, 8, 8]), 4)
    array([8.])
    >>> quantile_edges(np.array([0.0, 0, 0, 0, 0, 0, 1]), 4)
    array([0.5])
    """
    return quantile_edges_of_each(SortedColumns.of_one(values), bins, closed)[0]


def quantile_edges_of_each(columns: SortedColumns, bins: int, closed: Closed = "left") -> list[Floats]:
    # Whole numbers first: a quantile that falls on a value is then that value exactly.
    edges = columns.at(np.arange(1, bins) * (columns.counts - 1) / bins)
    useful = _parts_values(columns.count_below(edges, closed), columns.counts)
    if bins > 1 and useful.all():
        return list(edges)
    found = [cuts[kept] for cuts, kept in zip(edges, useful, strict=True)]
    return [
        cuts if len(cuts) or bins < 2 or values[0] == values[-1] else _beside_tie(values, closed)
        for cuts, values in zip(found, columns.columns(), strict=True)
    ]


def _beside_tie(values: Floats, closed: Closed) -> Floats:
    """The cut where every quantile is the one tied value at an end."""
    tied, side = (values[0], "right") if closed == "left" else (values[-1], "left")
    after = np.searchsorted(values, [tied], side=side)  # type: ignore[call-overload]
    return cut_between(values[after - 1], values[after], closed)


def width_edges(low: float, high: float, bins: int, log: bool = False) -> Floats:
    """Cuts at equal differences, or equal ratios. They are worked out in decimal, so round ones are round."""
    with localcontext(Context(prec=40)):
        first, last = Decimal(repr(low)), Decimal(repr(high))
        if log:
            ratio = (last / first) ** (Decimal(1) / bins)
            cuts = [first * ratio**index for index in range(1, bins)]
        else:
            cuts = [first + (last - first) * index / bins for index in range(1, bins)]
    return np.unique(np.array([float(cut) for cut in cuts], dtype=np.float64))


def compile_binner(edges: Sequence[Floats], closed: Closed) -> Callable[[Floats], NDArray[Any]]:
    """A function from a dense block to bin numbers, given each feature's cuts. Missing values get any bin."""
    lowest = [cuts if closed == "left" else np.nextafter(cuts, np.inf) for cuts in edges]
    most = max(map(len, lowest))

    def search(block: Floats) -> NDArray[Any]:
        return np.stack([cuts.searchsorted(row, "right") for cuts, row in zip(lowest, block, strict=True)])

    if most > _COUNTED_EDGES:
        return search
    table = np.full((most, len(lowest), 1), np.inf)
    for feature, cuts in enumerate(lowest):
        table[: len(cuts), feature, 0] = cuts

    listed = [cuts.tolist() for cuts in lowest] if len(lowest) <= _BISECTED_FEATURES else None

    def count(block: Floats) -> NDArray[Any]:
        if listed and block.shape[1] == 1:
            found = map(bisect_right, listed, block.ravel().tolist())
            return np.fromiter(found, np.intp, len(listed))[:, None]
        if block.size * most <= _BROADCAST_CELLS:
            return _edges_reached(block, table)
        with np.errstate():
            stop_buffering(block.shape[not block.flags.f_contiguous])
            if block.size * most <= _CACHED_CELLS and not block.flags.f_contiguous:
                return _edges_reached(block, table)
            bins = np.zeros_like(block, dtype=np.uint8)
            for cuts in table:
                bins += (block >= cuts).view(np.uint8)
        return bins

    return count


def _edges_reached(block: Floats, table: Floats) -> NDArray[Any]:
    reached: NDArray[Any] = np.add.reduce((block >= table).view(np.uint8), axis=0, dtype=np.uint8)
    return reached
