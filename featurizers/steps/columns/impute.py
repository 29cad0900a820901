from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats, Form
from ...core.features import NUMERIC, Feature, Inputs, Output, group_positions
from ...core.labels import number_label, sort_labels
from ...errors import FitError, require
from ...program import Node, ops
from ...statistics.counts import ValueCounts
from ...step import ColumnStep
from ...training.data import Data


@dataclass(frozen=True)
class Fills:
    value: list[float | str]


class Impute(ColumnStep):
    """Fill missing values with one value a column, learned in training.

    Strings and booleans have no median, so that default gives them their mode. Of tied modes the smallest wins.

    >>> rows = [{"x": 1}, {"x": None}, {"x": 2}, {"x": 9}]
    >>> fit(rows, steps=[{"kind": "impute", "indicator": True}]).transform(rows[:2]).tolist()
    [[1.0, 0.0], [2.0, 1.0]]
    """

    kind: Literal["impute"] = "impute"
    strategy: Literal["median", "mean", "mode", "constant"] = Field(
        default="median", description="What fills."
    )
    value: float | str | None = Field(default=None, description="The fill of strategy constant.")
    indicator: bool = Field(default=False, description="Add `<column>_missing`: 1 where a value was filled.")

    example = {"kind": "impute", "columns": ["age", "income"], "indicator": True}
    takes = NUMERIC | {"category", "text", "datetime"}
    forms = ("dense", "sparse", "strings")
    always_finite = True

    @model_validator(mode="after")
    def _value_goes_with_constant(self) -> "Impute":
        if (self.strategy == "constant") != (self.value is not None):
            raise ValueError("Give both `value` and the strategy constant, or neither.")
        return self

    def takes_by_default(self, feature: Feature) -> bool:
        return feature.type in NUMERIC and feature.form == "dense"

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        return group_positions([(feature.form, feature.type == "boolean") for feature in features])

    def fit(self, data: Data) -> Fills:
        name, strings = data.names[0], data.form == "strings"
        if self.value is not None:
            if isinstance(self.value, str) and not strings:
                raise FitError(f"{name!r} holds numbers, so `value` must be a number.", column=name)
            fill = number_label(self.value) if strings and isinstance(self.value, float) else self.value
            return Fills([fill] * len(data.names))
        if strings:
            if self.strategy == "mean":
                raise FitError(
                    f"{name!r} holds strings, which have no mean. Use mode or constant.", column=name
                )
            return Fills([_commonest_string(counts) for counts in data.value_counts()])
        if self.strategy == "mean":
            return Fills(data.moments().mean.tolist())
        if self.strategy == "mode" or data.inputs.features[0].type == "boolean":
            return Fills([_commonest_number(values) for values in data.sorted_columns()])
        return Fills(data.quantiles([0.5])[:, 0].tolist())

    def outputs(self, state: Fills, inputs: Inputs) -> list[Output]:
        filled = []
        for index, (feature, fill) in enumerate(zip(inputs.features, state.value, strict=True)):
            # A mean of zeros and ones is neither, so the column is then a plain number.
            binary = feature.indicator and fill in (0, 1)
            value_type = "number" if feature.type == "boolean" and not binary else feature.type
            filled.append(Output("replaced", index, "", inputs.form, binary, value_type))
        form: Form = "sparse" if inputs.form == "sparse" else "dense"
        flags = [Output("added", index, "_missing", form, True) for index in range(len(inputs))]
        return filled + flags if self.indicator else filled

    def lower(self, state: Fills, x: Node, inputs: Inputs) -> Node | tuple[Node, Node]:
        filled = ops.fill(x, state.value)
        if not self.indicator:
            return filled
        return (
            (filled, ops.is_missing(x))
            if inputs.form == "strings"
            else ops.concat([filled, ops.is_missing(x)])
        )

    def check(self, state: Fills, inputs: Inputs) -> None:
        expected = str if inputs.form == "strings" else float
        require(all(isinstance(fill, expected) for fill in state.value), "each fill suits its column")


def _commonest_string(counts: ValueCounts) -> str:
    return max(sort_labels(label for label in counts if label is not None), key=counts.__getitem__)


def _commonest_number(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])
