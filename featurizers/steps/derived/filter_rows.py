from typing import Any, Literal

from pydantic import Field

from ...core.features import Inputs, Output
from ...formulas.lowering import values_of
from ...program import Node
from ...step import NoState, Side
from ...training.data import Data
from ._formulas import FormulaStep, FormulaText, lower_formula, uses_of


class FilterRows(FormulaStep):
    """Keep only the training rows for which a formula is true. A transform still gives every row.

    Later steps are fitted without the other rows, and the training set leaves them out. A row whose formula gives
    a gap goes too: add `or is_missing(x)` to keep it. The formula may read the target and ignored columns, and a
    transform needs no column for its sake. [formulas.md](formulas.md) has the syntax.

    >>> table = {"km": [1, 3, 9], "fare": [5, 9, -1]}
    >>> steps = [{"kind": "filter_rows", "where": "fare > 0"}, {"kind": "min_max"}]
    >>> featurizer = fit(table, steps=steps, target="fare")
    >>> featurizer.training_set(table)[0].tolist(), featurizer.transform({"km": [9]}).tolist()
    ([[0.0], [1.0]], [[4.0]])
    """

    kind: Literal["filter_rows"] = "filter_rows"
    where: FormulaText = Field(description="The test that a training row must pass.")

    example = {"kind": "filter_rows", "where": 'age < 70 or outcome == "leaves"'}
    training_only = True

    def side_columns(self) -> dict[str, str]:
        return uses_of("`where`", self.where)

    def fit(self, data: Data) -> NoState:
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return []

    def training_filter(self, state: NoState, x: Node, inputs: Inputs, side: Side) -> Node:
        return lower_formula("`where`", self.where, values_of(inputs.side, side.columns), "boolean").node > 0

    def explain(self, state: NoState, inputs: Inputs) -> dict[str, Any]:
        return {"where": self.where}
