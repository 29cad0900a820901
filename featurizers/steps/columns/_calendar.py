"""Dates and local times as formulas of whole numbers, which every back end gets exactly."""

import re
from bisect import bisect_left
from datetime import date, datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from ...core.blocks import Floats
from ...errors import FitError, nearest_hint
from ...program import Node, ops

DAY = 86_400
_FIXED_OFFSET = re.compile(r"([+-])([01]\d|2[0-3]):([0-5]\d)", re.ASCII)


def _day_of(year: int, month: int) -> int:
    return (date(year, month, 1) - date(1970, 1, 1)).days


# The database's first change of offset is in 1844, and from 2088 on each zone follows one yearly rule.
_FIRST_DAY, _HORIZON = _day_of(1840, 1), _day_of(2100, 3)
# For each remainder by 7, a 1 March under that rule. Years that start on one weekday change clocks alike.
_LIKE_YEARS = dict(sorted((_day_of(year, 3) % 7, _day_of(year, 3)) for year in range(2088, 2099)))


class Calendar:
    """The Gregorian calendar.

    Years start in March here, so that a leap day comes last. 400 of them have 146,097 days.
    """

    def __init__(self, days: Node) -> None:
        self.days = days
        self.weekday = modulo(days + 3, 7)  # 1970 began on a Thursday
        era = ops.floor((days + 719_468) / 146_097)
        day = days + 719_468 - era * 146_097
        leap_days = ops.floor(day / 1460) - ops.floor(day / 36_524) + ops.floor(day / 146_096)
        year = ops.floor((day - leap_days) / 365)
        self.since_march = day = day - (year * 365 + ops.floor(year / 4) - ops.floor(year / 100))
        month = ops.floor((day * 5 + 2) / 153)
        after_december = ops.floor(month / 10)
        self.year, self.month = year + era * 400 + after_december, month + 3 - after_december * 12
        self.day = day - ops.floor((month * 153 + 2) / 5) + 1

    @property
    def day_of_year(self) -> Node:
        past = self.year - 1
        leap_days = ops.floor(past / 4) - ops.floor(past / 100) + ops.floor(past / 400)
        return self.days + 719_163 - (past * 365 + leap_days)


def modulo(whole: Node, divisor: int) -> Node:
    return whole - ops.floor(whole / divisor) * divisor


def offsets_of(zone: str) -> tuple[Floats, Floats]:
    """The instants at which a zone's offset from UTC changes, and its offsets before, between and after them."""
    if fixed := _FIXED_OFFSET.fullmatch(zone):
        return np.empty(0), np.array(
            [int(fixed[1] + "60") * (int(fixed[2]) * 60 + int(fixed[3]))], np.float64
        )
    if zone not in _zone_names():
        cities = {name.rpartition("/")[2]: name for name in sorted(_zone_names())}
        hint = nearest_hint(cities.get(zone.replace(" ", "_").title(), zone), sorted(_zone_names()))
        raise FitError(
            f"There is no time zone {zone!r}.{hint} `timezone` is a name such as America/New_York, or a fixed "
            "offset such as +05:30."
        )
    changes, offsets = _scanned(ZoneInfo(zone))
    return np.array(changes, np.float64), np.array(offsets, np.float64)


@cache
def _zone_names() -> set[str]:
    return available_timezones() - {"localtime"}  # which is another zone on each machine


@lru_cache(maxsize=16)
def _scanned(zone: ZoneInfo) -> tuple[list[int], list[float]]:
    """zoneinfo does not list its changes, so each day is tried. No two of them are within a day."""

    def offset(instant: int) -> float:
        found = datetime.fromtimestamp(instant, zone).utcoffset()
        return found.total_seconds() if found else 0.0

    changes, offsets = [], [offset(_FIRST_DAY * DAY)]
    for end in range(_FIRST_DAY * DAY, _HORIZON * DAY, DAY):
        if offset(end) != offsets[-1]:
            day = range(end - DAY, end + 1)
            changes.append(day[bisect_left(day, True, key=lambda instant: offset(instant) != offsets[-1])])
            offsets.append(offset(end))
    return changes, offsets


def local_seconds(seconds: Node, changes: Floats, offsets: Floats) -> Node:
    """Whole seconds since 1970 as the zone's clocks show them."""
    if not len(changes):
        return seconds + offsets
    asked = seconds
    if changes[-1] > (_HORIZON - 366) * DAY:  # the clocks go on changing, as they do in a like year
        days = ops.floor(seconds / DAY)
        march = days - Calendar(days).since_march
        like = _step_function(modulo(march, 7), np.arange(1.0, 7), np.array([*_LIKE_YEARS.values()], float))
        asked = ops.where(days >= _HORIZON, seconds + (like - march) * DAY, seconds)
    return seconds + _step_function(asked, changes, offsets)


def _step_function(x: Node, edges: Floats, values: Floats) -> Node:
    sizes = np.full(x.width, len(values))
    places = ops.bucketize(x, [edges] * x.width, "left") + ops.starts(sizes)
    return ops.table(places, np.tile(values, x.width), sizes)
