"""Which parts of a date are worth having."""

from collections.abc import Sequence

import numpy as np

from ...core.blocks import Floats
from ...core.features import group_positions
from ...steps.columns._calendar import DAY, offsets_of
from .columns import Column
from .recipe import Recipe

TREND = "epoch_seconds"
PERIODS = {"hour": 24, "weekday": 7, "day": 31, "day_of_year": 366}
_FEWEST_DAYS = {"hour": 0, "weekday": 6, "day": 60, "day_of_year": 180}  # that the dates must span
_WORDS = {"hour": "hour", "weekday": "weekday", "day": "day of the month", "day_of_year": "day of the year"}


def cycles_of(column: Column) -> dict[str, Floats]:
    """The cycles that the dates go through, each with its value in the sampled rows."""
    seconds = column.values
    if column.timezone is not None:
        changes, offsets = offsets_of(column.timezone)
        seconds = seconds + offsets[np.searchsorted(changes, seconds, side="right")]
    days = np.floor(seconds / DAY)
    dates = days.astype("datetime64[D]")
    values = {"hour": np.floor(seconds % DAY / 3600), "weekday": (days + 3) % 7}
    for part, unit in [("day", "M"), ("day_of_year", "Y")]:
        values[part] = (dates - dates.astype(f"datetime64[{unit}]")) / np.timedelta64(1, "D") + 1
    span = np.ptp(column.numbers) / DAY
    return {
        part: each
        for part, each in values.items()
        if span >= _FEWEST_DAYS[part] and np.nanmin(each) < np.nanmax(each)
    }


def add_parts(recipe: Recipe, dates: Sequence[Column], cycles: Sequence[Sequence[str]]) -> None:
    """Split each date into its place in time and its `cycles`."""
    settings = [(column.timezone, *own) for column, own in zip(dates, cycles, strict=True)]
    for group in group_positions(settings):
        (timezone, *parts), names = settings[group[0]], [dates[at].name for at in group]
        recipe.add("datetime_parts", names, parts=[TREND, *parts], timezone=timezone)
        listed = "".join(f", {_WORDS[str(part)]}" for part in parts)
        zone = f", by the clocks of {timezone}" if timezone else ""
        recipe.say(names, f"A date: its place in time{' and'.join(listed.rsplit(',', 1))}{zone}.")
