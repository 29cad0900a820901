import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import FitError
from ...program import Node, ops
from ...statistics.moments import only_rounding
from ...step import ColumnStep, by_column
from ...training.data import Data
from ._scaling import require_finite, warn_outside_domain

# x^lambda - 1 keeps half of float64's digits of x while x^lambda is above this.
_LOWEST_POWER = 1e-8
# Stands in for a lambda of 0: expm1(lambda * log x) / lambda is then log x exactly.
_NEARLY_ZERO = 2.0**-80


@dataclass(frozen=True)
class Powers:
    lambdas: Floats


class Power(ColumnStep):
    """Make each column as near to normal as a power transform can, with `lambda` by maximum likelihood.

    Yeo-Johnson takes any number. Box-Cox takes positive ones; others become missing, with a warning. A
    constant column gets a `lambda` of 1.

    Unlike scikit-learn, the result is not standardized: add `standardize` for that. And where the likeliest
    `lambda` would round a whole column to one value, as it can for years, a milder one is used, with a warning.

    >>> featurizer = fit({"x": [1, 10, 100]}, steps=[{"kind": "power", "method": "box_cox"}])
    >>> featurizer.transform({"x": [1, 10, 100]}).round(3).tolist()
    [[0.0], [2.303], [4.605]]
    """

    kind: Literal["power"] = "power"
    method: Literal["yeo_johnson", "box_cox"] = Field(
        default="yeo_johnson", description="The family of transforms."
    )

    example = {"kind": "power", "columns": ["age", "income"]}
    fits_in_slabs = True
    sparse_advice = "Use log1p, which keeps the zeros."

    def fit(self, data: Data) -> Powers:
        return Powers(np.array([self._learn(data, *each) for each in enumerate(data.sorted_columns())]))

    def _learn(self, data: Data, index: int, values: Floats) -> float:
        name = data.names[index]
        if self.method == "box_cox" and values[0] <= 0:
            if values[-1] <= 0:
                raise FitError(f"{name!r} has no positive value for box_cox. Use yeo_johnson.", column=name)
            warn_outside_domain(data, index, "zero or less")
            values = values[values > 0]
        if only_rounding(values[0], values[-1]):
            data.warn("constant_column", f"{name!r} is constant in training, so its lambda is 1.", name, 1)
            return 1.0
        likeliest = self._likeliest(values)
        if not math.isfinite(likeliest):
            raise FitError(f"No lambda could be found for {name!r}. Rescale it first.", column=name)
        usable = self._keeping_digits(likeliest, float(values[len(values) // 2]))
        if usable != likeliest:
            detail = (
                f"The likeliest lambda for {name!r}, {likeliest:.4g}, would round away the differences between "
                f"its values, so {usable:.4g} is used. Rescale the column first to avoid this."
            )
            data.warn("lambda_limited", detail, name)
        return usable

    def _likeliest(self, values: Floats) -> float:
        from scipy import stats

        with warnings.catch_warnings(action="ignore"):  # SciPy warns when it stops short of an overflow
            try:
                if self.method == "box_cox":
                    return float(stats.boxcox_normmax(values, method="mle"))
                return float(stats.yeojohnson_normmax(values))
            except (ValueError, RuntimeError):
                return math.nan

    def _keeping_digits(self, power: float, median: float) -> float:
        if self.method == "yeo_johnson" and median < 0:
            mirrored = self._keeping_digits(2 - power, -median)
            return power if mirrored == 2 - power else 2 - mirrored
        log = math.log(median) if self.method == "box_cox" else math.log1p(median)
        return power if power * log >= math.log(_LOWEST_POWER) else math.log(_LOWEST_POWER) / log

    def lower(self, state: Powers, x: Node, inputs: Inputs) -> Node:
        above, below = (
            np.where(each == 0, _NEARLY_ZERO, each) for each in (state.lambdas, 2 - state.lambdas)
        )
        if self.method == "box_cox":
            return ops.where(x <= 0, np.inf, ops.expm1(ops.log(abs(x)) * above) / above)
        powers = ops.where(x < 0, below, above)
        return ops.apply("copysign", ops.expm1(ops.log1p(abs(x)) * powers) / powers, x)

    def explain(self, state: Powers, inputs: Inputs) -> dict[str, Any]:
        return {"columns": by_column(inputs, **{"lambda": state.lambdas})}

    def check(self, state: Powers, inputs: Inputs) -> None:
        require_finite(state.lambdas)
