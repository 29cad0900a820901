from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats, Ints
from ...core.features import NUMERIC, Feature, Inputs, Output
from ...core.labels import sort_labels
from ...errors import FitError, nearest_hint, require
from ...program import Node, ops
from ...statistics.counts import ValueCounts
from ...step import ColumnStep
from ...training.data import Data
from .._levels import EVENT, Level, event_class, spelled
from ._target_totals import LevelTotalsOf

Order = list[Level]


@dataclass(frozen=True)
class Ranks:
    levels: list[list[str]]
    ranks: list[Ints] | None = None  # of each level, where some may share one
    target_means: list[Floats] | None = None  # of each rank
    fallbacks: Floats | None = None  # of an imported encoder, (columns, 2): for a gap and an unseen value


class Ordinal(ColumnStep):
    """Each category's position among the levels, from 0. An unseen value becomes missing.

    With `min_share`, rare levels share one position, after the others. With `order: target_mean`, positions rise
    with the target's mean, or with the share of the `event` class, and the rare levels go by their joint mean. That
    order is learned from the training labels, so for a column with many levels, such as an id, use `target_encode`.

    >>> steps = [{"kind": "ordinal", "order": ["low", "mid", "high"]}]
    >>> featurizer = fit([{"risk": "high"}, {"risk": "low"}], steps=steps)
    >>> featurizer.transform([{"risk": "mid"}, {"risk": "high"}, {"risk": "huge"}]).tolist()
    [[1.0], [2.0], [nan]]
    """

    kind: Literal["ordinal"] = "ordinal"
    order: Order | dict[str, Order] | Literal["target_mean"] | None = Field(
        default=None,
        description="The levels from lowest to highest, for every column or by column, or `target_mean`. "
        "Left out: an ordered categorical's own, or the training values, sorted numerically or else by code point.",
    )
    min_count: int = Field(
        default=1,
        ge=1,
        description="Values with fewer training rows get no level, unless `order` lists them.",
    )
    min_share: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Levels with a smaller share of the training rows share a position, unless `order` lists them.",
    )
    event: Level | None = Field(default=None, description=f"For `target_mean`. {EVENT}")

    example = {"kind": "ordinal", "columns": ["plan"]}
    later_parameters = frozenset({"min_share", "event"})
    takes = NUMERIC | {"category", "text"}
    forms = ("strings",)
    default_types = frozenset({"category"})
    always_finite = True

    @model_validator(mode="after")
    def _event_goes_with_target_mean(self) -> Self:
        if self.event is not None and not self.needs:
            raise ValueError("`event` is for the `order` target_mean. Set that, or remove `event`.")
        return self

    @property
    def needs(self) -> Literal["target"] | None:
        return "target" if self.order == "target_mean" else None

    def fit(self, data: Data) -> Ranks:
        for name in self.order if isinstance(self.order, dict) else ():
            if name not in (self.columns or data.names) and name not in data.names:
                hint = nearest_hint(name, data.names)
                raise FitError(f"`order` names {name!r}, which this step does not take.{hint}")
        pairs = zip(data.inputs.features, data.value_counts(), strict=True)
        groups, means = [self._groups(feature, counts, data) for feature, counts in pairs], None
        if self.needs:
            means = self._target_means(groups, data)
            orders = [each.argsort(kind="stable") for each in means]
            groups = [[own[at] for at in order] for own, order in zip(groups, orders, strict=True)]
            means = [np.sort(each) for each in means]
        ranks = [np.arange(len(own)).repeat([*map(len, own)]) for own in groups]
        levels = [[level for group in own for level in group] for own in groups]
        return Ranks(levels, ranks if self.min_share else None, means)

    def _groups(self, feature: Feature, counts: ValueCounts, data: Data) -> list[list[str]]:
        """The levels at each position."""
        name, least, rows = feature.name, self.min_share or 0, counts.total()
        counted = {value for value, count in counts.items() if value is not None and count >= self.min_count}
        common = {value for value in counted if counts[value] / rows >= least}
        given = self.order.get(name) if isinstance(self.order, dict) else self.order
        if given is None and feature.type == "category" and (declared := data.declared_order(name)):
            given = list(declared)
        levels = spelled(given, feature.type) if isinstance(given, list) else sort_labels(common)
        if (isinstance(given, list) and "" in levels) or len(set(levels)) < len(levels):
            raise FitError("`order` must list each level once, and none may be empty.", column=name)
        if left_out := sort_labels(common - set(levels)):
            listed = ", ".join(repr(value[:80]) for value in left_out[:5])
            raise FitError(f"{name!r} has values that `order` leaves out: {listed}. Add them.", column=name)
        rare = sort_labels(counted - set(levels))
        if not (levels or rare):
            raise FitError(f"No value of {name!r} has {self.min_count} rows. Lower `min_count`.", column=name)
        return [[level] for level in levels] + [rare] * bool(rare)

    def _target_means(self, groups: list[list[list[str]]], data: Data) -> list[Floats]:
        statistic, means = LevelTotalsOf.for_target(data), []
        worth = self._worth_of_classes(data)
        for own, found in zip(groups, statistic.run(data), strict=True):
            by_level = found.of([level for group in own for level in group])[:, 0]
            totals = np.add.reduceat(by_level, ops.starts([*map(len, own)]))
            if worth is None:
                means.append(totals[:, 1] / totals[:, 0] * statistic.unit)
            else:
                means.append((totals * worth).sum(axis=1) / totals.sum(axis=1))
        return means

    def _worth_of_classes(self, data: Data) -> Floats | None:
        """1 for the event and 0 for the others. Classes that are numbers, such as ratings, count as those."""
        if data.is_regression:
            if self.event is not None:
                raise FitError("`event` names a class, and the target is a number. Remove `event`.")
            return None
        with suppress(ValueError):
            if self.event is None and np.isfinite(numbers := np.array(data.labels, dtype=np.float64)).all():
                return np.asarray(numbers)
        return np.eye(1, len(data.labels), event_class(data.labels, self.event)).ravel()

    def outputs(self, state: Ranks, inputs: Inputs) -> list[Output]:
        return [Output("replaced", index) for index in range(len(inputs))]

    def lower(self, state: Ranks, x: Node, inputs: Inputs) -> Node:
        def describe(at: int, unseen: list[str]) -> str:
            return f"{inputs.names[at]!r} has a value without a level, such as {unseen[0][:80]!r}."

        ranks = state.ranks or [np.arange(len(levels)) for levels in state.levels]
        fallbacks = np.full((len(ranks), 2), np.nan) if state.fallbacks is None else state.fallbacks
        missing, unseen = fallbacks.T.tolist()
        tables = [
            *map(ops.table_of, state.levels, [own.astype(np.float64).tolist() for own in ranks], missing)
        ]
        return ops.lookup(x, tables, unseen, inputs.names, describe)

    def check(self, state: Ranks, inputs: Inputs) -> None:
        require(all(len(set(levels)) == len(levels) for levels in state.levels), "no level is listed twice")
        for levels, ranks in zip(state.levels, state.ranks or (), strict=False):
            require(ranks.shape == (len(levels),), "each level has a position")
        if state.fallbacks is not None:
            usable = state.fallbacks.shape == (len(inputs), 2) and not np.isinf(state.fallbacks).any()
            require(usable, "each column has its fallbacks")
