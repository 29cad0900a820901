from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Bools, Floats
from ...core.features import Inputs, Output
from ...numerics.sorted_columns import quantiles_of_sorted
from ...program import Node, ops
from ...statistics.moments import only_rounding
from ...step import Side
from ...training.data import Data
from ._fences import Fences, Fencing
from ._score import fitting_model

_THRESHOLDS = {"iqr": 1.5, "zscore": 3.0, "mad": 3.5, "quantile": 0.01, "extreme_value": 0.001}
_MAD_TO_STD = 1.482602218505602  # for normal data
_TAIL_SHARE = 0.1
_LEAST_TAIL = 10
_TAIL_SAMPLE = 100_000


class Outliers(Fencing):
    """Find values beyond a column's fences, and flag, clip or blank them, or drop their rows from training.

    | `rule` | The fences | `threshold` |
    |---|---|---|
    | `iqr` | So many interquartile ranges beyond the quartiles | 1.5 |
    | `zscore` | So many standard deviations from the mean | 3 |
    | `mad` | So many median absolute deviations, times 1.4826, from the median | 3.5 |
    | `quantile` | This share of the training values lies beyond each | 0.01 |
    | `extreme_value` | This chance lies beyond each, by a generalized Pareto fit to the outer tenth | 0.001 |
    | `bounds` | As given in `bounds` | |

    Learns `lower` and `upper`; a value on a fence is inside. A column whose IQR, deviation or MAD is zero gets no
    fences, with a warning. Nor does a tail of under ten values for `extreme_value`, which fits on a sample of up
    to 100,000 rows.

    `drop_training_rows` hides a row with any outlier from later steps' fits and from the training set. A
    transform still gives every row, with its values unchanged.

    >>> featurizer = fit({"x": [1, 2, 3, 4, 5]}, steps=[{"kind": "outliers"}])
    >>> featurizer.feature_names, featurizer.transform({"x": [7, 8]}).tolist()
    (['x', 'x_outlier'], [[7.0, 0.0], [8.0, 1.0]])
    """

    kind: Literal["outliers"] = "outliers"
    rule: Literal["iqr", "zscore", "mad", "quantile", "bounds", "extreme_value"] = Field(
        default="iqr", description="How the fences are placed."
    )
    threshold: float | None = Field(default=None, gt=0, description="Left out: the rule's usual one.")
    bounds: tuple[float | None, float | None] | None = Field(
        default=None, description="The fences of rule bounds, as [lower, upper]. Null leaves a side open."
    )
    action: Literal["flag", "clip", "missing", "drop_training_rows"] = Field(
        default="flag", description="What happens to an outlier. `flag` adds `<column>_outlier`."
    )

    example = {"kind": "outliers", "columns": ["age", "income"]}

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        rule = given.get("rule", "iqr" if given.get("bounds") is None else "bounds")
        usual = {"threshold": _THRESHOLDS.get(str(rule))} if given.get("threshold") is None else {}
        return {**given, "rule": rule, **usual}

    @model_validator(mode="after")
    def _suits_the_rule(self) -> "Outliers":
        if (self.rule == "bounds") != (self.bounds is not None):
            raise ValueError("Give both `bounds` and the rule bounds, or neither.")
        if self.bounds is not None:
            lower, upper = self.bounds
            if self.threshold is not None:
                raise ValueError("The rule bounds takes no `threshold`.")
            if self.bounds == (None, None) or (lower is not None and upper is not None and lower > upper):
                raise ValueError("`bounds` must be [lower, upper], in that order, with at most one null.")
        most = {"quantile": 0.5, "extreme_value": _TAIL_SHARE}.get(self.rule, np.inf)
        if (self.threshold or 0) >= most:
            raise ValueError(f"The `threshold` of {self.rule} is the share beyond each fence: below {most}.")
        return self

    def fit(self, data: Data) -> Fences:
        if self.bounds is not None:
            sides = zip(self.bounds, (-np.inf, np.inf), strict=True)
            return Fences(*(np.full(len(data.inputs), open_ if at is None else at) for at, open_ in sides))
        threshold = self.threshold or _THRESHOLDS[self.rule]
        if self.rule == "quantile":
            return Fences(*data.quantiles([threshold, 1 - threshold]).T)
        if self.rule == "extreme_value":
            return _extreme_fences(data, threshold)
        low, high, spread, flat = self._middle_and_spread(data)
        for index in np.flatnonzero(flat).tolist():
            name, measure = data.names[index], "deviation" if self.rule == "zscore" else self.rule.upper()
            detail = (
                f"The {measure} of {name!r} is zero, so none of its values is an outlier. Try rule bounds."
            )
            data.warn("zero_spread", detail, name)
        reach = np.where(flat, np.inf, threshold * spread)
        return Fences(low - reach, high + reach)

    def _middle_and_spread(self, data: Data) -> tuple[Floats, Floats, Floats, Bools]:
        """The ends of each column's middle, the unit of distance from them, and whether that is only rounding."""
        if self.rule == "zscore":
            moments = data.moments()
            return moments.mean, moments.mean, moments.std, moments.constant
        if self.rule == "iqr":
            low, high = data.quantiles([0.25, 0.75]).T
            return low, high, high - low, only_rounding(low, high)
        median, mad = np.array([_median_and_mad(values) for values in data.sorted_columns()]).T
        return median, median, _MAD_TO_STD * mad, only_rounding(median, median + mad)

    def outputs(self, state: Fences, inputs: Inputs) -> list[Output]:
        columns = range(len(inputs))
        if self.action in ("clip", "missing"):
            return super().outputs(state, inputs)
        unchanged = [] if self.keep else [Output("selected", index) for index in columns]
        flags = [Output("added", index, "_outlier", indicator=True) for index in columns]
        return unchanged + flags if self.action == "flag" else unchanged

    def lower(self, state: Fences, x: Node, inputs: Inputs) -> Node:
        if self.action == "clip":
            return super().lower(state, x, inputs)
        if self.action == "missing":
            return ops.where(_beyond(state, x), np.nan, x)
        return ops.unless_missing(x, _beyond(state, x))

    def training_filter(self, state: Fences, x: Node, inputs: Inputs, side: Side) -> Node | None:
        return ~ops.reduce("any", _beyond(state, x)) if self.action == "drop_training_rows" else None


