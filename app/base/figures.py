"""How values are written for people, on the pages and by the commands. All of it is plain text."""

from collections.abc import Iterable, Mapping
from typing import Any

from featurizers.formats.cells.dates import date_label

_LISTED = 8
_LONGEST = 120


def figure(value: Any, digits: int = 4, most: int = _LISTED) -> str:
    """A value in brief.

    >>> figure(1234567), figure(1234.567), figure(0.000123456), figure([1.5, None, True], most=2)
    ('1,234,567', '1,235', '0.0001235', '1.5, none and 1 more')
    >>> figure([2000.5, 2001.5, 2002.5])
    '2000.5, 2001.5, 2002.5'
    """
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
    if isinstance(value, dict):
        value = [f"{key}: {figure(each, digits, most)}" for key, each in value.items()]
    if isinstance(value, list | tuple):
        digits = digits_apart(value[:most], digits)
        shown = [figure(each, digits, most) for each in value[:most]]
        parts = (
            f"[{text}]" if isinstance(each, list | dict) else text
            for text, each in zip(shown, value, strict=False)
        )
        more = f" and {len(value) - most:,} more" if len(value) > most else ""
        return (", ".join(parts) or "none") + more
    text = str(value)
    half = _LONGEST // 2  # long names often differ only at their end
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"


def digits_apart(values: Iterable[Any], fewest: int = 4) -> int:
    """The number of digits with which no two different numbers among these read alike."""
    numbers = {each for each in values if isinstance(each, float) and each == each}
    enough = (n for n in range(fewest, 17) if len({figure(each, n) for each in numbers}) == len(numbers))
    return next(enough, 17)


def figures_apart(change: Mapping[str, Any]) -> tuple[str, str]:
    """The two sides of a change in a diff, with enough digits and entries to show that they differ.

    >>> figures_apart({"before": [1.0, 2.00001], "after": [1.0, 2.00002]})
    ('1, 2.00001', '1, 2.00002')
    """
    if "before" not in change:
        return _by_size(change, "values_before", "removed"), _by_size(change, "values_after", "added")
    for digits, most in ((4, 12), (7, 12), (7, 200), (17, 200)):
        written = figure(change["before"], digits, most), figure(change["after"], digits, most)
        if written[0] != written[1]:
            break
    return written


def _by_size(change: Mapping[str, Any], size: str, verb: str) -> str:
    return counted(change[size], "value") + (f"; {verb}: {figure(change[verb])}" if change.get(verb) else "")


def percent(share: float | None) -> str:
    """Never 0% for something that happened.

    >>> percent(0.256), percent(0.0001), percent(0), percent(None)
    ('25.6%', '<0.1%', '0%', '')
    """
    if share is None:
        return ""
    return "<0.1%" if 0 < share < 0.0005 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def span(kind: str, low: float | None, high: float | None) -> str:
    """The range of a column of this type.

    >>> span("number", 0.5, 12.0), span("datetime", 0.0, 90_000.0)
    ('0.5 to 12', '1970-01-01 to 1970-01-02')
    """
    if low is None or high is None:
        return ""
    if kind == "datetime":
        return f"{date_label(low)[:10]} to {date_label(high)[:10]}"
    return " to ".join(figure(each, digits_apart([low, high])) for each in (low, high))


def moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
