from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats, Form, Ints
from ...core.features import NUMERIC, Feature, Inputs, Output, group_positions
from ...core.labels import number_label, sort_labels
from ...errors import FitError, require
from ...formats.options import ColumnName
from ...numerics.sorted_columns import quantiles_of_sorted
from ...numerics.sparse import run_starts
from ...program import Node, ops
from ...statistics.counts import ValueCounts, count_values
from ...step import ColumnStep, Side, by_column
from ...training.data import Data

_MOST_SAMPLED = 1 << 25  # within what a sample of numbers may hold, so that one of strings has the same rows


@dataclass(frozen=True)
class Fills:
    value: list[float | str]
    groups: list[list[str]] | None = None  # with `by`: those in which the column has a value
    group_values: list[list[float | str]] | None = None


class Impute(ColumnStep):
    """Fill missing values with one value a column, learned in training.

    Strings and booleans have no median, so that default gives them their mode. Of tied modes the smallest wins.

    With `by`, each group has its own fill, learned from up to `sample_rows` rows. A row whose group is missing,
    unseen or without any value gets the whole column's fill. The group column is read and not used up.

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
    by: ColumnName | None = Field(
        default=None, description="A column whose values are groups to fill within."
    )

    example = {"kind": "impute", "columns": ["age", "income"], "indicator": True}
    fits_in_slabs = True
    takes = NUMERIC | {"category", "text", "datetime"}
    later_parameters = frozenset({"by"})
    always_finite = True
    sparse_advice = "Remove `by`, or give the block a step of its own."

    @property
    def forms(self) -> tuple[Form, ...]:  # type: ignore[override]
        return ("dense", "sparse", "strings") if self.by is None else ("dense", "strings")

    @model_validator(mode="after")
    def _value_goes_with_constant(self) -> "Impute":
        if (self.strategy == "constant") != (self.value is not None):
            raise ValueError("Give both `value` and the strategy constant, or neither.")
        if self.by is not None and self.value is not None:
            raise ValueError("A constant is the same in every group. Remove `by`, or take another strategy.")
        return self

    def side_columns(self) -> dict[str, str]:
        return {} if self.by is None else {self.by: "`by`"}

    def takes_by_default(self, feature: Feature) -> bool:
        return feature.type in NUMERIC and feature.form == "dense"

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        return group_positions([(feature.form, feature.type == "boolean") for feature in features])

    def fit(self, data: Data) -> Fills:
        overall = self._overall(data)
        if self.by is None:
            return overall
        keys = data.side(self.by, "strings").sample(_MOST_SAMPLED).values[0]
        groups = sort_labels(key for key in count_values(keys) if key is not None)
        numbers = keys.look_up({group: number for number, group in enumerate(groups)}, -1)
        found = [self._by_group(data.select([at]), numbers) for at in range(len(data.names))]
        kept = [[groups[number] for number in each] for each in found]
        return Fills(overall.value, kept, [list(each.values()) for each in found])

    def _by_group(self, data: Data, groups: Ints) -> dict[int, float | str]:
        """One column's fill in each group that has a value of it, given the group of each sampled row."""
        column, strings = data.sample(_MOST_SAMPLED).values[0], data.form == "strings"
        rows = np.flatnonzero((groups >= 0) & ~(column.missing() if strings else np.isnan(column)))
        rows = rows[groups[rows].argsort(kind="stable")]
        fills: dict[int, float | str] = {}
        for own in filter(len, np.split(rows, run_starts(groups[rows])[1:])):
            values = column.take(own)
            fills[int(groups[own[0]])] = (
                _commonest_string(count_values(values))
                if strings
                else self._of_numbers(np.sort(values) + 0.0, data)
            )
        return fills

    def _of_numbers(self, ordered: Floats, data: Data) -> float:
        if self.strategy == "mean":  # dividing first keeps the sum within float64
            return float(np.clip((ordered / len(ordered)).sum(), ordered[0], ordered[-1]))
        if self._takes_mode(data):
            return _commonest_number(ordered)
        return float(quantiles_of_sorted(ordered, [0.5])[0])

    def _overall(self, data: Data) -> Fills:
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
        if self._takes_mode(data):
            return Fills([_commonest_number(values) for values in data.sorted_columns()])
        return Fills(data.quantiles([0.5])[:, 0].tolist())

    def _takes_mode(self, data: Data) -> bool:
        return self.strategy == "mode" or data.inputs.features[0].type == "boolean"

    def outputs(self, state: Fills, inputs: Inputs) -> list[Output]:
        filled = []
        for index, feature in enumerate(inputs.features):
            # A mean of zeros and ones is neither, so the column is then a plain number.
            binary = feature.indicator and {state.value[index], *_group_fills(state, index)} <= {0, 1}
            value_type = "number" if feature.type == "boolean" and not binary else feature.type
            filled.append(Output("replaced", index, "", inputs.form, binary, value_type))
        if not self.indicator:
            return filled
        form: Form = "sparse" if inputs.form == "sparse" else "dense"
        return filled + [Output("added", index, "_missing", form, True) for index in range(len(inputs))]

    def _fills(self, state: Fills, inputs: Inputs, side: Side) -> Node:
        if self.by is None or state.groups is None or state.group_values is None:
            return ops.constant(state.value)
        key = side.columns[self.by]
        key = key if key.type == "string" else ops.label(key, inputs.side[0].type == "boolean")
        tables = [*map(ops.table_of, state.groups, state.group_values, state.value)]
        return ops.lookup(key[[0] * len(tables)], tables, state.value, None)

    def lower_with(self, state: Fills, x: Node, inputs: Inputs, side: Side) -> Node | tuple[Node, Node]:
        filled = ops.fill(x, self._fills(state, inputs, side))
        if not self.indicator:
            return filled
        return (
            (filled, ops.is_missing(x))
            if inputs.form == "strings"
            else ops.concat([filled, ops.is_missing(x)])
        )

    def explain(self, state: Fills, inputs: Inputs) -> dict[str, Any]:
        if state.groups is None or state.group_values is None:
            return super().explain(state, inputs)
        by_group = [
            dict(zip(*each, strict=True)) for each in zip(state.groups, state.group_values, strict=True)
        ]
        return {"columns": by_column(inputs, value=state.value, by_group=by_group)}

    def check(self, state: Fills, inputs: Inputs) -> None:
        expected = str if inputs.form == "strings" else float
        fills = chain(state.value, *state.group_values or ())
        require(all(isinstance(fill, expected) for fill in fills), "each fill suits its column")
        require(
            (self.by is None) == (state.groups is None) == (state.group_values is None), "`by` has groups"
        )


def _group_fills(state: Fills, index: int) -> list[float | str]:
    return state.group_values[index] if state.group_values else []


def _commonest_string(counts: ValueCounts) -> str:
    return max(sort_labels(label for label in counts if label is not None), key=counts.__getitem__)


def _commonest_number(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])
