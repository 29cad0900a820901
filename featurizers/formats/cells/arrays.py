"""Arrow columns. Imported on demand, since reading Python records needs none of this."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.blocks import Bools, Floats, Ints, Strings, Vectors
from ...core.unjoined import WithNulls
from .dates import seconds_of_ticks
from .numbers import EXACT_INTEGERS, PLAIN
from .raw import Column, Typed, prepare
from .short_strings import buffers_of, distinct_strings
from .values import MARKERS

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PROBED_CELLS = 8
_FEW_VALUES = 64
_LONG_ARRAY = 16_384
# Matches every string that reading as text or as a category could change.
_UNTIDY = r"^$|[^\x00-\x7f]|^[\x00-\x20]|[\x00-\x20]$|\.00?$"


def is_string(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def is_list(kind: Any) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    return isinstance(kind, lists)


def matches(strings: Any, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(strings, pattern).fill_null(False))


def whole_array(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return (array.cast(pa.large_string()) if is_string(array.type) else array).combine_chunks()


def _floats(array: Any) -> Floats:
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    if len(array) > _LONG_ARRAY and array.null_count:
        array = array.fill_null(np.nan)  # `to_numpy` does the same, at twice the cost a value
    values: Floats = array.to_numpy(zero_copy_only=False)
    return values


def floats_in_place(array: Any) -> Floats | WithNulls | None:
    """A long column of float64 as a part of an `Unjoined` block, without a copy. None for any other column."""
    if len(array) <= _LONG_ARRAY or array.type != pa.float64():
        return None
    array = whole_array(array)
    (validity, data), (first, skipped) = array.buffers(), divmod(array.offset, 8)
    values = np.frombuffer(data, np.float64, len(array), array.offset * 8)[None]
    if not array.null_count:
        return values
    bits = np.frombuffer(validity, np.uint8)[first : (array.offset + len(array) + 7) // 8]
    if skipped:
        bits = np.packbits(
            np.unpackbits(bits, bitorder="little")[skipped : skipped + len(array)], bitorder="little"
        )
    return WithNulls(values, bits)


def _seconds(array: Any) -> Floats:
    ticks = array.view(pa.int64())
    seconds: Floats = seconds_of_ticks(ticks.fill_null(0).to_numpy(), _TICKS[array.type.unit])
    if array.null_count:
        seconds[np.asarray(array.is_null())] = np.nan
    return seconds


def prepare_arrow(array: Any) -> Column:
    array = whole_array(array)
    kind, types = array.type, pa.types
    if types.is_floating(kind) or types.is_null(kind):
        return Typed("number", _floats(array))
    if types.is_string(kind) or types.is_large_string(kind):
        return Text(array)
    if types.is_integer(kind):
        values = _floats(array)
        inexact = kind.bit_width == 64 and (np.abs(values) >= EXACT_INTEGERS).any()
        return Text(array.cast(pa.string())) if inexact else Typed("number", values)
    if types.is_boolean(kind):
        return Typed("boolean", _floats(array))
    if types.is_date(kind):
        return Typed("datetime", _seconds(array.cast(pa.timestamp("ms"))))
    if types.is_timestamp(kind):
        return Typed("datetime", _seconds(array), zone=kind.tz)
    if types.is_duration(kind):
        return Typed("number", _seconds(array), is_duration=True)
    # Through their digits, since Arrow's own cast can miss the nearest float. Long integers stay exact below.
    if (
        types.is_decimal(kind)
        and not (np.abs(values := _floats(array.cast(pa.string()))) >= EXACT_INTEGERS).any()
    ):
        return Typed("number", values)
    if types.is_dictionary(kind):
        return Text(array) if is_string(kind.value_type) else prepare_arrow(array.dictionary_decode())
    if types.is_run_end_encoded(kind):
        return prepare_arrow(pc.run_end_decode(array))
    if types.is_string_view(kind):
        return Text(array.cast(pa.large_string()))
    if is_list(kind) and (types.is_floating(kind.value_type) or types.is_integer(kind.value_type)):
        lengths = pc.list_value_length(array).fill_null(0).to_numpy()
        return Vectors.of_lengths(_floats(array.flatten()), lengths)
    if isinstance(kind, pa.FixedShapeTensorType):
        return prepare_arrow(array.storage)
    try:
        return prepare(array.to_pylist())
    except (pa.ArrowException, ValueError, OverflowError):  # Python has no such value
        return [kind] * len(array)


class Text:
    """A column of Arrow strings. What is worked out about it is kept, for inference and reading to share."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __len__(self) -> int:
        return len(self._array)

    @cached_property
    def strings(self) -> Any:
        if pa.types.is_dictionary(self._array.type):
            return self._array.dictionary.cast(pa.large_string()).take(self._array.indices)
        return self._array

    @cached_property
    def distinct(self) -> tuple[Any, Ints]:
        """The values as an Arrow array, null among them if a row is, and each row's position in it."""
        array = self._array
        if not pa.types.is_dictionary(array.type):
            return distinct_strings(array)
        values, indices = array.dictionary.cast(pa.large_string()), array.indices.cast(pa.int32())
        if indices.null_count:
            indices = indices.fill_null(len(values))
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        if len(values) <= len(indices):
            return values, indices.to_numpy()
        used, codes = np.unique(indices.to_numpy(), return_inverse=True)
        return values.take(used), codes

    @cached_property
    def _probe(self) -> str:
        """An early cell that is not missing. A failing cast is slow, so this decides whether to try one."""
        array = self._array
        if array.null_count and array[:_PROBED_CELLS].null_count == _PROBED_CELLS:
            array = array.drop_null()
        for position in range(min(len(array), _PROBED_CELLS)):
            cell = (array[position].as_py() or "").strip()
            if cell.lower() not in MARKERS:
                return cell
        return ""

    @cached_property
    def bare(self) -> Any:
        """Trimmed, and null in place of the usual markers."""
        trimmed = pc.ascii_trim_whitespace(self.strings)
        marked = pc.is_in(pc.ascii_lower(trimmed), value_set=pa.array(sorted(MARKERS), trimmed.type))
        return pc.if_else(marked, pa.scalar(None, trimmed.type), trimmed)

    @cached_property
    def with_point(self) -> Floats | None:
        """The numbers, if every cell is missing or as plain as 1234.5."""
        if self._probe and not PLAIN.fullmatch(self._probe):
            return None
        values = _cast_numbers(self.strings)
        return _cast_numbers(self.bare) if values is None else values

    @cached_property
    def with_comma(self) -> Floats | None:
        """The numbers, if every cell is missing or as plain as 1234,5."""
        if self._probe and not PLAIN.fullmatch(self._probe.replace(",", ".")):
            return None
        if matches(self.bare, r"\.|,$|,[eE]").any():
            return None
        return _cast_numbers(pc.replace_substring(self.bare, ",", "."))

    @cached_property
    def instants(self) -> Floats | None:
        """The seconds, if every cell is missing or ISO 8601."""
        if self._probe and not (self._probe[:4].isdigit() and self._probe[4:5] == "-"):
            return None
        zoned = self._probe.endswith("Z") or any(sign in self._probe[10:] for sign in "+-")
        try:
            seconds = _seconds(self.bare.cast(pa.timestamp("us", "UTC" if zoned else None)))
        except pa.ArrowInvalid:
            return None
        return None if (seconds < -62135596800).any() else seconds  # Python has no year 0

    def zero_led(self) -> Ints:
        """Rows that may start with a 0 before another digit, found without a pass over the characters."""
        bounds, characters = buffers_of(self.strings)
        if not len(characters):
            return np.empty(0, dtype=np.intp)
        first = characters.take(bounds[:-1], mode="clip")
        rows = np.flatnonzero((first == ord("0")) | (first <= ord(" ")))
        second = characters.take(bounds[rows] + 1, mode="clip")
        found: Ints = rows[(bounds[rows + 1] - bounds[rows] > 1) & (second != ord("."))]
        return found

    def read(self, read_cell: Callable[[Any], str | None], every_value: bool) -> Strings:
        values, codes = self.distinct
        cells = values.to_pylist()
        if every_value or len(cells) <= _FEW_VALUES:
            return Strings(list(map(read_cell, cells)), codes)
        for position in np.flatnonzero(matches(values, _UNTIDY)).tolist():
            cells[position] = read_cell(cells[position])
        return Strings(cells, codes)


def _cast_numbers(strings: Any) -> Floats | None:
    try:
        values = _floats(strings)
    except pa.ArrowInvalid:
        return None
    # Arrow takes more spellings of NaN than we do, so a NaN must have been a null.
    return values if np.count_nonzero(np.isnan(values)) == strings.null_count else None
