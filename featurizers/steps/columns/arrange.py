from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Literal

from pydantic import Field

from ...core.blocks import Form
from ...core.features import NUMERIC, Feature, Inputs, Output
from ...errors import FitError, nearest_hint
from ...program import Node, ops
from ...step import NoState, Step
from ...training.data import Data


class Arrange(Step):
    """Put features in the order of `columns`, after all the others, and give them new names.

    Use it last, for a model that was trained on features in a certain order. A column that has one of the new
    names gives way. With `keep`, the result is a copy, which later steps can treat in another way.

    >>> step = {"kind": "arrange", "columns": ["b", "a"], "names": {"b": "first"}}
    >>> featurizer = fit([{"a": 1, "b": 2}], steps=[step])
    >>> featurizer.feature_names, featurizer.transform([{"a": 1, "b": 2}]).tolist()
    (['first', 'a'], [[2.0, 1.0]])
    """

    kind: Literal["arrange"] = "arrange"
    names: dict[str, Annotated[str, Field(min_length=1)]] = Field(
        default={}, description="The new name of each listed feature. The others keep theirs."
    )
    form: Literal["same", "dense", "sparse"] = Field(default="same", description="How numbers are stored.")

    example = {"kind": "arrange", "columns": ["visits", "age"], "names": {"age": "years"}}
    takes = NUMERIC | {"category", "text", "datetime"}
    forms = ("dense", "sparse", "strings")
    default_types = NUMERIC
    always_finite = True

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        """Runs of neighbours, so that the order holds across forms."""
        return [list(run) for _, run in groupby(range(len(features)), lambda at: features[at].form)]

    def fit(self, data: Data) -> NoState:
        columns = set(self.columns or ())
        for name in self.names.keys() - columns:
            if not any(name[:at] in columns for at, mark in enumerate(name) if mark in ":="):
                hint = nearest_hint(name, self.columns or ())
                raise FitError(f"`names` lists {name!r}, which this step does not take.{hint}")
        return NoState()

    def _form(self, inputs: Inputs) -> Form:
        return inputs.form if self.form == "same" or inputs.form == "strings" else self.form

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        form = self._form(inputs)
        return [
            Output("named", 0, self.names.get(each.name, each.name), form, each.indicator, each.type)
            for each in inputs.features
        ]

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        return ops.concat([x], sparse=self._form(inputs) == "sparse")
