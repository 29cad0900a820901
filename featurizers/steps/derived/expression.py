from collections.abc import Collection
from typing import Annotated, Any, Literal, cast

from pydantic import Field, field_validator

from ...core.features import Inputs, Output, group_positions
from ...core.table import ColumnType
from ...formats.cells.values import clean
from ...formulas.lowering import values_of
from ...formulas.syntax import parse
from ...formulas.values import Value
from ...program import Node, ops
from ...step import NoState, Side
from ...training.data import Data
from ._formulas import FormulaStep, FormulaText, lower_formula, uses_of


class Expression(FormulaStep):
    """New columns from formulas of other columns, such as a difference, a ratio or a distance.

    A result is a number, a boolean, a category or a date, and later formulas and steps take it by name. A gap in
    gives a gap out, and so does a division by zero, with the warning `non_finite`. A column that only a formula
    reads is an input, and not a feature. [formulas.md](formulas.md) has the syntax and the functions.

    >>> rows = [{"built": 1990, "sold": 2010}, {"built": None, "sold": 2008}]
    >>> featurizer = fit(rows, steps=[{"kind": "expression", "features": {"age": "sold - built"}}])
    >>> featurizer.feature_names, featurizer.transform(rows).tolist()
    (['age'], [[20.0], [nan]])
    """

    kind: Literal["expression"] = "expression"
    features: dict[Annotated[str, Field(min_length=1, max_length=200)], FormulaText] = Field(
        min_length=1,
        max_length=500,
        description="The formula of each new column. It replaces one of that name.",
    )

    example = {
        "kind": "expression",
        "features": {
            "per_visit": "log1p(income / visits) if visits > 0 else 0",
            "km_from_oslo": "haversine(lat, lon, 59.91, 10.75)",
            "young_pro": 'age < 30 and lower(plan) in ["pro", "team"]',
        },
    }

    @field_validator("features")
    @classmethod
    def _spelled_as_columns(cls, features: dict[str, str]) -> dict[str, str]:
        spelled = {clean(name): text for name, text in features.items()}
        if "" in spelled or len(spelled) < len(features):
            raise ValueError("Give each formula a name of its own, which is not blank.")
        return spelled

    def side_columns(self) -> dict[str, str]:
        columns: dict[str, str] = {}
        made: set[str] = set()
        for name, text in self.features.items():
            uses = uses_of(f"The formula of {name!r}", text)
            columns |= {
                each: where for each, where in uses.items() if each not in made and each not in columns
            }
            made.add(name)
        return columns

    def fit(self, data: Data) -> NoState:
        return NoState()

    def _results(self, columns: dict[str, Value]) -> list[Value]:
        for name, text in self.features.items():
            value = lower_formula(f"The formula of {name!r}", text, columns)
            columns[name] = Value(value.type, value.reported(name))
        return [columns[name] for name in self.features]

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [
            Output("named", 0, name, value.node.form, value.type == "boolean", cast(ColumnType, value.type))
            for name, value in zip(self.features, self._results(values_of(inputs.side)), strict=True)
        ]

    def lower_with(self, state: NoState, x: Node, inputs: Inputs, side: Side) -> tuple[Node, ...]:
        nodes = [value.node for value in self._results(values_of(inputs.side, side.columns))]
        return tuple(
            ops.concat([nodes[at] for at in group])
            for group in group_positions([each.form for each in nodes])
        )

    def explain(self, state: NoState, inputs: Inputs) -> dict[str, Any]:
        made = self.outputs(state, inputs)
        return {"formulas": {each.label: f"{self.features[each.label]} ({each.type})" for each in made}}

    def same_as(self, other: "Expression", alike: Collection[str]) -> set[str]:
        """The results that `other` works out in the same way, given which columns have the same values."""
        same: set[str] = set()
        order, other_order = ({name: at for at, name in enumerate(each.features)} for each in (self, other))
        for name, text in self.features.items():
            if other.features.get(name) != text:
                continue
            agree = []
            for each in parse(text).names():
                made = {places.get(each, len(places)) < places[name] for places in (order, other_order)}
                agree.append(each in same if made == {True} else each in alike and made == {False})
            if all(agree):
                same.add(name)
        return same
