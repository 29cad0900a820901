"""The time zone that a column of times was written in. Its values are instants, and do not depend on this."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from ..cells.dates import parse_date, seconds_of
from ..cells.raw import Column, Typed, is_text

_SAMPLED_CELLS = 200
_OFFSET = re.compile(r":\d\d[\d.,]* ?(?:[ap]m ?)?(?:(?:z|utc|gmt)?([+-])(\d\d):?(\d\d)?|z)$", re.IGNORECASE)
_UTC = ("UTC", "Etc/UTC", "GMT", "+00:00")
# Many zones share each set of offsets. These are tried first.
_WELL_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Sao_Paulo"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


class ZoneEvidence:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._offsets: list[tuple[float, int]] = []  # instants, each with its minutes east of UTC

    def add(self, column: Column) -> None:
        if isinstance(column, Typed):
            self._names.update(filter(None, [column.zone]))
            return
        cells: Any = (
            column.strings.drop_null() if is_text(column) else [each for each in column if each is not None]
        )
        rows = np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLED_CELLS)).astype(int)
        for cell in cells.take(rows).to_pylist() if is_text(column) else map(cells.__getitem__, rows):
            self._add_cell(cell)

    def _add_cell(self, cell: Any) -> None:
        if isinstance(cell, datetime) and cell.tzinfo and (offset := cell.utcoffset()) is not None:
            self._offsets.append((seconds_of(cell), round(offset.total_seconds() / 60)))
            self._names.update(filter(None, [getattr(cell.tzinfo, key, None) for key in ("key", "zone")]))
        elif isinstance(cell, str) and (found := _OFFSET.search(text := cell.strip()[:100])):
            minutes = (-1 if found[1] == "-" else 1) * (60 * int(found[2] or 0) + int(found[3] or 0))
            # With the day in doubt, the offset could be set against the wrong season.
            if (parsed := parse_date(text)) and len(instants := set(parsed.readings.values())) == 1:
                self._offsets.append((instants.pop(), minutes))

    def zone(self) -> tuple[str | None, bool]:
        """A zone's name or a fixed offset, or None for UTC; and whether it gives every offset seen."""
        counts, fits = Counter(minutes for _, minutes in self._offsets), True
        name = min(self._names) if len(self._names) == 1 else None
        if name is None and len(counts) > 1:
            name = next(
                filter(self._fits, chain(_WELL_KNOWN, sorted(available_timezones() - {"localtime"}))), None
            )
            fits = name is not None
        if name is None and counts:
            minutes = counts.most_common(1)[0][0]
            name = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        return None if name in _UTC else name, fits

    def _fits(self, name: str) -> bool:
        with suppress(LookupError, ValueError, OverflowError):  # no such zone here, or the year 1 or 9999
            zone = ZoneInfo(name)
            offsets = (
                (datetime.fromtimestamp(at, zone).utcoffset(), minutes) for at, minutes in self._offsets
            )
            return all(
                offset is not None and offset.total_seconds() == 60 * minutes for offset, minutes in offsets
            )
        return False
