from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...core.features import NUMERIC, Inputs, Output
from ...core.labels import sort_labels
from ...errors import FitError, require
from ...numerics.edges import width_edges
from ...numerics.sorted_columns import quantiles_of_sorted
from ...program import Node, ops
from ...step import ColumnStep, by_column
from ...training.data import Data
from ._normal import normal_scores


@dataclass(frozen=True)
class Ranks:
    """For numbers, a line through rising knots that may jump at each. For categories, a rank for each level."""

    knots: list[Floats]
    levels: list[list[str]]
    ranks: list[Floats]  # (knots or levels, 3): just below it, at it, and just above it


class Percentile(ColumnStep):
    """Replace each value by its rank in the training data, from 0 to 1.

    By `value`, the training minimum gives 0 and the maximum 1, and the rank is linear between up to `quantiles`
    stored quantiles. Tied values get the middle of their ranks. **With no more rows than `quantiles`, those are
    the training values themselves.**

    By `commonness`, it is the share of training rows whose value is no commoner: 1 for the commonest, and 0 for a
    value that training did not have. Named categories work too. Numbers with over `bins` distinct values are
    counted in that many bins of equal width.

    Unlike scikit-learn's `QuantileTransformer` from 1.10 on, the stored quantiles interpolate linearly.

    >>> fit({"x": [10, 20, 40]}, steps=[{"kind": "percentile"}]).transform({"x": [5, 20, 30]}).tolist()
    [[0.0], [0.5], [0.75]]
    >>> step = {"kind": "percentile", "by": "commonness"}
    >>> fit({"x": [1, 1, 1, 7]}, steps=[step]).transform({"x": [1, 7, 3]}).tolist()
    [[1.0], [0.25], [0.0]]
    """

    kind: Literal["percentile"] = "percentile"
    by: Literal["value", "commonness"] = Field(default="value", description="What is ranked.")
    quantiles: int = Field(default=1000, ge=2, le=100_000, description="How many are stored, by `value`.")
    bins: int = Field(
        default=20, ge=1, le=100_000, description="How finely numbers are counted, by `commonness`."
    )
    distribution: Literal["uniform", "normal"] = Field(
        default="uniform", description="`normal` gives the z-score that has this rank, from -5.2 to 5.2."
    )

    example = {"kind": "percentile", "columns": ["age", "income"]}
    later_parameters = frozenset({"distribution"})
    takes = NUMERIC | {"category"}
    forms = ("dense", "strings")
    always_finite = True

    def fit(self, data: Data) -> Ranks:
        if data.form == "dense":
            learn = self._by_value if self.by == "value" else self._by_commonness
            knots, ranks = zip(*map(learn, data.sorted_columns()), strict=True)
            return Ranks(list(knots), [[] for _ in knots], list(ranks))
        if self.by == "value":
            name = data.names[0]
            raise FitError(
                f"{name!r} holds categories, which have no order. Set `by` to commonness.", column=name
            )
        state = Ranks([], [], [])
        for counts in data.value_counts():
            levels = sort_labels(level for level in counts if level is not None)
            state.knots.append(np.empty(0))
            state.levels.append(levels)
            state.ranks.append(_isolated(_commonness(np.array([counts[level] for level in levels]))))
        return state

    def _by_value(self, values: Floats) -> tuple[Floats, Floats]:
        if len(values) > self.quantiles:
            values = quantiles_of_sorted(values, np.linspace(0, 1, self.quantiles))
        knots, first, counts = np.unique(values, return_index=True, return_counts=True)
        if len(knots) == 1:
            return knots, np.array([[0.0, 0.5, 1.0]])
        last = first + counts - 1
        ranks = np.column_stack([first, (first + last) / 2, last]) / (len(values) - 1)
        ranks[0, 1], ranks[-1, 1] = 0.0, 1.0
        return knots, ranks

    def _by_commonness(self, values: Floats) -> tuple[Floats, Floats]:
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) <= self.bins:
            return distinct, _isolated(_commonness(counts))
        knots = np.union1d(values[[0, -1]], width_edges(float(values[0]), float(values[-1]), self.bins))
        inside = _commonness(np.diff(values.searchsorted(knots[:-1]), append=len(values)))
        return knots, np.column_stack([[0.0, *inside], [*inside, inside[-1]], [*inside, 0.0]])

    def outputs(self, state: Ranks, inputs: Inputs) -> list[Output]:
        return [Output("replaced", index) for index in range(len(inputs))]

    def lower(self, state: Ranks, x: Node, inputs: Inputs) -> Node:
        ranks = self._ranks(state, x, inputs)
        return normal_scores(ranks) if self.distribution == "normal" else ranks

    def _ranks(self, state: Ranks, x: Node, inputs: Inputs) -> Node:
        if inputs.form == "strings":
            pairs = zip(state.levels, state.ranks, strict=True)
            tables = [ops.table_of(levels, ranks[:, 1].tolist(), np.nan) for levels, ranks in pairs]
            return ops.lookup(x, tables, [0.0] * x.width, inputs.names)
        # One segment below the first knot, and one from each knot on.
        segments = [_segments(*each) for each in zip(state.knots, state.ranks, strict=True)]
        sizes = [each.shape[1] for each in segments]
        places = ops.bucketize(x, state.knots, "left") + ops.starts(sizes)
        knot, at_knot, half_width, start, rise = (
            ops.table(places, row, sizes) for row in np.hstack(segments)
        )
        return ops.where(ops.equal(x, knot), at_knot, start + rise * ((x / 2 - knot / 2) / half_width))

    def explain(self, state: Ranks, inputs: Inputs) -> dict[str, Any]:
        points = {"levels": state.levels} if inputs.form == "strings" else {"values": state.knots}
        return {"columns": by_column(inputs, **points, ranks=[each[:, 1] for each in state.ranks])}

    def check(self, state: Ranks, inputs: Inputs) -> None:
        for knots, levels, ranks in zip(state.knots, state.levels, state.ranks, strict=True):
            rising = knots.ndim == 1 and np.isfinite(knots).all() and (knots[1:] > knots[:-1]).all()
            require(rising and len(set(levels)) == len(levels), "knots rise, and no level is listed twice")
            count = len(levels if inputs.form == "strings" else knots)
            require(count and ranks.shape == (count, 3), "each knot or level has its ranks")
            require(((ranks >= 0) & (ranks <= 1)).all(), "ranks are from 0 to 1")


def _commonness(counts: Ints) -> Floats:
    """For each count, the share of all rows that are in counts no larger."""
    ordered = np.sort(counts)
    shares: Floats = np.cumsum(ordered)[ordered.searchsorted(counts, side="right") - 1] / ordered.sum()
    return shares


def _isolated(ranks: Floats) -> Floats:
    return np.column_stack([np.zeros_like(ranks), ranks, np.zeros_like(ranks)])


def _segments(knots: Floats, ranks: Floats) -> Floats:
    """For each segment: its knot, the rank there, half its width, the rank just after the knot, and its rise."""
    below, at, above = ranks.T
    half_widths = np.diff(knots / 2)  # a whole one can overflow
    return np.array(
        [
            [knots[0], *knots],
            [at[0], *at],
            [np.inf, *np.where(half_widths > 0, half_widths, np.inf), np.inf],
            [below[0], *above],
            [0.0, *(below[1:] - above[:-1]), 0.0],
        ]
    )
