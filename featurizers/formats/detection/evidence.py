"""What the cells of a column look like, gathered batch by batch over the whole file."""

import re
from collections import Counter
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.blocks import Floats, Vectors
from ...core.labels import number_label
from ..cells import dates, numbers
from ..cells.arrays import Text, matches
from ..cells.durations import SECONDS, is_surely_duration, parse_duration
from ..cells.raw import Column, Typed, is_sparse
from ..cells.values import BOOLEANS, MARKERS, clean, native, parse_vector
from .zones import ZoneEvidence

MOST_LEVELS = 10_000
MOST_WORDS = 11
FEW_LEVELS = 20
DURATION = f"unit {SECONDS}"
_FEW_VALUES = 64
_INTEGER = re.compile(r"[+-]?[0-9]+")
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# Matches every string that may be more than a word, so that only those need a closer look.
_CANDIDATE = (
    rf"^[^A-Za-z]|^$|^(?:{numbers.CURRENCY})|^P[-0-9T]|^[Qq][1-4]"
    r"|^(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-zA-Z.,]*[- ].*[0-9]"
    rf"|^(?i:inf|infinity|{'|'.join(re.escape(word) for word in [*BOOLEANS, *MARKERS] if word[:1].isalpha())})"
    r"[^A-Za-z0-9]*$"
)


