from typing import Literal

import numpy as np
from pydantic import Field

from ...core.features import NUMERIC, Inputs
from ...program import Node, ops
from ...step import NoState, Step
from ...training.data import Data


class UnitLength(Step):
    """Divide each row by its norm across the columns. Missing values are skipped, and a zero row stays zero.

    Unlike scikit-learn, rows of very large or very small values come out with length 1 too.

    >>> rows = [{"a": 3, "b": 4}]
    >>> fit(rows, steps=[{"kind": "unit_length"}]).transform(rows).tolist()
    [[0.6, 0.8]]
    """

    kind: Literal["unit_length"] = "unit_length"
    norm: ops.Norm = Field(
        default="l2", description="Euclidean length, sum of magnitudes, or largest magnitude."
    )
    min_norm: float = Field(default=0.0, ge=0, description="A row with a smaller norm stays as it is.")

    example = {"kind": "unit_length", "columns": ["signal"]}
    later_parameters = frozenset({"min_norm"})
    forms = ("dense", "sparse")
    default_types = NUMERIC
    always_finite = True

    def fit(self, data: Data) -> NoState:
        return NoState()

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        if not self.min_norm:
            return ops.unit_length(x, self.norm)
        sizes = ops.apply("fmax", x * x if self.norm == "l2" else abs(x), 0.0)
        total = ops.reduce("largest" if self.norm == "max" else "sum", sizes)
        norm = ops.sqrt(total) if self.norm == "l2" else total
        # One division where the norm is within float64, so that a share such as 3 / 10 has its usual bits.
        plain = x / ops.where(norm < self.min_norm, 1.0, norm)
        return ops.where(norm < np.inf, plain, ops.unit_length(x, self.norm))
