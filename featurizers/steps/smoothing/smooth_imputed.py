from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import FitError
from ...models.standard import CoMomentsIn, Units, require_shapes
from ...program import Node, ops
from ...step import Step, by_column
from ...training.data import Data


@dataclass(frozen=True)
class Regressions:
    units: Units
    weights: Floats  # column j predicts feature j from the others, in standard units


class SmoothImputed(Step):
    """Move each value toward what the row's other columns predict for it.

    Each column is predicted by a linear regression on the others, fitted on all complete rows. The result is
    (1 − `blend`) · value + `blend` · prediction. A row with a missing value gives missing throughout, so put
    `impute` first.

    >>> line = {"x": [0, 1, 2, 3], "y": [0, 10, 20, 30]}
    >>> fit(line, steps=[{"kind": "smooth_imputed"}]).transform({"x": [1], "y": [30]}).round(3).tolist()
    [[2.0, 20.0]]
    """

    kind: Literal["smooth_imputed"] = "smooth_imputed"
    blend: float = Field(default=0.5, ge=0, le=1, description="The weight of the prediction.")
    ridge: float = Field(
        default=1e-6, ge=1e-9, le=1e6, description="The regressions' L2 penalty a row, in standard units."
    )

    example = {"kind": "smooth_imputed", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Regressions:
        width = len(data.inputs)
        if width < 2:
            raise FitError("Each column is predicted from the others, so give this step two columns or more.")
        data.check_matrix(width, "features")
        complete = data.complete()
        units = Units.standard(complete.moments())
        # One inverse holds every column's regression on the others.
        precision = np.linalg.inv(
            complete.compute(CoMomentsIn(units)).covariance + self.ridge * np.eye(width)
        )
        return Regressions(units, np.eye(width) - precision / precision.diagonal())

    def lower(self, state: Regressions, x: Node, inputs: Inputs) -> Node:
        shift, divisor = state.units.shift, state.units.divisor
        to_change = self.blend * (state.weights - np.eye(x.width))
        result = x + ops.matmul((x - shift) / divisor, to_change) * divisor
        # Infinities that cancelled would pass for a missing input, with no warning.
        return ops.where(ops.any_missing(x), np.nan, ops.fill(result, np.inf))

    @np.errstate(all="ignore")  # a slope beyond float64 is shown as null
    def explain(self, state: Regressions, inputs: Inputs) -> dict[str, Any]:
        shift, divisor = state.units.shift, state.units.divisor
        slopes = (state.weights * (divisor / divisor[:, None])).T
        return {"columns": by_column(inputs, coefficients=slopes, intercept=shift - slopes @ shift)}

    def check(self, state: Regressions, inputs: Inputs) -> None:
        state.units.check(len(inputs))
        require_shapes((state.weights, (len(inputs), len(inputs))))
