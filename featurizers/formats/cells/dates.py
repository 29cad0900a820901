"""Dates as people write them, read as seconds since 1970 in UTC. A time without a zone is UTC."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

EPOCH = datetime(1970, 1, 1)
LONGEST = 64

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<side>[+-])(?P<zone_hours>[01]\d|2[0-3])(?::?(?P<zone_minutes>[0-5]\d))?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<separator>[-/.])(?P<month>\d{1,2})(?P=separator)(?P<day>\d{1,2})",
        rf"(?P<first>\d{{1,2}})(?P<separator>[-/.]) ?(?P<middle>\d{{1,2}})(?P=separator) ?{_YEAR}",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
    )
]
# A month or a quarter stands for its first day. Other years than these would more often be codes.
_RECENT_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PERIODS = [
    re.compile(form, re.ASCII)
    for form in (
        rf"{_RECENT_YEAR}[-/m](?P<month>\d\d)",
        rf"(?P<month>\d\d)/{_RECENT_YEAR}",
        rf"{_MONTH}[- ]{_RECENT_YEAR}",
        rf"{_RECENT_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[- ]{_RECENT_YEAR}",
    )
]
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d[T ]\d|\d{8}T\d{4}", re.ASCII)


class Date(NamedTuple):
    """`readings` has the instant for each order that fits, or under "" if the order is not in question."""

    readings: dict[str, float]
    separator: str = ""


def parse_date(text: str, year_first: bool = False) -> Date | None:
    """Every reading of a trimmed cell, or None if it is not a date.

    >>> parse_date("2 Jan 1970"), parse_date("01/02/1970").readings
    (Date(readings={'': 86400.0}, separator=''), {'dmy': 2678400.0, 'mdy': 86400.0})
    """
    if not 6 <= len(text) <= LONGEST:
        return None
    lowered = " ".join(text.lower().split())
    for form in _FORMS:
        if found := form.fullmatch(lowered):
            parts = found.groupdict()
            readings = {
                order: instant
                for order, day in _calendar_days(parts, year_first).items()
                if (instant := _instant(*day, parts)) is not None
            }
            return Date(readings, parts["separator"] if "first" in parts else "") if readings else None
    for form in _PERIODS:
        if found := form.fullmatch(lowered):
            parts = found.groupdict()
            month = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else _month(parts["month"])
            return Date({"": seconds_of(date(int(parts["year"]), month, 1))}) if 1 <= month <= 12 else None
    try:
        return Date({"": seconds_of(datetime.fromisoformat(text))}) if _ISO_START.match(text) else None
    except ValueError:
        return None


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.get(text, 0)


def _calendar_days(parts: dict[str, Any], year_first: bool) -> dict[str, tuple[str, int, int]]:
    year = parts["year"]
    if "first" not in parts:
        return {"": (year, _month(parts["month"]), int(parts["day"]))}
    first, middle = parts["first"], parts["middle"]
    if parts["separator"] == "." and len(year) == 2 and len(first + middle) < 4:
        return {}  # 1.2.10 is a version number
    days = {"dmy": (year, int(middle), int(first)), "mdy": (year, int(first), int(middle))}
    if len(year) == len(first) == 2 and (year_first or parts["separator"] == "-"):
        days["ymd"] = (first, int(middle), int(year))
    return days


def _instant(year: str, month: int, day: int, parts: dict[str, Any]) -> float | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    minute, second = int(parts["minute"] or 0), int(parts["second"] or 0)
    try:
        since = datetime(century + int(year), month, day, hour, minute, second) - EPOCH
    except ValueError:
        return None
    zone = int(parts["zone_hours"] or 0) * 3600 + int(parts["zone_minutes"] or 0) * 60
    whole = since.days * 86400 + since.seconds + (zone if parts["side"] == "-" else -zone)
    return whole + int((parts["fraction"] or "")[:9].ljust(9, "0")) / 1e9


def seconds_of(moment: date) -> float:
    """Whole seconds plus nanoseconds / 1e9: every format uses this sum, so that the bits agree."""
    if not isinstance(moment, datetime):
        return (moment.toordinal() - EPOCH.toordinal()) * 86400.0
    since = moment - (EPOCH if moment.utcoffset() is None else EPOCH.replace(tzinfo=UTC))
    nanoseconds: int = since.microseconds * 1000 + getattr(moment, "nanosecond", 0)  # pandas has these
    return since.days * 86400 + since.seconds + nanoseconds / 1e9


def seconds_of_ticks(ticks: Any, per_second: int) -> Any:
    """The same sum for an array of integer timestamps."""
    whole, rest = divmod(ticks, per_second)
    return whole + rest * (10**9 // per_second) / 1e9


def date_label(seconds: float) -> str:
    """An instant in ISO 8601, without the time at midnight.

    >>> date_label(86400.0), date_label(90.5)
    ('1970-01-02', '1970-01-01T00:01:30.500000')
    """
    try:
        return (EPOCH + timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")
    except OverflowError:
        return repr(seconds)
