from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from ...core.features import Inputs, Output
from ...errors import nearest_hint, require
from ...formats.cells.values import clean
from ...formats.options import ColumnName
from ...program import Node, ops
from ...step import Side, Step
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

_MOST_COLUMNS, _MOST_CELLS = 500, 1_000_000

Row = dict[str, Cell]


@dataclass(frozen=True)
class Joined:
    keys: list[Key]  # one for each of `Lookup._rows`
    names: list[str]  # of the table's columns
    unlisted_rows: int


class Lookup(Step):
    """New columns from a small table that you give, joined by a key: the region and the tax rate of each city.

    The table is stored in the version. Its keys are read as the key column's cells are, so they can be strings,
    numbers or dates. Each of its columns holds numbers, booleans or strings, and replaces a column of the same
    name. A row that matches no key, or has none, gets `defaults`. A column without a default is then missing,
    with a warning if the key was unknown. The key column is read and not used up.

    >>> table = {"Oslo": {"tax": 0.25, "coastal": True}, "Rome": {"tax": 0.22, "coastal": False}}
    >>> rows = {"city": ["Rome", "Lima"]}
    >>> featurizer = fit(rows, steps=[{"kind": "lookup", "key": "city", "table": table, "defaults": {"tax": 0}}])
    >>> featurizer.feature_names, featurizer.transform(rows).tolist()
    (['tax', 'coastal'], [[0.22, 0.0], [0.0, nan]])
    """

    kind: Literal["lookup"] = "lookup"
    columns: None = Field(default=None, description="Always left out here: `key` names the column.")
    keep: Literal[False] = Field(default=False, description="Always false here: no column is used up.")
    key: ColumnName = Field(description="The column to join by.")
    table: Annotated[dict[str, Row] | list[Row], BeforeValidator(as_string_keys)] = Field(
        min_length=1,
        max_length=MOST_KEYS,
        description="The row of each key, or a list of rows that each hold their key under the name in `key`.",
    )
    defaults: Row = Field(default={}, description="By column, the value for a row that matches no key.")

    example = {
        "kind": "lookup",
        "key": "city",
        "table": {"Oslo": {"tax": 0.25, "in_europe": True}, "Rome": {"tax": 0.22, "in_europe": True}},
        "defaults": {"tax": 0.1, "in_europe": False},
    }
    takes = frozenset()
    always_finite = True

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if isinstance(self.table, list) and any(row.get(self.key) is None for row in self.table):
            raise ValueError(f"Each row of `table` needs its key, under {self.key!r}.")
        names = self._names
        if len(names) > _MOST_COLUMNS or len(names) * len(self.table) > _MOST_CELLS:
            raise ValueError(
                f"`table` may have {_MOST_COLUMNS} columns and {_MOST_CELLS:,} cells. Shorten it."
            )
        if not names or not all(0 < len(name) <= 200 and name == clean(name) for name in names):
            raise ValueError(
                "`table` needs columns beside its key, with names that have no space at either end."
            )
        for name in self.defaults.keys() - names:
            raise ValueError(f"`defaults` names {name!r}, which `table` lacks.{nearest_hint(name, names)}")
        for name, values in self._columns(names).items():
            type_of(values, f"The values of {name!r}")
        return self

    @property
    def _rows(self) -> list[tuple[Any, Row]]:
        """With their keys, and sorted where JSON need not keep their order."""
        if isinstance(self.table, dict):
            return sorted(self.table.items())
        return [(row[self.key], row) for row in self.table]

    @property
    def _names(self) -> list[str]:
        rows = self.table.values() if isinstance(self.table, dict) else self.table
        names = dict.fromkeys(name for row in rows for name in row)
        return [name for name in names if name != self.key or isinstance(self.table, dict)]

    def _columns(self, names: list[str]) -> dict[str, list[Any]]:
        """Each column's values, and then its default."""
        rows = [*(row for _, row in self._rows), self.defaults]
        return {name: [row.get(name) for row in rows] for name in names}

    def side_columns(self) -> dict[str, str]:
        return {self.key: "`key`"}

    def fit(self, data: Data) -> Joined:
        keys = read_keys([key for key, _ in self._rows], data.inputs.side[0])
        (unlisted,) = data.side(self.key).compute(UnlistedOf([keys]))
        lacking = [name for name in self._names if name not in self.defaults]
        if unlisted.rows and (lacking or not unlisted.matched_rows):
            advice = (
                f"{lacking[0]!r} is missing there. Add rows or `defaults`." if lacking else "Check the keys."
            )
            data.warn("unlisted_values", f"{unlisted.described(self.key)} {advice}", self.key, unlisted.rows)
        return Joined(keys, self._names, unlisted.rows)

    def outputs(self, state: Joined, inputs: Inputs) -> list[Output]:
        types = {name: type_of(values, name) for name, values in self._columns(state.names).items()}
        return [
            Output("named", 0, name, "strings" if each == "category" else "dense", each == "boolean", each)
            for name, each in types.items()
        ]

    def lower_with(self, state: Joined, x: Node, inputs: Inputs, side: Side) -> tuple[Node, ...]:
        text, labels, columns = (
            as_labels(side.columns[self.key]),
            labels_of(state.keys),
            self._columns(state.names),
        )
        forms = {each.label: each.form for each in self.outputs(state, inputs)}
        warned = next((name for name in state.names if name not in self.defaults), None)

        def describe(at: int, unseen: list[str]) -> str:
            return f"{self.key!r} has a key that `table` does not list, such as {unseen[0][:80]!r}."

        def joined(values: list[Any], warns: bool) -> Node:
            table = ops.table_of(labels, values[:-1], values[-1])
            return ops.lookup(text, [table], values[-1:], [self.key] if warns else None, describe)

        def block(form: str) -> Node:
            own = {
                name: read_values(columns[name], form == "strings") for name in forms if forms[name] == form
            }
            if form == "strings":
                return ops.concat([joined(values, name == warned) for name, values in own.items()])
            return ops.table(joined(list(range(len(labels) + 1)), warned in own), np.array([*own.values()]))

        return tuple(map(block, dict.fromkeys(forms.values())))

    def explain(self, state: Joined, inputs: Inputs) -> dict[str, Any]:
        return {"keys": len(state.keys), "added": state.names, "unlisted_rows": state.unlisted_rows}

    def check(self, state: Joined, inputs: Inputs) -> None:
        check_keys(state.keys, len(self.table), inputs.side[0])
        require(sorted(state.names) == sorted(self._names), "the table has the listed columns")