class Evidence:
    """`counts` has the cells of each kind: number, boolean, datetime, vector, word and object.

    `first` has the first row with each trait:

    - `point`, `comma`: a number that fits only that decimal mark
    - `point?`, `comma?`: a number such as 1.234 or 1,234, which fits both
    - `code`: digits with a leading zero; `long`: an integer that float64 would round
    - `fraction`: a number that is not written as an integer
    - `bare`, `unit $`, `unit %`, ...: a number without or with a sign of its unit
    - `unit s`: a duration
    """

    def __init__(self, markers: tuple[str, ...] = (), year_first: bool = False) -> None:
        self.markers = frozenset(map(clean, markers))
        self.year_first = year_first
        self.rows = 0
        self.counts: Counter[str] = Counter()
        self.first: dict[str, int] = {}
        self.orders: Counter[str] = Counter()  # for each date order, the cells that fit it
        self.separators: set[str] = set()
        self.lengths: set[int] = set()
        self.sparse = False
        self.infinite = 0
        self.strange: str | None = None  # what the cells of the kind `object` are
        self.clocks = 0  # words such as 02:00:00, which may be durations
        self.words: set[str] = set()
        self.levels: dict[str, None] = {}
        self.spaces = self.characters = self.bytes = 0
        self.zones: ZoneEvidence | None = None

    def add(self, column: Column, rows: int) -> None:
        if isinstance(column, list) and set(map(type, column)) <= {str, type(None)}:
            try:
                column = Text(pa.array(column, pa.large_string()))
            except UnicodeEncodeError:
                column = [cell and clean(cell, escape=True) for cell in column]
        dates_before = self.counts["datetime"]
        if isinstance(column, Typed):
            self._add_typed(column)
        elif isinstance(column, Vectors):
            self.counts["vector"] += int(np.count_nonzero(column.lengths))
            self.lengths.update(np.unique(column.lengths).tolist())
        elif is_sparse(column):
            self.counts["vector"] += column.shape[0]
            self.lengths.add(column.shape[1])
            self.sparse = True
        elif isinstance(column, list):
            for row, cell in enumerate(column):
                self._add_cell(cell, 1, row)
        else:
            self._add_text(column)
        if self.counts["datetime"] > dates_before:
            self.zones = self.zones or ZoneEvidence()
            self.zones.add(column)
        self.rows += rows

    def _add_typed(self, column: Typed) -> None:
        filled = self._filled(column.values)
        self.counts[column.type] += filled
        if filled and column.type == "number":
            self._note("bare", 0)
            if column.is_duration:
                self._note(DURATION, 0)
            head = column.values[:1000]
            if head.item(0) % 1 > 0 or (np.floor(head) < head).any():  # one look settles most columns
                self._note("fraction", 0)

    def _add_text(self, column: Text) -> None:
        if column.with_point is not None:
            self._add_plain_numbers(column, column.with_point, ".", "point")
        elif column.with_comma is not None:
            self._add_plain_numbers(column, column.with_comma, ",", "comma")
        elif column.instants is not None:
            self.counts["datetime"] += self._filled(column.instants)
        else:
            self._add_distinct(column)

    def _add_plain_numbers(self, column: Text, values: Floats, decimal: str, trait: str) -> None:
        """Count a column of plain numbers at once, and look at the few cells that tell more."""
        filled = self._filled(values)
        self.counts["number"] += filled
        if not filled:
            return
        self._note("bare", 0)
        telling = []
        if "code" not in self.first and len(rows := column.zero_led()):
            telling.append(rows[matches(column.strings.take(rows), r"^\s*0[0-9]+\s*$")])
        if not {"fraction", "long"} & self.first.keys():
            telling.append(np.flatnonzero(np.abs(values) >= numbers.EXACT_INTEGERS))
        if trait not in self.first:
            self._note_traits(column, range(min(len(column), 2)))
        if trait not in self.first and pc.any(pc.match_substring(column.strings, decimal)).as_py():
            ambiguous = matches(column.bare, _AMBIGUOUS)
            has_decimal = matches(column.bare, f"[{decimal}]")
            telling += [np.flatnonzero(ambiguous), np.flatnonzero(has_decimal & ~ambiguous)]
        for rows in telling:
            self._note_traits(column, rows)

    def _note_traits(self, column: Text, rows: Any) -> None:
        looked_at = 0
        for row in rows:
            text = clean(column.strings[row].as_py() or "")
            if text not in self.markers and self._note_number(text, int(row)):
                looked_at += 1
                if looked_at == _FEW_VALUES:
                    return

    def _add_distinct(self, column: Text) -> None:
        values, codes = column.distinct
        counts = np.bincount(codes, minlength=len(values))
        close = counts > 0
        if len(values) > _FEW_VALUES and not self.markers:
            words = close & np.asarray(values.is_valid()) & ~matches(values, _CANDIDATE)
            self._add_words(values.filter(words), counts[words])
            close &= ~words
        first_rows = np.zeros(len(values), dtype=np.intp)
        if len(values) > _FEW_VALUES or any(map(_has_digit, values.to_pylist())):
            first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
        cells = zip(values.filter(close).to_pylist(), counts[close].tolist(), first_rows[close].tolist())  # noqa: B905
        for cell, count, row in cells:
            self._add_cell(cell, count, row)

    def _add_words(self, words: Any, counts: Any) -> None:
        words = pc.utf8_trim_whitespace(words)
        self.counts["word"] += int(counts.sum())
        self.spaces += int(pc.count_substring(words, " ").to_numpy() @ counts)
        self.characters += int(pc.utf8_length(words).to_numpy() @ counts)
        self.bytes += int(pc.binary_length(words).to_numpy() @ counts)
        if len(self.levels) < MOST_LEVELS:
            listed = [clean(word) for word in words[:MOST_LEVELS].to_pylist()]
            self.words.update(listed[:MOST_WORDS])
            self.levels.update(dict.fromkeys(map(_level, listed)))

    def _add_cell(self, cell: Any, count: int, row: int) -> None:
        if type(cell) is not str:
            if isinstance(cell, timedelta | np.timedelta64):
                self._note(DURATION, row)
            cell = native(cell)
        if isinstance(cell, str):
            self._add_string(clean(cell), count, row)
        elif isinstance(cell, bool):
            self.counts["boolean"] += count
        elif isinstance(cell, int | float):
            self.counts["number"] += count
            self._note("bare", row)
            self.infinite += count * (abs(cell) == np.inf)
            if len(self.levels) <= FEW_LEVELS and abs(cell) < numbers.EXACT_INTEGERS:
                self.levels[number_label(float(cell))] = None
            if isinstance(cell, int) and abs(cell) > numbers.EXACT_INTEGERS:
                self._note("long", row)
            elif cell % 1:
                self._note("fraction", row)
        elif isinstance(cell, date):
            self.counts["datetime"] += count
        elif isinstance(cell, list):
            self.counts["vector"] += count
            self.lengths.add(len(cell))
        elif cell is not None:
            self.counts["object"] += count
            self.strange = (
                f"values of the type {cell if isinstance(cell, pa.DataType) else type(cell).__name__}"
            )

    def _add_string(self, text: str, count: int, row: int) -> None:
        if not text or text in self.markers:
            return
        if len(self.levels) < MOST_LEVELS:
            self.levels[_level(text)] = None
        if text.lower() not in MARKERS:
            self.counts[self._kind_of(text, count, row)] += count
            self.spaces += text.count(" ") * count
            self.characters += len(text) * count
            self.bytes += len(text.encode()) * count

    def _kind_of(self, text: str, count: int, row: int) -> str:
        if text.lower() in BOOLEANS:
            return "boolean"
        if self._note_number(text, row):
            self.infinite += count * text.lower().endswith(("inf", "infinity"))
            return "number"
        if parsed := dates.parse_date(text, self.year_first):
            if parsed.separator:
                self.orders.update(dict.fromkeys(parsed.readings, count))
                self.separators.add(parsed.separator)
            return "datetime"
        if (vector := parse_vector(text)) is not None:
            self.lengths.add(len(vector))
            return "vector"
        if parse_duration(text) is not None:
            if is_surely_duration(text):
                self._note(DURATION, row)
                return "number"
            self.clocks += count
        if len(self.words) < MOST_WORDS:
            self.words.add(text)
        return "word"

    def _note_number(self, text: str, row: int) -> bool:
        number = numbers.parse_number(text)
        if number is None:
            return False
        if number.unit or number.point or number.comma:  # a zero needs no unit
            self._note(f"unit {number.unit}" if number.unit else "bare", row)
        if _INTEGER.fullmatch(text):
            if text[0] == "0" and len(text) > 1:
                self._note("code", row)
            elif abs(int(text)) > numbers.EXACT_INTEGERS:
                self._note("long", row)
            return True
        self._note("fraction", row)
        if number.point is None or number.comma is None:
            self._note("comma" if number.point is None else "point", row)
        elif number.point != number.comma:
            self._note("comma?" if "," in text else "point?", row)
        return True

    def _note(self, trait: str, row: int) -> None:
        self.first.setdefault(trait, self.rows + row)

    def _filled(self, values: Floats) -> int:
        """How many values are not missing. Infinite ones are counted on the way."""
        finite = int(np.count_nonzero(np.isfinite(values)))
        infinite = int(np.count_nonzero(np.isinf(values))) if finite < len(values) else 0
        self.infinite += infinite
        return finite + infinite


def _has_digit(text: str | None) -> bool:
    return re.search("[0-9]", text or "") is not None


def _level(text: str) -> str:
    """A stand-in of bounded size, since thousands of long texts would otherwise be held."""
    return text if len(text) <= 100 else f"{text[:100]}...{hash(text)}"
