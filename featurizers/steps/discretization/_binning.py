"""What every `bin_*` kind shares. A kind only says where the cuts go."""

from dataclasses import dataclass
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
    # Where evidence is weighed. The last weight of a column is that of its gaps.
    woe: list[Floats] | None = None
    information_value: Floats | None = None


class Binning(ColumnStep):
    encode: Literal["ordinal", "one_hot", "midpoint", "mean"] = Field(
        default="ordinal", description="The bin's number from 0, an indicator a bin, its middle, or its mean."
    )
    closed: Closed = Field(default="left", description="The side on which a bin includes its edge.")

    always_finite = True
    fits_in_slabs = True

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
        totals, sizes = data.compute(statistic), np.array([len(cuts) + 1 for cuts in edges])
        for at in np.flatnonzero(sizes == 1).tolist():
            name, outcome = data.names[at], "all its values share one bin"
            outcome = "it is dropped" if self.is_dropped(edges[at]) else outcome
            data.warn("no_cuts", f"No cut was found in {name!r}, so {outcome}.", name)
        # From here on, the bins of all the columns stand in one row.
        lows, highs = _bounds(edges, ranges.min, ranges.max)
        midpoints, bin_units = lows / 2 + highs / 2, units.repeat(sizes)
        means = totals.sums / totals.counts.sum(axis=1) * bin_units
        means = np.where(np.isfinite(means), np.clip(means, lows, highs), midpoints)
        distances = data.compute(BinDistanceOf(edges, self.closed, means / bin_units, units=units))
        split, labels = statistic.by_feature, [data.labels] * len(edges)
        error = distances / ranges.count * units
        return Bins(
            edges,
            split(totals.counts),
            labels,
            split(midpoints),
            split(means),
            error,
            data.has_missing(ranges),
        )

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
        if self.encode not in ("mean", "midpoint") and state.woe:
            starts = ops.starts(sizes + 1)
            places = ops.where(ops.is_missing(x), starts + sizes, bins + starts)
            return ops.table(places, np.concatenate([state.woe[index] for index in kept]), sizes + 1)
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
        require(all(cuts.ndim == 1 for cuts in state.edges), "edges are lists of numbers")
        require((np.less(*_bounds(state.edges, -np.inf, np.inf))).all(), "edges rise")
        learned = zip(state.edges, state.counts, state.midpoints, state.means, strict=True)
        require(
            all(
                a.shape == b.shape == counts.shape[:-1] == (len(cuts) + 1,) for cuts, counts, a, b in learned
            ),
            "bins match edges",
        )
        require(
            np.isfinite(np.concatenate(state.midpoints + state.means)).all(), "the bins' values are finite"
        )


def _bounds(edges: list[Floats], low: Floats | float, high: Floats | float) -> tuple[Floats, Floats]:
    """Where each bin of each column starts and ends. The outer ones reach as far as `low` and `high`."""
    counts = np.array([len(cuts) for cuts in edges])
    cuts, ends = np.concatenate(edges), counts.cumsum()
    lows, highs = np.insert(cuts, ends - counts, low), np.insert(cuts, ends, high)
    last = (ends + np.arange(len(edges)))[counts > 0]
    first = last - counts[counts > 0]
    lows[first], highs[last] = np.minimum(lows[first], highs[first]), np.maximum(highs[last], lows[last])
    return lows, highs
