import math
import re
from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Floats
from ...core.features import Inputs, Output
from ...numerics.sorted_columns import quantiles_of_sorted
from ...program import Node
from ...step import NoState
from ...training.data import Data
from ._summary import RowMoments, RowSummary, summary

_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(\.[0-9]{1,6})?)")


def _mode(row: RowMoments) -> Floats:
    values, places = row.sorted, np.arange(row.length)
    starts = np.zeros(values.shape, dtype=np.intp)
    starts[:, 1:] = (values[:, 1:] != values[:, :-1]) * places[1:]
    run_so_far = places - np.maximum.accumulate(starts, axis=1)
    mode: Floats = values[np.arange(len(values)), run_so_far.argmax(axis=1)]
    return mode


def _skewness(row: RowMoments) -> Floats:
    n, z = row.length, row.z_scores
    return row.average(z * z * z) * (math.sqrt(n * (n - 1)) / (n - 2) if n > 2 else math.nan)


def _kurtosis(row: RowMoments) -> Floats:
    squares = row.z_scores * row.z_scores
    return np.where(row.flat, 0.0, row.average(squares * squares) - 3)


def _quantile(share: float) -> Callable[[RowMoments], Floats]:
    return lambda row: quantiles_of_sorted(row.sorted.T, share)


_STATS: dict[str, Callable[[RowMoments], Floats]] = {
    "min": lambda row: row.min,
    "max": lambda row: row.max,
    "mean": lambda row: row.mean,
    "std": lambda row: row.std,
    "median": _quantile(0.5),
    "mode": _mode,
    "variance": lambda row: row.std * row.std,
    "length": lambda row: np.full(len(row.values), float(row.length)),
    "sum": lambda row: np.add.reduce(row.values, axis=1),
    "skewness": _skewness,
    "kurtosis": _kurtosis,
}


class Describe(RowSummary):
    """Statistics of the values in one row: several columns, or a vector of any length.

    The features are `<name>:mean` and so on. Missing values are skipped. A row with no values has a `length`
    and a `sum` of 0, and its other statistics are missing.

    `std` and `variance` divide by n, percentiles interpolate linearly, and of tied modes the smallest wins.
    `skewness` is bias-adjusted, and needs three values. `kurtosis` is the excess over 3, and is not adjusted.
    Both are 0 where a row's values are all equal.

    >>> rows = [{"v": [5, 10, 2, 17, 6]}, {"v": [1, 3]}]
    >>> featurizer = fit(rows, steps=[{"kind": "describe", "columns": ["v"], "stats": ["mean", "p75"]}])
    >>> featurizer.feature_names, featurizer.transform(rows).tolist()
    (['describe:mean', 'describe:p75'], [[8.0, 10.0], [2.0, 2.5]])
    """

    kind: Literal["describe"] = "describe"
    stats: list[str] = Field(
        default=["min", "max", "mean", "std"],
        min_length=1,
        max_length=1000,
        description=f"Any of {', '.join(_STATS)}, and percentiles from p0 to p100, such as p25 or p99.9.",
    )

    example = {"kind": "describe", "columns": ["purchases"], "stats": ["length", "mean", "std", "p75"]}

    @field_validator("stats")
    @classmethod
    def _known(cls, stats: list[str]) -> list[str]:
        for name in stats:
            if name not in _STATS and not _PERCENTILE.fullmatch(name):
                raise ValueError(f"{name!r} is no statistic. Use {', '.join(_STATS)}, or p0 to p100.")
            if stats.count(name) > 1:
                raise ValueError(f"{name!r} is listed twice.")
        return stats

    def fit(self, data: Data) -> NoState:
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [Output("joint", label=f":{name}") for name in self.stats]

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        stats = [_STATS.get(name) or _quantile(float(name[1:]) / 100) for name in self.stats]

        def summarize(values: Floats) -> list[Floats]:
            row = RowMoments(values)
            return [stat(row) for stat in stats]

        return summary(x, summarize, [0.0 if name in ("length", "sum") else np.nan for name in self.stats])