def _beyond(state: Fences, x: Node) -> Node:
    return (x < state.lower) | (x > state.upper)


def _median_and_mad(values: Floats) -> tuple[Floats, Floats]:
    median = quantiles_of_sorted(values, 0.5)
    return median, 2 * quantiles_of_sorted(np.sort(np.abs(values / 2 - median / 2)), 0.5)


def _extreme_fences(data: Data, chance: float) -> Fences:
    fences = []
    for name, values in zip(data.names, data.sorted_columns(_TAIL_SAMPLE), strict=True):
        fences.append([-_tail_fence(-values[::-1], chance), _tail_fence(values, chance)])
        for side, fence in zip(("lower", "upper"), fences[-1], strict=True):
            if np.isinf(fence):
                detail = f"The {side} tail of {name!r} is too short or too wild to fit, so it has no fence."
                data.warn("no_tail", detail, name)
    return Fences(*np.array(fences).T)


def _tail_fence(values: Floats, chance: float) -> float:
    """The value that is exceeded with this chance, by the peaks of sorted values over a high threshold."""
    from scipy.stats import genpareto

    peaks = max(int(_TAIL_SHARE * len(values)), _LEAST_TAIL)
    start = values[max(len(values) - 1 - peaks, len(values) // 2)]
    excess = values[values > start] - start
    if len(excess) < _LEAST_TAIL or not np.isfinite(unit := excess.mean()):
        return np.inf
    with fitting_model():
        shape, _, scale = genpareto.fit(excess / unit, 0.1, floc=0, scale=1)
    return float(start + unit * genpareto.isf(min(chance * len(values) / len(excess), 1), shape, scale=scale))
