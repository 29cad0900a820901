"""Served rows along a time axis."""

from collections.abc import Mapping
from datetime import datetime
from time import time
from typing import Any

from ...base.figures import counted, figure, moment

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


def traffic_view(report: Mapping[str, Any]) -> dict[str, Any]:
    length = report["window_seconds"]
    unit = next(unit for unit, seconds in _UNITS.items() if length % seconds == 0)

    def window_start(timestamp: str) -> float:
        return float(datetime.fromisoformat(timestamp).timestamp() // length * length)

    windows = [
        {"start": window_start(each["start"]), "rows": each["rows"], **_verdict(each)}
        for each in report["series"]
    ]
    # The axis covers the whole span, so that a silence shows.
    span = [window_start(report["since"]), (time() // length + 1) * length]
    return {
        "timeline": {"kind": "timeline", "windows": windows, "seconds": length, "span": span},
        "window": counted(length // _UNITS[unit], unit).removeprefix("1 "),
        "drifted_windows": [each for each in reversed(report["series"]) if each["drifted"]],
    }


def _verdict(window: Mapping[str, Any]) -> dict[str, str]:
    verdict = "drifted" if window["drifted"] else "too few to tell" if window["too_few_rows"] else "stable"
    names = f": {figure(window['drifted'], most=3)}" if window["drifted"] else ""
    caption = f"From {moment(window['start'])}, {counted(window['rows'], 'row')}, {verdict}{names}"
    return {"verdict": verdict, "caption": caption}
