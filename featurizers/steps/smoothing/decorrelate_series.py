from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import FitError, require
from ...models.standard import CoMomentsIn, Units, require_shapes
from ...program import Node
from ...statistics.moments import MomentsOf
from ...statistics.pooled import OfWindows, Pooled
from ...training.data import Data
from ._series import SeriesStep, filtered

_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Filter:
    mean: float
    coefficients: Floats  # for one step back, two steps back, ...


class DecorrelateSeries(SeriesStep):
    """Take from each value of a series what the values before it predict. That removes an echo.

    A series is a vector of any length, or columns in the order given; each vector gets a filter of its own. The
    result is x[t] − Σ a[k] · (x[t − k] − mean), for k from 1 to `order`, so the series keeps its mean. The
    `coefficients` a are a least-squares fit over all the training series. A missing value stays missing, and
    counts as the mean for later values, as does the time before the series starts.

    An echo that echoes again is gone once `order` reaches its delay. A single echo of strength s fades by a factor
    of s for each further delay that `order` covers, so give it several.

    >>> rows = [{"v": [8, 4, 2, 1]}, {"v": [-8, -4, -2, -1]}]
    >>> features = fit(rows, steps=[{"kind": "decorrelate_series"}]).transform(rows[:1])
    >>> (features.round(9) + 0).tolist()
    [[8.0, 0.0, 0.0, 0.0]]
    """

    kind: Literal["decorrelate_series"] = "decorrelate_series"
    order: int = Field(default=1, ge=1, le=1024, description="How many earlier values are discounted.")

    example = {"kind": "decorrelate_series", "columns": ["signal"], "order": 2}

    def fit(self, data: Data) -> Filter:
        moments, name = data.compute(Pooled(MomentsOf())), data.inputs.features[0].column
        runs = data.compute(OfWindows(CoMomentsIn(Units.standard(moments)), self.order + 1))
        if runs.count <= self.order:
            raise FitError(
                f"The series that starts with {name!r} has {runs.count} runs of {self.order + 1} values within a "
                "row, too few to fit on. Lower `order`, or give more columns, longer vectors or more rows.",
                column=name,
            )
        if moments.constant[0]:
            return Filter(float(moments.mean[0]), np.zeros(self.order))
        products = runs.covariance + np.outer(runs.mean, runs.mean)  # about the mean of all values
        oldest_first = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=_RANK_TOLERANCE)[0]
        return Filter(float(moments.mean[0]), oldest_first[::-1].astype(np.float64))

    def lower(self, state: Filter, x: Node, inputs: Inputs) -> Node:
        taps = list(enumerate(state.coefficients.tolist(), 1))

        def discount(values: Floats) -> Floats:
            present = values == values
            past, result = np.where(present, values - state.mean, 0.0), values.copy()
            for lag, coefficient in taps[: values.shape[1] - 1]:
                result[:, lag:] -= past[:, :-lag] * coefficient
            return np.where(
                (result != result) & present, np.inf, result
            )  # infinities that cancelled get a warning

        return filtered(x, discount)

    def explain(self, state: Filter, inputs: Inputs) -> dict[str, Any]:
        return {
            "columns": {inputs.features[0].column: {"mean": state.mean, "coefficients": state.coefficients}}
        }

    def check(self, state: Filter, inputs: Inputs) -> None:
        require_shapes((state.coefficients, (self.order,)))
        require(np.isfinite(state.mean), "the mean is finite")
