from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats
from ...core.features import Inputs, Output
from ...errors import FitError, require
from ...program import Node, ops
from ...step import ColumnStep
from ...training.data import Data

_MOST_KNOTS = 200


@dataclass(frozen=True)
class Knots:
    knots: Floats  # (columns, knots), from the lowest to the highest
    # Of an imported transformer, (columns, 2, terms, features): the polynomials that go on below the first knot
    # and above the last, in the distance from that knot and from the constant term up.
    beyond: Floats | None = None


class Spline(ColumnStep):
    """Smooth, overlapping bumps along each column, with which a linear model can follow a curve: B-splines.

    A column gives `knots + degree - 1` features, which add up to 1. The knots lie at evenly spaced quantiles,
    from the smallest training value to the largest, and a value beyond them counts as the nearest end. These
    are the values of scikit-learn's `SplineTransformer(knots="quantile")`. As there, knots that tie stay, and
    leave some features always 0, with a warning.

    With `period`, the column is a cycle, such as 24 for the hour. The knots then lie evenly from 0 to `period`,
    which are the same point, so there are `knots - 1` features.

    >>> featurizer = fit({"x": [0, 10, 40]}, steps=[{"kind": "spline", "knots": 3, "degree": 1}])
    >>> featurizer.feature_names, featurizer.transform({"x": [5, 99]}).tolist()
    (['x:spline_0', 'x:spline_1', 'x:spline_2'], [[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]])
    """

    kind: Literal["spline"] = "spline"
    knots: (
        Annotated[int, Field(ge=2, le=_MOST_KNOTS)]
        | Annotated[list[float], Field(min_length=2, max_length=_MOST_KNOTS)]
    ) = Field(default=5, description="How many knots, with both ends, or where they lie.")
    degree: int = Field(default=3, ge=0, le=5, description="1 gives straight pieces, and 3 cubic ones.")
    period: float | None = Field(default=None, gt=0, description="The length of the cycle, if there is one.")

    example = {"kind": "spline", "columns": ["age", "income"], "knots": 4}
    always_finite = True

    @model_validator(mode="after")
    def _knots_suit(self) -> Self:
        if self.period is not None and self._count <= self.degree:
            raise ValueError(f"With `period`, degree {self.degree} needs {self.degree + 1} `knots` or more.")
        if isinstance(self.knots, list):
            if any(low >= high for low, high in pairwise(self.knots)):
                raise ValueError("Each of the `knots` must be above the one before it.")
            if self.period and abs(self.knots[-1] - self.knots[0] - self.period) > 1e-9 * self.period:
                raise ValueError("The last of the `knots` must be one `period` after the first.")
        return self

    @property
    def _count(self) -> int:
        return self.knots if isinstance(self.knots, int) else len(self.knots)

    @property
    def _width(self) -> int:
        return self._count - 1 + (0 if self.period else self.degree)

    def fit(self, data: Data) -> Knots:
        ranges = data.ranges()
        if isinstance(self.knots, list):
            knots = np.tile(self.knots, (len(data.names), 1))
        elif self.period:
            knots = np.tile(np.linspace(0, self.period, self.knots), (len(data.names), 1))
        else:
            knots = data.quantiles(np.linspace(0, 1, self.knots))
            knots[:, 0], knots[:, -1] = ranges.min, ranges.max  # which a sample may lack
        for name, own, usable in zip(data.names, knots, self._usable(knots), strict=True):
            if not usable:
                raise FitError(f"The knots of {name!r} are beyond float64. Rescale it first.", column=name)
            if (distinct := len(np.unique(own))) < len(own):
                detail = (
                    f"So many values of {name!r} tie that its {len(own)} knots lie at {distinct} places, and some "
                    "features are always 0. Lower `knots` or list them, or use one_hot."
                )
                data.warn("tied_knots", detail, name)
        return Knots(knots + 0.0)

    def _extended(self, knots: Floats) -> Floats:
        """With `degree` more at each end: those of the neighbouring cycles, or at the outermost spacing."""
        steps = np.arange(1, self.degree + 1)
        first, last = knots[:, :1], knots[:, -1:]
        if self.period:
            before, after = knots[:, -1 - steps] - (last - first), knots[:, steps] + (last - first)
        else:
            before, after = first - steps * (knots[:, 1:2] - first), last + steps * (last - knots[:, -2:-1])
        return np.hstack([before[:, ::-1], knots, after])

    def _usable(self, knots: Floats) -> list[bool]:
        extended = self._extended(knots)
        gaps = np.diff(extended)
        divisible = ((gaps == 0) | (gaps >= np.finfo(np.float64).tiny)).all(axis=1)
        return list(divisible & np.isfinite(extended[:, -1] - extended[:, 0]))

    def outputs(self, state: Knots, inputs: Inputs) -> list[Output]:
        return [
            Output("expanded", index, f":spline_{number}")
            for index in range(len(inputs))
            for number in range(self._width)
        ]

    def lower(self, state: Knots, x: Node, inputs: Inputs) -> Node:
        splines = self._within(state, x)
        if state.beyond is None:
            return splines
        each = x[np.arange(x.width).repeat(self._width)]
        for side, end in enumerate(state.knots[:, [0, -1]].repeat(self._width, axis=0).T):
            *terms, outside = state.beyond[:, side].transpose(1, 0, 2).reshape(-1, splines.width)
            for term in reversed(terms):
                outside = (each - end) * outside + term
            splines = ops.where(each > end if side else each < end, outside, splines)
        return ops.finite(splines, [name for name in inputs.names for _ in range(self._width)])

    def _within(self, state: Knots, x: Node) -> Node:
        first, last, columns = state.knots[:, 0], state.knots[:, -1], np.arange(x.width)
        if self.period:
            x = x - ops.floor((x - first) / (last - first)) * (last - first)
        x = ops.minimum(ops.maximum(x, first), last)
        splines = self._splines(x, state.knots)
        if self.period and self.degree:  # the last splines go on where the first begin
            places = np.arange(splines.width).reshape(x.width, -1)
            ends = ops.concat([splines, ops.constant(0.0)])
            wrapped = np.full((x.width, self._width), splines.width)
            wrapped[:, : self.degree] = places[:, self._width :]
            splines = splines[places[:, : self._width].ravel()] + ends[wrapped.ravel()]
        return splines if self.degree else ops.unless_missing(x[columns.repeat(self._width)], splines)

    def _splines(self, x: Node, knots: Floats) -> Node:
        """The recursion of Cox and de Boor, for all columns side by side. No term of it is negative."""
        extended = self._extended(knots)
        sizes = np.full(x.width, extended.shape[1] - 1)
        interval = ops.bucketize(x, list(knots[:, 1:-1]), "left")
        splines = ops.one_hot(interval + (ops.starts(sizes) + self.degree), sizes)
        for degree in range(1, self.degree + 1):
            spans = (extended[:, degree:] - extended[:, :-degree]).ravel()
            shares = splines / np.where(spans > 0, spans, 1.0)
            if not spans.all():  # between knots that tie, a spline is 0
                shares = shares * (spans > 0)
            places = np.arange(splines.width).reshape(x.width, -1)
            each = x[np.arange(x.width).repeat(places.shape[1] - 1)]
            rising = (each - extended[:, : -degree - 1].ravel()) * shares[places[:, :-1].ravel()]
            falling = (extended[:, degree + 1 :].ravel() - each) * shares[places[:, 1:].ravel()]
            splines = rising + falling
        return splines

    def check(self, state: Knots, inputs: Inputs) -> None:
        require(state.knots.shape == (len(inputs), self._count), "each column has its knots")
        if state.beyond is not None:
            columns, sides, terms, width = state.beyond.shape
            fits = (columns, sides, width) == (len(inputs), 2, self._width) and 0 < terms <= self.degree + 2
            require(fits, "each spline has its two continuations")
        with np.errstate(all="ignore"):
            require(all(self._usable(state.knots)), "knots are finite, and do not fall")
