"""Columns that a transform copies to its reply."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from ...errors import InvalidData
from ..cells.arrays import whole_array
from ..cells.raw import Raw, Typed, is_sparse
from ..cells.values import native
from ..sources.base import BATCH_ROWS, Absent, Source


class Carrier:
    """Gives each column one Arrow type for the whole source, as a streamed reply needs."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self._source, self._names = source, names
        self._types: dict[str, Any] | None = None

    def arrays(self, raws: Sequence[Raw]) -> dict[str, Any]:
        return {name: self._array(name, raw) for name, raw in zip(self._names, raws, strict=True)}

    def _array(self, name: str, raw: Raw) -> Any:
        if is_sparse(raw):
            raise InvalidData(f"Column {name!r} is a sparse matrix, which `carry` cannot copy.")
        if isinstance(raw, Typed):
            if raw.type == "datetime":
                ticks = pa.array(np.round(raw.values * 1e6), from_pandas=True)
                return ticks.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
            whole = pa.int64() if self._source.is_whole(name) else pa.float64()
            return pa.array(raw.values, from_pandas=True).cast(pa.bool_() if raw.type == "boolean" else whole)
        if isinstance(raw, pa.Array | pa.ChunkedArray):
            array = whole_array(raw)
            return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        if isinstance(raw, np.ndarray) and raw.ndim == 1 and raw.dtype.kind in "fiub":
            return pa.array(raw)
        if self._types is None:
            self._types = self._find_types()
        cells = _cells(raw)
        if self._types[name] == pa.string():
            cells = list(map(_spelled, cells))
        return pa.array(cells, self._types[name])

    def _find_types(self) -> dict[str, Any]:
        found: dict[str, set[Any]] = {name: set() for name in self._names}
        for _, raws in self._source.batches(self._names, BATCH_ROWS):
            for name, raw in zip(self._names, raws, strict=True):
                raw = raw.cells if isinstance(raw, Absent) else raw
                if isinstance(raw, list | tuple | np.ndarray):
                    found[name].add(_type_of(_cells(raw)))
        kinds = {name: types - {pa.null()} for name, types in found.items()}
        return {name: types.pop() if len(types) == 1 else pa.string() for name, types in kinds.items()}


def _cells(raw: Raw) -> list[Any]:
    return [cell if type(cell) in (str, int) else native(cell) for cell in raw]


def _type_of(cells: list[Any]) -> Any:
    """The cells' own type, or string where Arrow would have to change or refuse some of them."""
    types = set(map(type, cells)) - {type(None)}
    if dict in types or (len(types) > 1 and types != {int, float}):
        return pa.string()
    try:
        return pa.array(cells).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()


def _spelled(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, bool | dict | list):
        try:
            return orjson.dumps(cell).decode()
        except TypeError:
            pass
    return str(cell).encode(errors="replace").decode()
