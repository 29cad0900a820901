"""What every `bin_*` kind shares. A kind only says where the cuts go."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Bools, Floats, Ints
from ...core.features import Inputs, Output
from ...errors import require
from ...numerics.edges import Closed
from ...program import Node, ops
from ...statistics.bins import BinDistanceOf, BinTotalsOf
from ...statistics.moments import Ranges
from ...step import ColumnStep, by_column
from ...training.data import Data

MAX_BINS = 10_000


@dataclass(frozen=True)
class Bins:
    edges: list[Floats]  # the inner cuts
    counts: list[Ints]  # (bins, classes); unsupervised kinds have one class
    labels: list[list[str]]
    midpoints: list[Floats]  # the outer bins end at the training range here
    means: list[Floats]  # an empty bin's is its midpoint
    discretization_error: Floats
    has_missing: Bools


class Binning(ColumnStep):
    encode: Literal["ordinal", "one_hot", "midpoint", "mean"] = Field(
        default="ordinal", description="The bin's number from 0, an indicator a bin, its middle, or its mean."
    )
    closed: Closed = Field(default="left", description="The side on which a bin includes its edge.")

    always_finite = True

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        """Each column's inner cuts, strictly rising."""
        raise NotImplementedError

    def is_dropped(self, edges: Floats) -> bool:
        """Whether a column with these cuts gives no feature."""
        return False

    def fit(self, data: Data) -> Bins:
        ranges = data.ranges()
        edges = [cuts + 0.0 for cuts in self.find_edges(data, ranges)]
        units = np.where(ranges.magnitude > 2.0**900, 2.0**100, 1.0)
        statistic = BinTotalsOf(edges, self.closed, len(data.labels), units=units)
        totals = statistic.by_feature(data.compute(statistic))
        midpoints, means = [], []
        for name, cuts, total, low, high, unit in zip(
            data.names, edges, totals, ranges.min, ranges.max, units, strict=True
        ):
            if not len(cuts):
                outcome = "it is dropped" if self.is_dropped(cuts) else "all its values share one bin"
                data.warn("no_cuts", f"No cut was found in {name!r}, so {outcome}.", name)
            bounds = np.concatenate([[cuts.min(initial=low)], cuts, [cuts.max(initial=high)]])
            midpoints.append(bounds[:-1] / 2 + bounds[1:] / 2)
            mean = total.sums / total.counts.sum(axis=1) * unit
            means.append(np.where(np.isfinite(mean), np.clip(mean, bounds[:-1], bounds[1:]), midpoints[-1]))
        centres = np.concatenate([mean / unit for mean, unit in zip(means, units, strict=True)])
        error = data.compute(BinDistanceOf(edges, self.closed, centres, units=units)) / ranges.count * units
        counts, labels = [total.counts for total in totals], [data.labels] * len(edges)
        return Bins(edges, counts, labels, midpoints, means, error, data.has_missing(ranges))

    def _kept(self, state: Bins) -> list[int]:
        return [index for index, cuts in enumerate(state.edges) if not self.is_dropped(cuts)]

    def outputs(self, state: Bins, inputs: Inputs) -> list[Output]:
        if self.encode != "one_hot":
            return [Output("replaced", index) for index in self._kept(state)]
        return [
            Output("expanded", index, f"={label}", indicator=True)
            for index in self._kept(state)
            for label in [
                *range(len(state.edges[index]) + 1),
                *["(missing)"] * bool(state.has_missing[index]),
            ]
        ]

    def lower(self, state: Bins, x: Node, inputs: Inputs) -> Node:
        kept = self._kept(state)
        x, edges = x[kept], [state.edges[index] for index in kept]
        bins, sizes = ops.bucketize(x, edges, self.closed), np.array([len(cuts) + 1 for cuts in edges])
        if self.encode == "ordinal":
            return ops.unless_missing(x, bins)
        if self.encode == "one_hot":
            has_missing = state.has_missing[kept]
            starts = ops.starts(sizes + has_missing)
            places = ops.where(ops.is_missing(x), np.where(has_missing, starts + sizes, -1), bins + starts)
            return ops.one_hot(places, sizes + has_missing)
        per_column = state.means if self.encode == "mean" else state.midpoints
        values = np.concatenate([per_column[index] for index in kept])
        return ops.where(ops.is_missing(x), np.nan, ops.table(bins + ops.starts(sizes), values, sizes))

    def explain(self, state: Bins, inputs: Inputs) -> dict[str, Any]:
        learned: dict[str, Any] = {
            "edges": state.edges,
            "counts": [counts.sum(axis=1) for counts in state.counts],
            "means": state.means,
            "discretization_error": state.discretization_error,
        }
        if not self.needs:
            return {"columns": by_column(inputs, **learned)}
        return {"labels": state.labels[0], "columns": by_column(inputs, **learned, class_counts=state.counts)}

    def check(self, state: Bins, inputs: Inputs) -> None:
        for cuts, counts, midpoints, means in zip(
            state.edges, state.counts, state.midpoints, state.means, strict=True
        ):
            require(
                cuts.ndim == 1 and all(a < b for a, b in pairwise([-np.inf, *cuts, np.inf])), "edges rise"
            )
            require(
                midpoints.shape == means.shape == counts.shape[:-1] == (len(cuts) + 1,), "bins match edges"
            )
            require(np.isfinite(midpoints).all() and np.isfinite(means).all(), "the bins' values are finite")
