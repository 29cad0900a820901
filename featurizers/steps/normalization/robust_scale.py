from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...core.blocks import Bools, Floats
from ...core.features import Inputs
from ...errors import require
from ...program import Node
from ...statistics.moments import only_rounding
from ...step import ColumnStep
from ...training.data import Data
from ._scaling import refuse_unless, require_finite, warn_constant


@dataclass(frozen=True)
class Quartiles:
    median: Floats
    iqr: Floats
    constant: Bools


class RobustScale(ColumnStep):
    """Subtract the training median and divide by the interquartile range, neither of which outliers move.

    A column whose middle half is one value is shifted but not divided, with a warning.

    Unlike scikit-learn, that is judged relative to the values, so a column of tiny numbers is still scaled.

    >>> fit({"x": [1, 2, 3, 4, 900]}, steps=[{"kind": "robust_scale"}]).transform({"x": [3, 4]}).tolist()
    [[0.0], [0.5]]
    """

    kind: Literal["robust_scale"] = "robust_scale"

    example = {"kind": "robust_scale", "columns": ["age", "income"]}
    fits_in_slabs = True
    sparse_advice = "Use max_abs, which keeps the zeros."

    def fit(self, data: Data) -> Quartiles:
        low, median, high = data.quantiles([0.25, 0.5, 0.75]).T
        refuse_unless(np.isfinite(high - low), data, "interquartile range")
        constant = only_rounding(low, high)
        warn_constant(data, constant, "constant between the quartiles")
        return Quartiles(median, high - low, constant)

    def lower(self, state: Quartiles, x: Node, inputs: Inputs) -> Node:
        return (x - state.median) / np.where(state.constant, 1.0, state.iqr)

    def check(self, state: Quartiles, inputs: Inputs) -> None:
        require_finite(state.median, state.iqr)
        require(((state.iqr > 0) | state.constant).all(), "interquartile ranges are positive")
