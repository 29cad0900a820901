from typing import Literal

from ...core.features import NUMERIC, Inputs, Output
from ...step import ColumnStep, NoState
from ...training.data import Data


class Passthrough(ColumnStep):
    """Give numeric columns as they are. Without it, a column that no step names is left out.

    >>> fit([{"a": 1, "b": 2}], steps=[{"kind": "passthrough", "columns": ["b"]}]).feature_names
    ['b']
    """

    kind: Literal["passthrough"] = "passthrough"
    example = {"kind": "passthrough", "columns": ["age", "member"]}
    forms = ("dense", "sparse")
    default_types = NUMERIC

    def fit(self, data: Data) -> NoState:
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [Output("selected", index) for index in range(len(inputs))]
