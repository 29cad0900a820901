"""What the kinds that place their cuts by the classes share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import FitError, require
from ...numerics.edges import Closed
from ...statistics.moments import Ranges
from ...training.data import Data
from .._levels import EVENT, Level, event_class
from ._binning import Binning, Bins
from ._evidence import against_the_rest, evidence
from ._runs import SortedColumn


def labelled_columns(data: Data) -> Iterator[SortedColumn]:
    for each in data.column_samples():
        data.report_progress(0.0)
        yield SortedColumn.of(each.values, each.classes, len(data.labels))


class SupervisedBinning(Binning):
    encode: Literal["ordinal", "one_hot", "midpoint", "mean", "woe"] = Field(  # type: ignore[assignment]
        default="ordinal",
        description="The bin's number from 0, an indicator a bin, its middle, its mean, or its weight of evidence.",
    )
    closed: Closed = Field(default="right", description="The side on which a bin includes its edge.")
    drop_uncut: bool = Field(default=False, description="Drop the columns in which no cut is found.")
    event: Level | None = Field(default=None, description=EVENT)

    later_parameters = frozenset({"event"})

    @model_validator(mode="after")
    def _event_is_used(self) -> Self:
        if self.event is not None and not self.weighs_evidence:
            raise ValueError("`event` is for the `encode` woe. Set that, or remove `event`.")
        return self

    @property
    def weighs_evidence(self) -> bool:
        return self.encode == "woe"

    @property
    def needs(self) -> Literal["classes"]:
        return "classes"

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        """One column's cuts, in any order."""
        raise NotImplementedError

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [np.sort(self.find_cuts(column, data)) for column in labelled_columns(data)]

    def is_dropped(self, edges: Floats) -> bool:
        return self.drop_uncut and not len(edges)

    def fit(self, data: Data) -> Bins:
        if not self.weighs_evidence:
            return super().fit(data)
        event, rows = event_class(data.labels, self.event), data.select([0]).class_sums().rows
        totals = against_the_rest(rows[None, :], event)[:, 0]
        if not totals.all():
            raise FitError(
                f"Of this step's rows, {'all' if totals[1] else 'none'} have the class {data.labels[event]!r}. It "
                "needs rows with and without it, so loosen the step that drops them."
            )
        state = super().fit(data)
        with_gaps = (np.vstack([counts, rows - counts.sum(axis=0)]) for counts in state.counts)
        weights, parts = zip(
            *(evidence(against_the_rest(each, event), totals) for each in with_gaps), strict=True
        )
        return replace(state, woe=list(weights), information_value=np.array([each.sum() for each in parts]))

    def explain(self, state: Bins, inputs: Inputs) -> dict[str, Any]:
        explained = super().explain(state, inputs)
        if state.woe is None or state.information_value is None:
            return explained
        event = event_class(state.labels[0], self.event)
        for name, counts, weights, value in zip(
            inputs.names, state.counts, state.woe, state.information_value, strict=True
        ):
            rates = counts[:, event] / np.maximum(counts.sum(axis=1), 1)
            explained["columns"][name].update(
                information_value=value, event_rates=rates, woe=weights[:-1], missing_woe=weights[-1]
            )
        return explained | {"event": state.labels[0][event]}

    def check(self, state: Bins, inputs: Inputs) -> None:
        super().check(state, inputs)
        require(bool(state.woe) == self.weighs_evidence, "weights of evidence are stored where they are used")
        for cuts, weights in zip(state.edges, state.woe or (), strict=False):
            require(weights.shape == (len(cuts) + 2,) and np.isfinite(weights).all(), "each bin has a weight")
