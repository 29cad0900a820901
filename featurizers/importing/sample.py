"""The sample as a table whose columns have the types that scikit-learn sees. Nothing is guessed from strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.blocks import Block
from ..core.limits import LIBRARY_LIMITS
from ..core.table import ColumnType, Input
from ..formats.cells.columns import distinct_cells, read_column
from ..formats.cells.raw import Column, Typed, is_sparse, is_text, prepare
from ..formats.cells.values import CellReader, native
from ..formats.datasets.in_memory import MemoryTable
from ..formats.options import DEFAULT_OPTIONS
from ..formats.sources import Context
from ..formats.sources.memory import open_object
from .refusal import CannotImport

_TYPES: dict[type, ColumnType] = {str: "category", bool: "boolean", int: "number", float: "number"}


class Sample:
    """`given` is what the fitted object transforms, and `rows` the same as a version takes it."""

    def __init__(self, given: Any) -> None:
        self.given, self.rows = given, _as_table(given)
        source = open_object(self.rows, Context(DEFAULT_OPTIONS, LIBRARY_LIMITS))
        count, raws = source.whole()
        if not count:
            raise CannotImport("The sample has no rows. Pass the training table, or a good part of it.")
        if source.repeated:
            raise CannotImport(f"The sample has two columns named {min(source.repeated)!r}. Rename one.")
        self.inputs: list[Input] = []
        self.unusable: dict[str, str] = {}  # why, for the columns that no transformer may take
        self.gaps: dict[str, Any] = {}  # what scikit-learn gets for a missing value: NaN or None
        self.empty: set[str] = set()
        blocks = {}
        for name, raw in zip(source.names, raws, strict=True):
            blocks[name] = self._read(name, prepare(raw))
            self.gaps[name] = None if _has_none(raw, given) else np.nan
        self.table = MemoryTable(count, self.inputs, dict(source.read_as), [], {}, blocks)

    def _read(self, name: str, column: Column) -> Block:
        if is_sparse(column):
            self.inputs.append(Input(name=name, type="vector", length=column.shape[1], sparse=True))
        elif len(types := _types_in(column)) > 1 or None in types:
            self.unusable[name] = "holds more than plain numbers, booleans or strings, or several of these"
            self.inputs.append(Input(name=name, type="number"))
            return None
        else:
            self.empty.update([name] * (not types))
            kind = next(iter(types), None) or ("category" if is_text(column) else "number")
            self.inputs.append(Input(name=name, type=kind, verbatim=kind == "category"))
        return read_column(column, CellReader(self.inputs[-1]))[0]

    def read_as_text(self, name: str) -> None:
        """Only the profile differs from a category's."""
        for at, column in enumerate(self.inputs):
            if column.name == name and column.type == "category":
                self.inputs[at] = column.model_copy(update={"type": "text"})


def _as_table(given: Any) -> Any:
    if hasattr(given, "columns") or is_sparse(given) or getattr(given, "ndim", 1) > 1:
        return given
    if isinstance(given, Sequence | np.ndarray) and not isinstance(given, str | bytes):
        if not len(given) or isinstance(given[0], list | tuple | np.ndarray):
            return given
        if isinstance(given[0], str):
            return {"text": given}
    elif hasattr(given, "to_frame"):
        return {given.name if isinstance(given.name, str) and given.name else "text": given}
    raise CannotImport(
        f"The sample is a {type(given).__name__}. Pass what the fitted object's `transform` takes: a data frame, "
        "a 2-D array, a sparse matrix or a list of texts."
    )


def _types_in(column: Column) -> set[ColumnType | None]:
    """Of the values that are not missing, with None for any that scikit-learn cannot take as we do."""
    if isinstance(column, Typed):
        if column.is_duration or column.type == "datetime":
            return {None}
        return set() if np.isnan(column.values).all() else {column.type}
    cells = distinct_cells(column)[0]
    return {_TYPES.get(type(value)) for value in map(native, cells) if value is not None}


def _has_none(raw: Any, given: Any) -> bool:
    if isinstance(raw, list | tuple) or (isinstance(raw, np.ndarray) and raw.dtype == object):
        return any(cell is None for cell in raw)
    # An Arrow null among strings comes to scikit-learn as None, unless pandas stands between.
    return hasattr(raw, "null_count") and not hasattr(given, "iloc") and is_text(prepare(raw))
