from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.features import Inputs, Output
from ...program import Node, ops
from ...step import ColumnStep, NoState
from ...training.data import Data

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


class _Calendar:
    """The Gregorian calendar in whole numbers, which every back end gets exactly.

    Years start in March here, so that a leap day comes last. 400 of them have 146,097 days.
    """

    def __init__(self, days: Node) -> None:
        self.days = days
        self.weekday = _modulo(days + 3, 7)  # 1970 began on a Thursday
        era = ops.floor((days + 719_468) / 146_097)
        day = days + 719_468 - era * 146_097
        leap_days = ops.floor(day / 1460) - ops.floor(day / 36_524) + ops.floor(day / 146_096)
        year = ops.floor((day - leap_days) / 365)
        day = day - (year * 365 + ops.floor(year / 4) - ops.floor(year / 100))
        month = ops.floor((day * 5 + 2) / 153)
        after_december = ops.floor(month / 10)
        self.year, self.month = year + era * 400 + after_december, month + 3 - after_december * 12
        self.day = day - ops.floor((month * 153 + 2) / 5) + 1

    @property
    def day_of_year(self) -> Node:
        past = self.year - 1
        leap_days = ops.floor(past / 4) - ops.floor(past / 100) + ops.floor(past / 400)
        return self.days + 719_163 - (past * 365 + leap_days)


def _modulo(whole: Node, divisor: int) -> Node:
    return whole - ops.floor(whole / divisor) * divisor


# Each takes the date, and the seconds since its midnight.
_PARTS: dict[str, Callable[[_Calendar, Node], Node]] = {
    "year": lambda date, time: date.year,
    "quarter": lambda date, time: ops.floor((date.month + 2) / 3),
    "month": lambda date, time: date.month,
    # A week goes with its Thursday.
    "week": lambda date, time: ops.floor((_Calendar(date.days - date.weekday + 3).day_of_year + 6) / 7),
    "day": lambda date, time: date.day,
    "day_of_year": lambda date, time: date.day_of_year,
    "weekday": lambda date, time: date.weekday,
    "is_weekend": lambda date, time: ops.floor(date.weekday / 5),
    "hour": lambda date, time: ops.floor(time / 3600),
    "minute": lambda date, time: _modulo(ops.floor(time / 60), 60),
    "second": lambda date, time: _modulo(time, 60),
}


class DatetimeParts(ColumnStep):
    """The calendar parts of an instant, in UTC. Monday is weekday 0, and `week` is the ISO 8601 week.

    >>> steps = [{"kind": "datetime_parts", "parts": ["month", "weekday", "hour"]}]
    >>> featurizer = fit([{"at": "2025-03-05"}], steps=steps)
    >>> featurizer.feature_names, featurizer.transform([{"at": "2025-12-31T23:30:00-01:00"}]).tolist()
    (['at:month', 'at:weekday', 'at:hour'], [[1.0, 3.0, 0.0]])
    """

    kind: Literal["datetime_parts"] = "datetime_parts"
    parts: list[Part] = Field(
        default=["year", "month", "day", "weekday", "hour"], min_length=1, description="A feature for each."
    )

    example = {"kind": "datetime_parts", "columns": ["joined"], "parts": ["year", "month", "weekday", "hour"]}
    takes = frozenset({"datetime"})
    default_types = frozenset({"datetime"})

    @field_validator("parts")
    @classmethod
    def _distinct(cls, parts: list[Part]) -> list[Part]:
        if len(set(parts)) < len(parts):
            raise ValueError("list each part once")
        return parts

    def fit(self, data: Data) -> NoState:
        data.ranges()  # refuses a column with no values
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [
            Output("expanded", index, f":{part}", indicator=part == "is_weekend")
            for index in range(len(inputs))
            for part in self.parts
        ]

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        known = ops.where(abs(x) < _FARTHEST, x, np.nan)
        seconds = ops.floor(known)
        date = _Calendar(ops.floor(seconds / 86_400))
        time = seconds - date.days * 86_400
        return ops.interleave(
            [known if part == "epoch_seconds" else _PARTS[part](date, time) for part in self.parts]
        )
