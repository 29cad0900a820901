from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Bools, Floats
from ...core.features import Inputs
from ...errors import require
from ...program import Node, ops
from ...step import ColumnStep
from ...training.data import Data
from ._scaling import over_range, require_finite, warn_constant


@dataclass(frozen=True)
class Bounds:
    min: Floats
    max: Floats
    constant: Bools
    # Of an imported scaler, whose x * scale + offset rounds in its own way. A later bin's edge can tell.
    scale: Floats | None = None
    offset: Floats | None = None


class MinMax(ColumnStep):
    """Map the training range onto `range`. Values beyond it go beyond, unless `clip` is set.

    Unlike scikit-learn, a column counts as constant by its spread relative to its values, so 1e-20, 2e-20
    and 3e-20 become 0, 0.5 and 1. A constant column is shifted but not divided, with a warning.

    >>> fit({"x": [5, 10, 2, 17, 6]}, steps=[{"kind": "min_max"}]).transform({"x": [5, 17, 32]}).tolist()
    [[0.2], [1.0], [2.0]]
    """

    kind: Literal["min_max"] = "min_max"
    range: tuple[float, float] = Field(default=(0.0, 1.0), description="Where the minimum and maximum land.")
    clip: bool = Field(default=False, description="Hold results inside `range`.")

    example = {"kind": "min_max", "columns": ["age", "income"], "range": [-1, 1]}
    fits_in_slabs = True
    sparse_advice = "Use max_abs, which keeps the zeros."

    @field_validator("range")
    @classmethod
    def _rises(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if not 0 < bounds[1] - bounds[0] < np.inf:
            raise ValueError("The range must be [low, high], with low below high.")
        return bounds

    def fit(self, data: Data) -> Bounds:
        ranges = data.ranges()
        warn_constant(data, ranges.constant)
        return Bounds(ranges.min, ranges.max, ranges.constant)

    def lower(self, state: Bounds, x: Node, inputs: Inputs) -> Node:
        result, (low, high) = over_range(x, state.min, state.min, state.max, state.constant), self.range
        if state.scale is not None and state.offset is not None:
            result = x * state.scale + state.offset
        elif (low, high) != (0.0, 1.0):
            # From the nearer end, so that both ends land exactly.
            span = high - low
            result = ops.where(result < 0.5, low + result * span, high - (1 - result) * span)
        return ops.minimum(ops.maximum(result, low), high) if self.clip else result

    def check(self, state: Bounds, inputs: Inputs) -> None:
        require_finite(
            state.min, state.max, *(each for each in (state.scale, state.offset) if each is not None)
        )
        require(((state.min < state.max) | state.constant).all(), "each minimum is below its maximum")
