"""The report on a version's served rows, over a span of time and window by window."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection

from featurizers.compare.counts import Counts
from featurizers.compare.drift import ENOUGH_ROWS, FALSE_ALARM_RATE, judge_counts
from featurizers.core.notices import notice
from featurizers.versions.version import Version

from ...base.logs import timestamp
from ...base.problems import Problem
from ...db.traffic import DAY, HOUR, MINUTE, MINUTES_KEPT_SECONDS, read_windows
from .sampling import WATCHED_INPUTS, baseline_of

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])")
_WINDOWS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY)
_MOST_WINDOWS = 31

Series = list[tuple[int, Counts]]  # each window's start, and its counts


class Span(NamedTuple):
    start: int
    stored_seconds: int  # the length of the stored windows that cover it
    window_seconds: int  # and of those of the series

    @classmethod
    def of(cls, since: str, now: float, keep_days: float) -> "Span":
        seconds = min(_seconds_back(since.strip(), now), keep_days * DAY)
        stored = MINUTE if seconds <= MINUTES_KEPT_SECONDS else HOUR
        suited = (each for each in _WINDOWS if each >= stored and seconds / each <= _MOST_WINDOWS)
        return cls(int(now - seconds) // stored * stored, stored, next(suited, _WINDOWS[-1]))


def _seconds_back(since: str, now: float) -> float:
    if found := _DURATION.fullmatch(since):
        seconds = float(found[1]) * _UNITS[found[2]]
    else:
        try:
            # A `+` that was typed into a URL arrives as a space.
            time = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", since))
            seconds = now - time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except ValueError:
            seconds = 0
    if seconds <= 0:
        advice = "a length of time, such as 15m, 1h or 7d, or a past time, such as 2025-03-01T12:00:00Z"
        raise Problem("invalid_request", f"`since` must be {advice}.")
    return seconds


def added_up(parts: Iterable[Counts]) -> Counts | None:
    total = None
    for counts in parts:
        total = total.merged(counts) if total else counts
    return total


def read_series(connection: Connection, version_id: str, span: Span) -> Series:
    stored, length = (
        read_windows(connection, version_id, span.stored_seconds, span.start),
        span.window_seconds,
    )
    return [
        (max(start, span.start), total)
        for start, group in groupby(stored, lambda window: window[0] // length * length)
        if (total := added_up(counts for _, counts in group))
    ]


def report_on(
    version: Version, span: Span, series: Series, ignored: set[str], histograms: int, watching: bool
) -> dict[str, Any]:
    baseline, total = baseline_of(version), added_up(counts for _, counts in series)
    report = judge_counts(baseline, total, ignored, histograms)
    counted = total.counted_rows if total else 0

    def window(start: int, counts: Counts) -> dict[str, Any]:
        # The windows share the false alarms of one report, or a long series would always show some.
        found = judge_counts(baseline, counts, ignored, false_alarm_rate=FALSE_ALARM_RATE / len(series))
        return {"start": timestamp(start)} | {key: found[key] for key in ("rows", "too_few_rows", "drifted")}

    rows, inputs = report["rows"], len(version.inputs)
    warnings = [
        ("not_watching", not watching, "This replica counts no served rows: `no_watch_traffic` is set."),
        ("too_few_rows", rows and report["too_few_rows"], f"Too few rows to tell: it takes {ENOUGH_ROWS}."),
        ("sampled", counted < rows, f"The figures are from a sample of {counted:,} of the {rows:,} rows."),
        (
            "unwatched_columns",
            inputs > WATCHED_INPUTS,
            f"Only the first {WATCHED_INPUTS:,} of the {inputs:,} inputs are watched.",
        ),
    ]
    return report | {
        "training_rows": version.rows,
        "warnings": [notice(code, detail) for code, applies, detail in warnings if applies],
        "watching": watching,
        "sampled": counted < rows,
        "counted_rows": counted,
        "since": timestamp(span.start),
        "window_seconds": span.window_seconds,
        "series": [window(*each) for each in series],
    }
