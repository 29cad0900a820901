import math
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.features import Inputs
from ...program import Node, ops
from ...step import ColumnStep, NoState
from ...training.data import Data
from ..normalization._scaling import warn_outside_domain

_EPSILON = np.finfo(np.float64).eps
_MODES = {"floor": "floor", "nearest": "rint", "truncate": "trunc"}


class Round(ColumnStep):
    """Multiply by `multiplier` and round to a whole number: bins of a fixed width, with no outer limit.

    With `log_base`, it is the logarithm that is multiplied and rounded, which gives orders of magnitude; values
    of zero or less become missing, with a warning. Results follow decimal arithmetic: 0.29 times 100 is 29,
    though float64 makes it 28.999999999999996. With `nearest`, halves go to the even number.

    >>> table = {"x": [0.7, 0.9, 1.05, 0.25]}
    >>> fit(table, steps=[{"kind": "round", "multiplier": 3}]).transform(table).tolist()
    [[2.0], [2.0], [3.0], [0.0]]
    """

    kind: Literal["round"] = "round"
    multiplier: float = Field(default=1.0, gt=0, description="Bins to a unit: 0.1 makes bins of 10.")
    mode: Literal["floor", "nearest", "truncate"] = Field(
        default="floor", description="Down, to the nearest, or toward zero."
    )
    log_base: float | None = Field(default=None, gt=1, description="Round the logarithm to this base.")

    example = {"kind": "round", "columns": ["age", "height"], "multiplier": 0.1}

    def fit(self, data: Data) -> NoState:
        if self.log_base is not None:
            for index in np.flatnonzero(data.ranges().min <= 0).tolist():
                warn_outside_domain(data, index, "zero or less")
        return NoState()

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        logarithmic = self.log_base is not None
        if self.multiplier != 1 or logarithmic:
            factor = self.multiplier / (1.0 if self.log_base is None else math.log(self.log_base))
            scaled = (ops.log(ops.maximum(x, 0.0)) if logarithmic else x) * factor
            half = ops.apply("rint", scaled * 2) / 2
            # What the roundings of the value, the factor and their product can add up to.
            slack = (4 if logarithmic else 1.5) * _EPSILON
            x = ops.where(abs(scaled - half) <= abs(scaled) * slack, half, scaled)
        return ops.apply(_MODES[self.mode], x) + 0.0  # adding zero turns -0.0 into 0.0
