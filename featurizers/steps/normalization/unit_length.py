from typing import Literal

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

    example = {"kind": "unit_length", "columns": ["signal"]}
    forms = ("dense", "sparse")
    default_types = NUMERIC
    always_finite = True

    def fit(self, data: Data) -> NoState:
        return NoState()

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        return ops.unit_length(x, self.norm)
