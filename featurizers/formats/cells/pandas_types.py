"""pandas' intervals and periods in Arrow, as strings and instants. A server reads them without pandas."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_UNITS = {"min": "m", "T": "m", "H": "h", "S": "s"} | {
    each: each for each in ("M", "D", "h", "s", "ms", "us", "ns")
}
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def _extension_of(kind: Any, metadata: dict[bytes, bytes] | None = None) -> tuple[str, bytes]:
    """The name and parameters of an extension type. Unless pandas has registered it, they are in `metadata`."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if isinstance(kind, pa.ExtensionType):
        return kind.extension_name, kind.__arrow_ext_serialize__()
    found = metadata or {}
    name = found.get(b"ARROW:extension:name", b"").decode(errors="replace")
    return name, found.get(b"ARROW:extension:metadata", b"")


def without_pandas_types(array: Any, metadata: dict[bytes, bytes] | None = None) -> Any:
    """Intervals become their labels and periods their first instants. Any other array stays as it is."""
    name, parameters = _extension_of(array.type, metadata)
    if name not in _READERS:
        return array
    if isinstance(array, pa.ChunkedArray):
        return pa.chunked_array([without_pandas_types(each, metadata) for each in array.chunks] or [[]])
    if pa.types.is_dictionary(array.type):
        levels = without_pandas_types(array.dictionary, metadata)
        return pa.DictionaryArray.from_arrays(array.indices, levels, ordered=array.type.ordered)
    try:
        return _READERS[name](getattr(array, "storage", array), orjson.loads(parameters))
    except (LookupError, TypeError, ValueError, AttributeError):
        # As a struct, the column is reported as one of a type that cannot be used.
        return pa.StructArray.from_arrays([array], [name], mask=array.is_null())


def _interval_labels(bounds: Any, parameters: dict[str, str]) -> Any:
    opening, closing = _BRACKETS[parameters["closed"]]
    labels = (each and f"{opening}{each['left']}, {each['right']}{closing}" for each in bounds.to_pylist())
    return pa.array(labels, pa.string())


def _period_starts(ordinals: Any, parameters: dict[str, str]) -> Any:
    """A period is a count from 1970. Years, quarters and weeks name the month or day on which they end."""
    frequency, _, end = parameters["freq"].lstrip("0123456789").partition("-")
    counts = pc.fill_null(ordinals, 0).to_numpy()
    if frequency in ("Y", "A", "Q"):
        starts = (counts * (3 if frequency == "Q" else 12) + _MONTHS.index(end) - 11).astype("M8[M]")
    elif frequency == "W":
        starts = (counts * 7 + _WEEKDAYS.index(end) - 10).astype("M8[D]")
    else:
        starts = counts.astype(f"M8[{_UNITS[frequency]}]")
    return pa.array(
        starts.astype(np.promote_types(starts.dtype, "M8[s]")), mask=np.asarray(ordinals.is_null())
    )


_READERS = {"pandas.interval": _interval_labels, "pandas.period": _period_starts}
