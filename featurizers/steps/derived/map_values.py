from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...core.features import NUMERIC, Inputs, Output
from ...core.table import ColumnType
from ...program import Node, ops
from ...step import ColumnStep, by_column
from ...training.data import Data
from ._keys import (
    MOST_KEYS,
    Cell,
    Key,
    UnlistedOf,
    as_labels,
    as_string_keys,
    check_keys,
    labels_of,
    read_keys,
    read_values,
    type_of,
)


@dataclass(frozen=True)
class Keys:
    keys: list[list[Key]]  # in the order of the mapping's sorted keys, since JSON need not keep theirs
    unlisted_rows: list[int]


class MapValues(ColumnStep):
    """Replace values by a mapping that you give: grades by numbers, or several spellings by one.

    Keys are read as the column's cells are, so `"1"` finds the number 1. If the values are strings, the result is a
    category for a later step to encode. An unlisted value gets `default`. Without one it becomes missing, with a
    warning, unless `keep_unlisted` leaves it as it is.

    >>> step = {"kind": "map_values", "mapping": {"good": 2, "great": 2, "fair": 1}, "default": 0}
    >>> table = {"grade": ["great", "fair", "poor", None]}
    >>> fit(table, steps=[step]).transform(table).tolist()
    [[2.0], [1.0], [0.0], [nan]]
    """

    kind: Literal["map_values"] = "map_values"
    mapping: Annotated[dict[str, Cell], BeforeValidator(as_string_keys)] = Field(
        min_length=1, max_length=MOST_KEYS, description="What each value becomes. Null makes it missing."
    )
    default: Cell = Field(default=None, description="What an unlisted value becomes.")
    missing: Cell = Field(
        default=None, description="What a missing value becomes. Left out, it stays missing."
    )
    keep_unlisted: bool = Field(default=False, description="Leave unlisted values as they are.")

    example = {
        "kind": "map_values",
        "columns": ["plan"],
        "mapping": {"basic": 0, "plus": 1, "pro": 1},
        "default": 0,
    }
    takes = NUMERIC | {"category", "text", "datetime"}
    forms = ("dense", "strings")
    default_types = frozenset({"category"})
    always_finite = True

    @model_validator(mode="after")
    def _values_agree(self) -> Self:
        if self.keep_unlisted and self.default is not None:
            raise ValueError(
                "`default` and `keep_unlisted` both say what an unlisted value becomes. Give one."
            )
        type_of(self._values, "The values of `mapping`, `default` and `missing`")
        return self

    @property
    def _values(self) -> list[Any]:
        return [*(self.mapping[key] for key in sorted(self.mapping)), self.missing, self.default]

    @property
    def _warns(self) -> bool:
        return self.default is None and not self.keep_unlisted

    def fit(self, data: Data) -> Keys:
        keys = [read_keys(sorted(self.mapping), feature) for feature in data.inputs.features]
        found = data.compute(UnlistedOf(keys))
        for name, each in zip(data.names, found, strict=True):
            if each.rows and self._warns:
                advice = "They become missing. Add keys, or set `default` or `keep_unlisted`."
                data.warn("unlisted_values", f"{each.described(name)} {advice}", name, each.rows)
            elif each.rows and not (each.matched_rows or self.keep_unlisted):
                data.warn("unlisted_values", f"{each.described(name)} Check the keys.", name, each.rows)
        return Keys(keys, [each.rows for each in found])

    def _gives_strings(self, inputs: Inputs) -> bool:
        return type_of(self._values, "") == "category" or (self.keep_unlisted and inputs.form == "strings")

    def outputs(self, state: Keys, inputs: Inputs) -> list[Output]:
        strings, given, outputs = self._gives_strings(inputs), type_of(self._values, ""), []
        for index, feature in enumerate(inputs.features):
            result: ColumnType = "category" if strings else given
            if self.keep_unlisted and not strings and feature.type != given:
                result = "datetime" if feature.type == "datetime" else "number"
            form: Literal["strings", "dense"] = "strings" if strings else "dense"
            outputs.append(Output("replaced", index, "", form, result == "boolean", result))
        return outputs

    def lower(self, state: Keys, x: Node, inputs: Inputs) -> Node:
        def describe(at: int, unseen: list[str]) -> str:
            return (
                f"{inputs.names[at]!r} has a value that `mapping` does not list, such as {unseen[0][:80]!r}."
            )

        strings, text, labels = self._gives_strings(inputs), as_labels(x), [*map(labels_of, state.keys)]
        *values, missing, default = read_values(self._values, strings)
        tables = [ops.table_of(each, values, missing) for each in labels]
        mapped = ops.lookup(
            text, tables, [default] * x.width, inputs.names if self._warns else None, describe
        )
        if not self.keep_unlisted:
            return mapped
        listed = ops.lookup(
            text, [ops.table_of(each, [1] * len(each), 1) for each in labels], [0] * x.width, None
        )
        return ops.where(listed > 0, mapped, text if strings else x)

    def explain(self, state: Keys, inputs: Inputs) -> dict[str, Any]:
        return {"columns": by_column(inputs, unlisted_rows=state.unlisted_rows)}

    def check(self, state: Keys, inputs: Inputs) -> None:
        for keys, feature in zip(state.keys, inputs.features, strict=True):
            check_keys(keys, len(self.mapping), feature)
