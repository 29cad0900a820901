from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Bools, Floats, Form
from ...core.features import Inputs
from ...errors import require
from ...program import Node
from ...step import ColumnStep
from ...training.data import Data
from ._scaling import refuse_unless, require_finite, warn_constant


@dataclass(frozen=True)
class Spread:
    mean: Floats
    std: Floats
    constant: Bools


class Standardize(ColumnStep):
    """The z-score: subtract the training mean and divide by the standard deviation, taken over n.

    A column whose spread is only rounding error is shifted but not divided, with a warning.

    >>> fit({"x": [2, None, 6]}, steps=[{"kind": "standardize"}]).transform({"x": [2, None, 6]}).tolist()
    [[-1.0], [nan], [1.0]]
    """

    kind: Literal["standardize"] = "standardize"
    center: bool = Field(default=True, description="Subtract the mean. Sparse blocks need false.")
    divide_by: Literal["std", "variance"] = Field(default="std", description="The divisor.")

    example = {"kind": "standardize", "columns": ["age", "income"]}
    fits_in_slabs = True
    sparse_advice = "Set `center` to false, which keeps the zeros."

    @property
    def forms(self) -> tuple[Form, ...]:  # type: ignore[override]
        return ("dense",) if self.center else ("dense", "sparse")

    def fit(self, data: Data) -> Spread:
        moments = data.moments()
        warn_constant(data, moments.constant)
        state = Spread(moments.mean, moments.std, moments.constant)
        divisor = self._divisor(state)
        refuse_unless(np.isfinite(divisor) & (divisor > 0), data, self.divide_by)
        return state

    def _divisor(self, state: Spread) -> Floats:
        return np.where(state.constant, 1.0, state.std if self.divide_by == "std" else state.std**2)

    def lower(self, state: Spread, x: Node, inputs: Inputs) -> Node:
        return (x - state.mean if self.center else x) / self._divisor(state)

    def check(self, state: Spread, inputs: Inputs) -> None:
        require_finite(state.mean, state.std)
        require((self._divisor(state) > 0).all(), "deviations are positive")
