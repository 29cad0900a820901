"""Lengths of time as ISO 8601, pandas and Python write them, read as seconds."""

import re
from datetime import timedelta

import msgspec

from .dates import LONGEST, seconds_of_ticks

SECONDS = "s"  # the `unit` of a column of durations

_ISO = re.compile(
    r"(?P<minus>-)?P(?=-?\d|T)(?:0Y)?(?:0M)?(?:(?P<weeks>\d{1,6})W)?(?:(?P<days>-?\d{1,7}(?:\.\d+)?)D)?"
    r"(?P<time>T[0-9.HMS]+)?",
    re.ASCII,
)
_WRITTEN = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?(?:,? \+?(?=\d)|$)|(?P<minus>-))?"
    r"(?:(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d)(?:\.(?P<fraction>\d{1,9}))?)?",
    re.ASCII,
)


def parse_duration(text: str) -> float | None:
    """The seconds of a trimmed cell, or None. Months and years have no fixed length, and are not taken.

    >>> [parse_duration(text) for text in ("PT1M30S", "-1 days +23:00:00", "02:00:00", "P1M")]
    [90.0, -3600.0, 7200.0, None]
    """
    if len(text) > LONGEST:
        return None
    if (iso := _ISO.fullmatch(text)) and (iso["weeks"] or iso["days"] or iso["time"]):
        try:  # msgspec knows neither weeks nor the days below zero that pandas writes
            duration = msgspec.convert(f"P{iso['time'] or '0D'}", timedelta)
            duration += timedelta(weeks=int(iso["weeks"] or 0), days=float(iso["days"] or 0))
            return seconds_in(-duration if iso["minus"] else duration)
        except (msgspec.ValidationError, OverflowError):
            return None
    found = _WRITTEN.fullmatch(text)
    if not (found and (found["days"] or found["hours"])):
        return None
    days, hours, minutes, seconds = (
        int(found[part] or 0) for part in ("days", "hours", "minutes", "seconds")
    )
    whole = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    nanoseconds = whole * 10**9 + int((found["fraction"] or "").ljust(9, "0"))
    return float(seconds_of_ticks(-nanoseconds if found["minus"] else nanoseconds, 10**9))


def seconds_in(duration: timedelta) -> float:
    """With the bits that an Arrow duration gives."""
    return float(seconds_of_ticks(duration // timedelta(microseconds=1), 10**6))


def is_surely_duration(text: str) -> bool:
    """Of a cell that parses. Alone, `02:00:00` may be a time of day, and `7 days` or `P1D` a category."""
    return "T" in text or (":" in text and "day" in text)
