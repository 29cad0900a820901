"""What falls into given bins. Missing values are in none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Floats, Ints
from ..numerics.edges import Closed, compile_binner
from . import Batch
from .tiles import tiles


class BinTotals(NamedTuple):
    counts: Ints  # (bins, classes), with one class if there are none
    sums: Floats  # (bins,)


@dataclass(frozen=True)
class _OfBins:
    """The bins of all the features are numbered in one row."""

    edges: list[Floats]
    closed: Closed
    # Each feature's sums are in multiples of its own unit, so that none overflows.
    units: Floats | None = field(default=None, kw_only=True)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(cuts) + 1 for cuts in self.edges)])

    @cached_property
    def _binners(self) -> dict[tuple[int, int], Callable[[Floats], Any]]:
        return {}

    def _binned(self, block: Floats) -> Iterator[tuple[slice, Floats, Ints, Ints]]:
        """For each tile: its features, their values in units, bins from the tile's first, and the gaps' places."""
        for features, values in tiles(block):
            if (span := (features.start, features.stop)) not in self._binners:
                self._binners[span] = compile_binner(self.edges[features], self.closed)
            starts = self._starts[features]
            bins = self._binners[span](values) + (starts - starts[0])[:, None]
            if self.units is not None and (self.units[features] != 1).any():
                values = values / self.units[features, None]
            yield features, values, bins, np.flatnonzero(values != values)


@dataclass(frozen=True)
class BinTotalsOf(_OfBins):
    classes: int = 0

    def summarize(self, batch: Batch) -> BinTotals:
        width, starts = max(self.classes, 1), self._starts
        totals = BinTotals(np.empty((starts[-1], width), dtype=np.int64), np.empty(starts[-1]))
        for features, values, bins, gaps in self._binned(batch.values):
            first, end = starts[features.start], starts[features.stop]
            size = end - first
            bins.put(gaps, size)  # a spare bin
            cells = bins * width + batch.classes if self.classes else bins
            counts = np.bincount(cells.ravel(), minlength=(size + 1) * width)
            totals.counts[first:end] = counts.reshape(size + 1, width)[:size]
            totals.sums[first:end] = np.bincount(bins.ravel(), values.ravel(), size + 1)[:size]
        return totals

    def merge(self, earlier: BinTotals, later: BinTotals) -> BinTotals:
        return BinTotals(earlier.counts + later.counts, earlier.sums + later.sums)

    def by_feature(self, bins: NDArray[Any]) -> list[NDArray[Any]]:
        return [bins[first:end] for first, end in pairwise(self._starts.tolist())]


@dataclass(frozen=True)
class BinDistanceOf(_OfBins):
    """For each feature, the summed distance of its values from the centres of their bins."""

    centres: Floats  # in units

    def summarize(self, batch: Batch) -> Floats:
        sums = np.empty(len(self.edges))
        for features, values, bins, gaps in self._binned(batch.values):
            distances = np.abs(values - self.centres[self._starts[features.start] :].take(bins))
            distances.put(gaps, 0.0)
            sums[features] = distances.sum(axis=1)
        return sums

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return earlier + later
