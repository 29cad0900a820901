from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Floats, Ints
from ...core.features import Feature, Inputs, Output
from ...core.notices import Report
from ...step import ColumnStep, Kernel, NoState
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
    def __init__(self, seconds: Ints) -> None:
        self.days, self.time = np.divmod(seconds, 86400)

    @cached_property
    def months(self) -> Any:
        return _convert(self.days, "D", "M")

    @cached_property
    def weekday(self) -> Any:
        return (self.days + 3) % 7  # 1970 began on a Thursday


def _convert(counts: Any, unit: str, to: str) -> Any:
    """Days, months or years since 1970 in another of those units, rounded down."""
    return counts.astype(f"datetime64[{unit}]").astype(f"datetime64[{to}]").astype(np.int64)


def _day_of_year(days: Any) -> Any:
    return days - _convert(_convert(days, "D", "Y"), "Y", "D") + 1


_PARTS: dict[str, Callable[[_Calendar], Any]] = {
    "year": lambda at: at.months // 12 + 1970,
    "quarter": lambda at: at.months % 12 // 3 + 1,
    "month": lambda at: at.months % 12 + 1,
    "week": lambda at: (_day_of_year(at.days - at.weekday + 3) + 6) // 7,  # a week goes with its Thursday
    "day": lambda at: at.days - _convert(at.months, "M", "D") + 1,
    "day_of_year": lambda at: _day_of_year(at.days),
    "weekday": lambda at: at.weekday,
    "is_weekend": lambda at: at.weekday >= 5,
    "hour": lambda at: at.time // 3600,
    "minute": lambda at: at.time // 60 % 60,
    "second": lambda at: at.time % 60,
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

    @field_validator("parts")
    @classmethod
    def _distinct(cls, parts: list[Part]) -> list[Part]:
        if len(set(parts)) < len(parts):
            raise ValueError("list each part once")
        return parts

    def takes_by_default(self, feature: Feature) -> bool:
        return feature.type == "datetime"

    def fit(self, data: Data) -> NoState:
        data.ranges()  # refuses a column with no values
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [
            Output("expanded", index, f":{part}", indicator=part == "is_weekend")
            for index in range(len(inputs))
            for part in self.parts
        ]

    def compile(self, state: NoState, inputs: Inputs) -> Kernel:
        def split(block: Floats, report: Report) -> Floats:
            known = np.abs(block) < _FARTHEST
            calendar = _Calendar(np.floor(np.where(known, block, 0)).astype(np.int64))
            parts = np.empty((len(block), len(self.parts), block.shape[1]))
            for index, part in enumerate(self.parts):
                values = block if part == "epoch_seconds" else _PARTS[part](calendar)
                parts[:, index] = np.where(known, values, np.nan)
            return parts.reshape(len(block) * len(self.parts), block.shape[1])

        return split
