from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.features import NUMERIC, Feature, Inputs, Output
from ...core.labels import sort_labels
from ...core.table import Input
from ...errors import FitError, nearest_hint, require
from ...formats.cells.values import BOOLEANS, CellReader
from ...program import Node, ops
from ...step import ColumnStep
from ...training.data import Data

Order = list[str | bool | int | float]


@dataclass(frozen=True)
class Ranks:
    levels: list[list[str]]


class Ordinal(ColumnStep):
    """Each category's position among the levels, from 0. An unseen or rare value becomes missing.

    >>> steps = [{"kind": "ordinal", "order": ["low", "mid", "high"]}]
    >>> featurizer = fit([{"risk": "high"}, {"risk": "low"}], steps=steps)
    >>> featurizer.transform([{"risk": "mid"}, {"risk": "high"}, {"risk": "huge"}]).tolist()
    [[1.0], [2.0], [nan]]
    """

    kind: Literal["ordinal"] = "ordinal"
    order: Order | dict[str, Order] | None = Field(
        default=None,
        description="The levels from lowest to highest, for every column or by column. "
        "Left out: an ordered categorical's own, or the training values, sorted numerically or else by code point.",
    )
    min_count: int = Field(
        default=1,
        ge=1,
        description="Values with fewer training rows get no level, unless `order` lists them.",
    )

    example = {"kind": "ordinal", "columns": ["plan"]}
    takes = NUMERIC | {"category", "text"}
    forms = ("strings",)
    default_types = frozenset({"category"})
    always_finite = True

    def fit(self, data: Data) -> Ranks:
        for name in self.order if isinstance(self.order, dict) else ():
            if name not in (self.columns or data.names) and name not in data.names:
                hint = nearest_hint(name, data.names)
                raise FitError(f"`order` names {name!r}, which this step does not take.{hint}")
        ranks = []
        for feature, counts in zip(data.inputs.features, data.value_counts(), strict=True):
            name = feature.name
            common = [
                value for value, count in counts.items() if value is not None and count >= self.min_count
            ]
            given = self.order.get(name) if isinstance(self.order, dict) else self.order
            if given is None and feature.type == "category" and (declared := data.declared_order(name)):
                given = list(declared)
            levels = sort_labels(common) if given is None else _spelled(given, feature)
            if left_out := sort_labels(set(common) - set(levels)):
                listed = ", ".join(repr(value[:80]) for value in left_out[:5])
                raise FitError(
                    f"{name!r} has values that `order` leaves out: {listed}. Add them.", column=name
                )
            if not levels:
                raise FitError(
                    f"No value of {name!r} has {self.min_count} rows. Lower `min_count`.", column=name
                )
            ranks.append(levels)
        return Ranks(ranks)

    def outputs(self, state: Ranks, inputs: Inputs) -> list[Output]:
        return [Output("replaced", index) for index in range(len(inputs))]

    def lower(self, state: Ranks, x: Node, inputs: Inputs) -> Node:
        def describe(at: int, unseen: list[str]) -> str:
            return f"{inputs.names[at]!r} has a value without a level, such as {unseen[0][:80]!r}."

        tables = [ops.table_of(levels, map(float, range(len(levels))), np.nan) for levels in state.levels]
        return ops.lookup(x, tables, [np.nan] * len(tables), inputs.names, describe)

    def check(self, state: Ranks, inputs: Inputs) -> None:
        require(all(len(set(levels)) == len(levels) for levels in state.levels), "no level is listed twice")


def _spelled(order: Order, feature: Feature) -> list[str]:
    """The levels as the reader spells them: 1.0 is 1, and in a boolean column yes is true."""
    read = CellReader(Input(name=feature.name, type="category")).category
    levels = [read(level) or "" for level in order]
    if feature.type == "boolean":
        flags = {**BOOLEANS, "1": 1.0, "0": 0.0}
        levels = [read(bool(flags[each.lower()])) or "" if each.lower() in flags else each for each in levels]
    if "" in levels or len(set(levels)) < len(levels):
        raise FitError("`order` must list each level once, and none may be empty.", column=feature.name)
    return levels
