"""What falls into given bins. Each summary has one array a feature, and adds up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..blocks import Floats, Ints
from ..edges import Closed, compile_binner
from . import Batch


class BinTotals(NamedTuple):
    counts: Ints  # (bins, classes), with one class if there are none
    sums: Floats  # (bins,)


@dataclass(frozen=True)
class BinTotalsOf:
    edges: list[Floats]
    closed: Closed
    classes: int = 0
    units: Floats | None = None  # each feature's sums are in multiples of its own, so that none overflows

    def summarize(self, batch: Batch) -> list[BinTotals]:
        totals = []
        for cuts, values, bins, present in _binned(batch, self.edges, self.closed, self.units):
            size, width = len(cuts) + 1, max(self.classes, 1)
            cells = bins * width + batch.classes[present] if self.classes else bins
            counts = np.bincount(cells, minlength=size * width).reshape(size, width)
            totals.append(BinTotals(counts, np.bincount(bins, values, size).astype(np.float64)))
        return totals

    def merge(self, earlier: list[BinTotals], later: list[BinTotals]) -> list[BinTotals]:
        return [BinTotals(a.counts + b.counts, a.sums + b.sums) for a, b in zip(earlier, later, strict=True)]


@dataclass(frozen=True)
class BinDistanceOf:
    """For each feature, the summed distance of its values from the centres of their bins."""

    edges: list[Floats]
    closed: Closed
    centres: list[Floats]
    units: Floats | None = None  # of the centres and the sums

    def summarize(self, batch: Batch) -> Floats:
        columns = zip(self.centres, _binned(batch, self.edges, self.closed, self.units), strict=True)
        return np.array(
            [np.abs(values - centres.take(bins)).sum() for centres, (_, values, bins, _) in columns]
        )

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return earlier + later


def _binned(
    batch: Batch, edges: list[Floats], closed: Closed, units: Floats | None
) -> Iterator[tuple[Floats, Floats, Ints, Any]]:
    """For each feature: its cuts, its present values, their bins, and which rows those are."""
    for index, (cuts, row) in enumerate(zip(edges, batch.values, strict=True)):
        known = row == row
        present = slice(None) if known.all() else known
        values = row[present]
        bins = compile_binner([cuts], closed)(values[None, :])[0].astype(np.intp)
        yield cuts, values if units is None or units[index] == 1 else values / units[index], bins, present
