"""What the per-column rules share: a lower and an upper fence."""

from dataclasses import dataclass

import numpy as np

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import require
from ...program import Node, ops
from ...step import ColumnStep


@dataclass(frozen=True)
class Fences:
    """A side without a fence is infinite, and null in the parameters."""

    lower: Floats
    upper: Floats


class Fencing(ColumnStep):
    """Clips to the fences, unless a kind does something else with them."""

    always_finite = True

    def lower(self, state: Fences, x: Node, inputs: Inputs) -> Node:
        # A maximum would choose between -0.0 and 0.0 by the shape of the batch.
        return ops.where(x < state.lower, state.lower, ops.where(x > state.upper, state.upper, x))

    def check(self, state: Fences, inputs: Inputs) -> None:
        lower, upper = state.lower, state.upper
        require(lower.ndim == upper.ndim == 1, "each column has two fences")
        require(
            ((lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all(), "some value is inside the fences"
        )
