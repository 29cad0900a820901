"""What one cell means. This defines reading; the array paths in `columns` are shortcuts to the same values."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from ...core.blocks import Floats
from ...core.labels import number_label
from ...core.table import Input
from .dates import date_label, parse_date, seconds_of
from .durations import SECONDS, parse_duration
from .numbers import PLAIN, parse_number

NAN = math.nan
# What a spreadsheet shows for a formula that failed, in its common languages.
FORMULA_ERRORS = frozenset(
    {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
    | {"#wert!", "#bezug!", "#zahl!", "#valeur!", "#nombre!", "#valore!", "#valor!", "#¡valor!", "#¡div/0!"}
)
# Missing among numbers, booleans, dates and vectors, in any case. Among strings they are values.
MARKERS = FORMULA_ERRORS | frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "<na>", "(null)", "\\n", "?", "."}
    | {"-", "--", "–", "—", "#n/a", "#na", "#nv", "#n/d", "#n/b"}
)
# A column of these words is boolean. The foreign ones are how Excel saves TRUE and FALSE.
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1.0),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso", "onwaar"), 0.0),
}
_ACCEPTED_BOOLEANS = {
    **BOOLEANS,
    **dict.fromkeys(("1", "1.0", "1,0", "t", "y", "on"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "f", "n", "off"), 0.0),
}
NUMBER_TYPES = frozenset({float, int, type(None)})

_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)\.00?")
_LONG_RUN = re.compile(r"([^\w\s]{256})")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NO_VALUES = np.empty(0)


class BadCell(Exception):
    """A cell that does not fit its column. The message completes "The value ... "."""

    def __init__(self, reason: str, option: str | None = None) -> None:
        super().__init__(reason)
        self.option = option  # the option that would settle it, if the cell is only ambiguous


def clean(text: str, escape: bool = False) -> str:
    """Trimmed, with accents composed and no-break spaces made plain. `escape` keeps lone surrogates apart."""
    text = text.strip()
    if text.isascii():
        return text
    text = text.strip("\ufeff\u200b").strip().replace("\xa0", " ")
    try:
        text.encode()
    except UnicodeEncodeError:  # half of a surrogate pair, which nothing downstream could store
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        text = text.encode(errors="backslashreplace").decode() if escape else _SURROGATE.sub("\ufffd", text)
    # NFC is quadratic in a run of combining marks, so long runs are split.
    return "".join([unicodedata.normalize("NFC", part) for part in _LONG_RUN.split(text)])


def shown(value: Any) -> str:
    """A cell as a message quotes it."""
    if isinstance(value, int) and value.bit_length() > 1024:
        return "an integer of over 300 digits"
    text = repr(value[:80] if isinstance(value, str | list | bytes) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def native(value: Any) -> Any:
    """A cell of any library as None, bool, int, float, str, date or list. Other objects stay as they are."""
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.timedelta64):
        return None if np.isnat(value) else float(value.astype("m8[us]") / np.timedelta64(1, "s"))
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == value.to_integral() else float(value)
    if isinstance(value, float | date):
        return None if value != value else value  # NaN, and pandas' NaT
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time) or type(value).__name__ in ("UUID", "Interval"):
        return str(value)
    if type(value).__name__ == "Period":
        return value.start_time
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value
    if type(value).__name__ == "MonthDayNano":  # a tuple, but no vector
        return value
    return list(value) if isinstance(value, tuple) else None if type(value).__name__ == "NAType" else value


def parse_vector(text: str) -> list[float | None] | None:
    """The numbers of `[1, 2, 3]`, or of NumPy's `[1. 2. 3.]`."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        values: list[Any] = orjson.loads(text)
        if NUMBER_TYPES.issuperset(map(type, values)):
            return values
    except orjson.JSONDecodeError:
        pass
    items = [item.strip() for item in text[1:-1].split("," if "," in text else None)]
    if all(PLAIN.fullmatch(item) or (item and item.lower() in MARKERS) for item in items):
        return [None if item.lower() in MARKERS else float(item) for item in items]
    return None


