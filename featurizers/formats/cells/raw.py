"""Columns as sources hold them, brought to the few shapes that the rest of the reader knows."""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...core.blocks import Floats, Vectors
from ...core.table import ColumnType
from ...errors import InvalidData
from .numbers import EXACT_INTEGERS
from .values import NUMBER_TYPES

Raw: TypeAlias = Any  # a list or tuple of cells, `Typed`, or a NumPy, Arrow or SciPy sparse array
Column: TypeAlias = Any  # a list of cells, `Typed`, `arrays.Text`, `Vectors` or a sparse matrix


@dataclass(slots=True)
class Typed:
    """Numbers, booleans or instants that came as such."""

    type: ColumnType
    values: Floats
    is_duration: bool = False  # the numbers are seconds
    zone: str | None = None  # that the instants came with

    def __len__(self) -> int:
        return len(self.values)


def is_sparse(value: Any) -> bool:
    # Nobody holds a sparse matrix without having imported SciPy. Another thread may be halfway through that.
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and bool(issparse(value))


def is_text(column: Column) -> bool:
    """Whether it is an `arrays.Text`, without importing pyarrow to find out."""
    return hasattr(type(column), "distinct")


def plain_numbers(cells: Raw) -> Floats | None:
    """A list of nothing but numbers and None as an array, if no integer loses digits."""
    types = set(map(type, cells))
    if not types <= NUMBER_TYPES:
        return None
    try:
        values = np.fromiter(cells, np.float64, len(cells))
    except OverflowError:
        return None
    return None if int in types and (np.abs(values) >= EXACT_INTEGERS).any() else values


def prepare(raw: Raw) -> Column:
    if isinstance(raw, Typed):
        return raw
    if isinstance(raw, list | tuple):
        values = None if raw and type(raw[0]) is str else plain_numbers(raw)
        return list(raw) if values is None else Typed("number", values)
    if isinstance(raw, np.ndarray):
        return _prepare_array(raw)
    if is_sparse(raw):
        return raw
    from .arrays import prepare_arrow

    return prepare_arrow(raw)


def _prepare_array(array: Any) -> Column:
    kind = array.dtype.kind
    if isinstance(array, np.ma.MaskedArray):
        return prepare(array.tolist())
    if array.ndim == 2 and kind in "fiub":
        rows, length = array.shape
        return Vectors(np.ascontiguousarray(array, dtype=np.float64).ravel(), np.arange(rows + 1) * length)
    if kind == "c":
        raise InvalidData("Complex data not supported. Give the real and imaginary parts as two columns.")
    if kind in "iu" and len(array) and max(int(array.max()), -int(array.min())) > EXACT_INTEGERS:
        return array.tolist()
    if kind in "fiub":
        return Typed("boolean" if kind == "b" else "number", array.astype(np.float64, copy=False))
    if kind in "mM" and array.ndim == 1:
        import pyarrow as pa

        fine = np.datetime_data(array.dtype)[0] in ("ms", "us", "ns")
        return prepare(pa.array(array if fine else array.astype(f"{kind}8[s]")))
    return prepare(array.tolist())
