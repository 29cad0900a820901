from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Floats, Ints
from ...core.features import Inputs, Output
from ...errors import require
from ...formats.cells.dates import date_label
from ...program import Node, ops
from ...statistics import Batch
from ...step import ColumnStep, by_column
from ...training.data import Data
from ._calendar import DAY, Calendar, local_seconds, modulo, offsets_of

Part = Literal[
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "day_of_year",
    "weekday",
    "is_weekend",
    "hour",
    "minute",
    "second",
    "epoch_seconds",
]
_FARTHEST = 2.0**53  # seconds; beyond it, float64 cannot tell one from the next


@dataclass(frozen=True)
class Zones:
    """Each column's copy of the zone, in seconds. Without a `timezone` there is none."""

    changes: list[Floats] | None = None  # the instants at which the offset changes
    offsets: list[Floats] | None = None


# Each takes the date, and the seconds since its midnight.
_PARTS: dict[str, Callable[[Calendar, Node], Node]] = {
    "year": lambda date, time: date.year,
    "quarter": lambda date, time: ops.floor((date.month + 2) / 3),
    "month": lambda date, time: date.month,
    # A week goes with its Thursday.
    "week": lambda date, time: ops.floor((Calendar(date.days - date.weekday + 3).day_of_year + 6) / 7),
    "day": lambda date, time: date.day,
    "day_of_year": lambda date, time: date.day_of_year,
    "weekday": lambda date, time: date.weekday,
    "is_weekend": lambda date, time: ops.floor(date.weekday / 5),
    "hour": lambda date, time: ops.floor(time / 3600),
    "minute": lambda date, time: modulo(ops.floor(time / 60), 60),
    "second": lambda date, time: modulo(time, 60),
}


class DatetimeParts(ColumnStep):
    """The calendar parts of an instant, in UTC or a `timezone`. Monday is weekday 0, and `week` is the ISO week.

    A time without an offset is read as UTC, and a date as its midnight in UTC. So if your times are local already
    and carry no offset, leave `timezone` out: the parts are then the ones written. The zone's changes of offset are
    stored in the version, so a later zone database changes no answer. To follow a new law, fit again.
    `epoch_seconds` is the same in every zone.

    >>> steps = [{"kind": "datetime_parts", "parts": ["month", "weekday", "hour"]}]
    >>> featurizer = fit([{"at": "2025-03-05"}], steps=steps)
    >>> featurizer.feature_names, featurizer.transform([{"at": "2025-12-31T23:30:00-01:00"}]).tolist()
    (['at:month', 'at:weekday', 'at:hour'], [[1.0, 3.0, 0.0]])
    """

    kind: Literal["datetime_parts"] = "datetime_parts"
    parts: list[Part] = Field(
        default=["year", "month", "day", "weekday", "hour"], min_length=1, description="A feature for each."
    )
    timezone: str | None = Field(
        default=None,
        max_length=64,
        description="Whose clocks to read: a name such as `America/New_York`, or a fixed offset such as `+05:30`.",
    )

    example = {"kind": "datetime_parts", "columns": ["joined"], "parts": ["year", "month", "weekday", "hour"]}
    later_parameters = frozenset({"timezone"})
    takes = frozenset({"datetime"})
    default_types = frozenset({"datetime"})

    @field_validator("parts")
    @classmethod
    def _distinct(cls, parts: list[Part]) -> list[Part]:
        if len(set(parts)) < len(parts):
            raise ValueError("list each part once")
        return parts

    def fit(self, data: Data) -> Zones:
        data.ranges()  # refuses a column with no values
        if self.timezone is None:
            return Zones()
        changes, offsets = offsets_of(self.timezone)
        for name, timed in zip(data.names, data.compute(_TimesOfDayOf()), strict=True):
            if not timed and offsets.any():
                detail = (
                    f"{name!r} has dates without times. Each is read as midnight in UTC, which `timezone` moves, "
                    "perhaps to the day before. Give the column a step without `timezone`."
                )
                data.warn("dates_in_timezone", detail, name)
        return Zones([changes] * len(data.names), [offsets] * len(data.names))

    def outputs(self, state: Zones, inputs: Inputs) -> list[Output]:
        return [
            Output("expanded", index, f":{part}", indicator=part == "is_weekend")
            for index in range(len(inputs))
            for part in self.parts
        ]

    def lower(self, state: Zones, x: Node, inputs: Inputs) -> Node:
        known = ops.where(abs(x) < _FARTHEST, x, np.nan)
        seconds = ops.floor(known)
        if state.changes and state.offsets:
            seconds = local_seconds(seconds, state.changes[0], state.offsets[0])
        date = Calendar(ops.floor(seconds / DAY))
        time = seconds - date.days * DAY
        return ops.interleave(
            [known if part == "epoch_seconds" else _PARTS[part](date, time) for part in self.parts]
        )

    def explain(self, state: Zones, inputs: Inputs) -> dict[str, Any]:
        if not (state.changes and state.offsets):
            return {"columns": by_column(inputs)}
        hours = [each / 3600 for each in state.offsets]
        changes = [[*map(date_label, each.tolist())] for each in state.changes]
        return {"columns": by_column(inputs, clock_changes=changes, hours_from_utc=hours)}

    def check(self, state: Zones, inputs: Inputs) -> None:
        require(bool(state.changes) == bool(state.offsets) == (self.timezone is not None), "a zone is stored")
        for changes, offsets in zip(state.changes or (), state.offsets or (), strict=True):
            require(changes.ndim == 1 and (np.diff(changes) > 0).all(), "a zone's changes are in order")
            require(offsets.shape == (len(changes) + 1,) and (abs(offsets) < DAY).all(), "each has an offset")


class _TimesOfDayOf:
    """How many instants of each column are not at midnight in UTC."""

    def summarize(self, batch: Batch) -> Ints:
        return np.asarray((batch.values % DAY > 0).sum(axis=1))

    def merge(self, earlier: Ints, later: Ints) -> Ints:
        return earlier + later