class CellReader:
    """Reads the cells of one column.

    `decimal` is the file's decimal mark; with None, only numbers that have one reading pass. `date_order` is the
    caller's and comes before the column's own. `seen_order`, what the other dates show, comes after it.
    """

    def __init__(
        self,
        column: Input,
        decimal: str | None = ".",
        date_order: str | None = None,
        markers: Iterable[str] = (),
        seen_order: str | None = None,
    ) -> None:
        self.column = column
        self.decimal = decimal
        self.date_order = date_order
        self.seen_order = seen_order
        self.markers = frozenset(map(clean, (*column.missing_markers, *markers)))
        self.marked_numbers = [float(marker) for marker in self.markers if PLAIN.fullmatch(marker)]

    @cached_property
    def _marked_labels(self) -> frozenset[str]:
        return self.markers | {"", *map(number_label, self.marked_numbers)}

    @cached_property
    def marked_instants(self) -> list[float]:
        """A marker such as 1900-01-01 also matches that instant where it comes typed."""
        dates = filter(None, map(parse_date, self.markers))
        return [each.readings[""] for each in dates if "" in each.readings]

    def _settle(self, value: Any) -> Any:
        """The cell as a native value, with None for each spelling of a missing one."""
        if type(value) is not str:
            value = native(value)
        if isinstance(value, str):
            value = clean(value)
            return None if value in self.markers or value.lower() in MARKERS else value
        return None if type(value) in (int, float) and value in self.marked_numbers else value

    def number(self, value: Any) -> float:
        value = self._settle(value)
        if value is None:
            return NAN
        if isinstance(value, str):
            number = self._written_number(value)
            return NAN if number in self.marked_numbers else number
        if not isinstance(value, int | float) or (isinstance(value, bool) and not self.column.words):
            raise BadCell("is not a number")
        try:
            return float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf

    def _written_number(self, text: str) -> float:
        if self.decimal == "." and len(text) < 40 and PLAIN.fullmatch(text):
            return float(text)
        number = parse_number(text)
        if number is None:
            return self._spelled_otherwise(text)
        if number.unit and self.column.unit not in (None, number.unit):
            raise BadCell(f"is in {number.unit}, but the column is in {self.column.unit}")
        readings = {".": [number.point], ",": [number.comma], None: [number.point, number.comma]}
        values = {value for value in readings[self.decimal] if value is not None}
        if not values:
            raise BadCell(f"is not a number with the decimal mark {self.decimal!r}")
        if len(values) > 1:
            low, high = map(number_label, sorted(values))
            raise BadCell(f"may be {low} or {high}. Set `decimal` to '.' or ','", "decimal")
        return values.pop()

    def _spelled_otherwise(self, text: str) -> float:
        if self.column.unit == SECONDS:
            if (seconds := parse_duration(text)) is None:
                raise BadCell("is not a number of seconds, or a duration such as PT1M30S or 02:00:00")
            return seconds
        if self.column.words and text.lower() in BOOLEANS:
            return BOOLEANS[text.lower()]
        raise BadCell("is not a number")

    def boolean(self, value: Any) -> float:
        value = self._settle(value)
        if value is None:
            return NAN
        if isinstance(value, str):
            value = _ACCEPTED_BOOLEANS.get(value.lower())
        if isinstance(value, int | float) and value in (0, 1):
            return float(value == 1)
        raise BadCell("is not true or false")

    def datetime(self, value: Any) -> float:
        value = self._settle(value)
        seconds = NAN if value is None else self._instant(value)
        return NAN if seconds in self.marked_instants else seconds

    def _instant(self, value: Any) -> float:
        if isinstance(value, date):
            return seconds_of(value)
        # A bare number could count days, seconds or milliseconds, so only 20251231 is taken.
        text = self.category(value) or ""
        if len(text) == 8 and text.isdigit():
            text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
        parsed = parse_date(text, "ymd" in (self.date_order, self.column.date_order))
        if parsed is None:
            raise BadCell("is not a date such as 2025-12-31 or 2025-12-31T23:59:00Z")
        if "" in parsed.readings:
            return parsed.readings[""]
        frozen = self.column.date_order if parsed.separator in (self.column.date_separators or "") else None
        order = self.date_order or frozen or self.seen_order
        if order is None:
            if len(instants := set(parsed.readings.values())) == 1:
                return instants.pop()
            raise BadCell("does not show which is the day. Set `date_order` to dmy or mdy", "date_order")
        if order not in parsed.readings:
            raise BadCell(f"is not a date in the column's `date_order`, {order}")
        return parsed.readings[order]

    def text(self, value: Any, escape: bool = False) -> str | None:
        if self.column.verbatim and isinstance(value, str):
            return None if value in self.markers else _SURROGATE.sub("\ufffd", str(value))
        if type(value) is not str:
            value = native(value)
            value = self.column.words[value] if self.column.words and type(value) is bool else _label(value)
        value = clean(value, escape)
        return None if value in self._marked_labels else value

    def category(self, value: Any) -> str | None:
        if type(value) is str and value.isascii() and value.isidentifier() and not self.markers:
            return value  # most categories are such words, which nothing below would change
        text = self.text(value, escape=True)
        if self.column.verbatim:
            return text
        # pandas writes the integer 1 as 1.0 once its column has a gap.
        if text is not None and text[-1] == "0" and (whole := _WHOLE.fullmatch(text)):
            return None if whole[1] in self._marked_labels else whole[1]
        return text

    def vector(self, value: Any) -> Floats:
        if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiu":
            return value.astype(np.float64)
        value = self._settle(value)
        if value is None:
            return _NO_VALUES
        items = parse_vector(value) if isinstance(value, str) else value
        if isinstance(items, list):
            try:
                plain = NUMBER_TYPES.issuperset(map(type, items))
                return np.array(items if plain else [self.number(item) for item in items], dtype=np.float64)
            except (BadCell, OverflowError):
                pass
        raise BadCell("is not a list of numbers such as [1, 2, 3]")


def _label(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) and value.bit_length() <= 4096:
        return str(value)
    if isinstance(value, float):
        return number_label(value)
    if isinstance(value, date):
        return date_label(seconds_of(value))
    raise BadCell(f"is of the type {type(value).__name__}, which cannot be used")
