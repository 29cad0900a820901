"""Cells on their way out, as the format of a reply can hold them."""

from base64 import b64encode
from datetime import timedelta
from typing import Any

import orjson

from ...errors import Fault, InvalidData


def _plain(value: Any) -> Any:
    """What JSON has no type for."""
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, tuple):  # an interval's months, days and nanoseconds
        return list(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def as_json(value: Any) -> bytes:
    return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY)


def as_text(value: Any) -> str:
    """A string as it is, and any other value as JSON spells it, without quotes."""
    text = value if isinstance(value, str) else as_json(value).decode()
    return str(orjson.loads(text)) if text.startswith('"') and not isinstance(value, str) else text


def plain_cells(name: str, values: Any) -> list[Any]:
    """An Arrow array as Python values. Times that Python cannot hold become text."""
    import pyarrow as pa

    try:
        try:
            return list(values.to_pylist())
        except (OverflowError, ValueError):
            cells = list(values.cast(_with_times_as_text(values.type)).to_pylist())
            if b"<value out of range" in as_json(cells):  # what Arrow writes in place of an error
                raise ValueError("a date is out of range") from None
            return cells
    except (pa.ArrowException, OverflowError, ValueError, KeyError) as error:
        raise _cannot_carry(name, "text", error) from None


def _with_times_as_text(kind: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_times_as_text(kind.key_type), _with_times_as_text(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_with_times_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def fit_for_parquet(name: str, values: Any) -> Any:
    """The array itself, or its cells as text where Parquet has no such type."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    column = pa.table({"column": values})
    try:
        pq.write_table(column[:0], pa.MockOutputStream())
    except (pa.ArrowException, OSError):
        cells = plain_cells(name, values)
        return pa.array([None if cell is None else as_text(cell) for cell in cells], pa.string())
    try:
        if pa.types.is_temporal(values.type) or pa.types.is_nested(values.type):  # may fail by their values
            pq.write_table(column, pa.MockOutputStream(), compression="none")
    except (pa.ArrowException, OSError) as error:
        raise _cannot_carry(name, "Parquet", error) from None
    return values


def _cannot_carry(name: str, form: str, error: Exception) -> InvalidData:
    detail = f"Column {name[:100]!r}, which `carry` names, cannot be written as {form}: {str(error)[:200].strip()}."
    advice = " Ask for Arrow, or send the column as strings."
    return InvalidData(detail + advice, errors=[Fault(detail=detail, column=name[:100])])
