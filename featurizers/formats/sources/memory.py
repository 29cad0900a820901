"""Tables that are Python objects: records, columns, data frames and matrices."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import Fault, InvalidData, UnsupportedFormat
from ..cells.raw import Raw, is_sparse
from ..cells.values import clean, shown
from .base import Batch, Context, Source, Tabular, match_names, transposed
from .records import Records

INDEX_PREFIX = "__index_level_"  # pandas' unnamed index, in Arrow and Parquet


class Columns(Tabular):
    """`column` gives the cells at a position, and is asked only for those that are needed."""

    rows: int

    def __init__(
        self,
        context: Context,
        read_as: dict[str, Any],
        header: Sequence[Any],
        rows: int,
        column: Callable[[int], Raw],
    ) -> None:
        super().__init__(context, read_as, header)
        self.rows = rows
        self._column = column

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        yield Batch(self.rows, [self._column(position) for position in positions])


class Matrix(Columns):
    def __init__(self, context: Context, read_as: dict[str, Any], header: list[str], matrix: Any) -> None:
        super().__init__(context, read_as, header, len(matrix), lambda at: matrix[:, at])
        self._matrix = matrix

    def float_matrix(self, names: Sequence[str]) -> Any:
        matrix = self._matrix
        is_plain = type(matrix) is np.ndarray and matrix.dtype in (np.float64, np.float32)
        return matrix if is_plain and names == self.names else None


def open_object(data: Any, context: Context) -> Source:
    read_as = {"format": "memory"}
    library = _library(data)
    if isinstance(data, Mapping):
        return open_mapping(data, context, read_as)
    if isinstance(data, list | tuple):
        return open_list(data, context, read_as)
    if library == "pandas" and hasattr(data, "columns"):
        source = Columns(context, read_as, list(data.columns), len(data), lambda at: _raw(data.iloc[:, at]))
        if context.inputs is None:
            source.categorical, source.ordered = _categorical(data.dtypes.items())
        return source
    if library == "polars" and hasattr(data, "columns"):
        return _open_polars(data.collect() if hasattr(data, "collect") else data, context)
    if is_sparse(data):
        return _open_matrix(_raw(data), context)
    if library != "pandas" and hasattr(data, "__arrow_c_stream__") and not hasattr(data, "type"):
        import pyarrow as pa

        return _open_arrow(data if isinstance(data, pa.Table) else pa.table(data), context)
    if hasattr(data, "__array__"):
        return _open_matrix(data if isinstance(data, np.ma.MaskedArray) else np.asarray(data), context)
    if isinstance(data, Iterator):
        return open_list(list(data), context, read_as)
    raise UnsupportedFormat(
        f"A {type(data).__name__} is not a table. Give records, a dict of columns, a data frame, "
        "an Arrow table, a 2-D array or a path."
    )


def open_list(rows: Sequence[Any], context: Context, read_as: dict[str, Any]) -> Source:
    if len(rows) and isinstance(rows[0], list | tuple | np.ndarray):
        header = _unnamed_header(len(rows[0]), context, read_as)
        if header == ["x"]:
            return Columns(context, read_as, header, len(rows), lambda _: rows)
        return open_rows(header, rows, context, read_as)
    return Records.of_list(context, read_as, rows)


def open_rows(
    header: Sequence[Any], rows: Sequence[Any], context: Context, read_as: dict[str, Any]
) -> Source:
    """Rows of cells in the order of `header`."""
    if not (set(map(type, rows)) <= {list, tuple, np.ndarray} and set(map(len, rows)) <= {len(header)}):
        for row, cells in enumerate(rows):
            if not isinstance(cells, list | tuple | np.ndarray) or len(cells) != len(header):
                detail = f"Row {row} is {shown(cells)}, but must be a list of {len(header)} cells."
                raise InvalidData(detail, code="ragged_row", errors=[Fault(detail=detail, row=row)])
    return Columns(context, read_as, header, len(rows), transposed(rows, len(header)).__getitem__)


def open_mapping(data: Mapping[Any, Any], context: Context, read_as: dict[str, Any]) -> Source:
    """A dict of columns, or at transform a single record."""
    if context.inputs is not None and _is_record(data, context):
        return Records.of_list(context, read_as, [data])
    columns = [_raw(column) for column in data.values()]
    for name, column in zip(data, columns, strict=True):
        if not _is_column(column):
            raise InvalidData(f"Column {shown(name)} is {shown(column)}, but must be a list of cells.")
    lengths = [column.shape[0] if is_sparse(column) else len(column) for column in columns]
    for name, length in zip(data, lengths, strict=True):
        if length != lengths[0]:
            raise InvalidData(f"Column {shown(name)} has {length} rows, but the first has {lengths[0]}.")
    source = Columns(context, read_as, list(data), max(lengths, default=0), columns.__getitem__)
    source.categorical, source.ordered = _categorical(
        (name, getattr(column, "dtype", getattr(column, "type", ""))) for name, column in data.items()
    )
    return source


def _open_polars(frame: Any, context: Context) -> Source:
    source = Columns(context, {"format": "memory"}, frame.columns, len(frame), lambda at: _raw(frame[:, at]))
    source.categorical, source.ordered = _categorical(frame.schema.items())
    return source


def _categorical(dtypes: Iterable[tuple[Any, Any]]) -> tuple[list[str], list[str]]:
    """The columns that pandas, polars or Arrow calls categories, and those of them that have an order."""
    ordered = {
        clean(str(name)): getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
        for name, dtype in dtypes
        if type(dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum", "DictionaryType")
    }
    return list(ordered), [name for name in ordered if ordered[name]]


def _is_column(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return is_sparse(value) or (hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping))


def _is_record(data: Mapping[Any, Any], context: Context) -> bool:
    if not data or not all(map(_is_column, data.values())):
        return True
    inputs = context.inputs or ()
    if any(column.type != "vector" for column in inputs):
        return False
    # With only vectors to go by, a record holds numbers where columns hold lists.
    sent = {clean(str(name)): value for name, value in data.items()}
    found = match_names([column.name for column in inputs], sent)
    cells = (_raw(sent[name]) for name in found if name is not None)
    return any(
        getattr(each, "ndim", 1) == 1 and any(isinstance(cell, int | float | np.number) for cell in each[:99])
        for each in cells
    )


def _library(value: Any) -> str:
    """Known by name, so that a library is never imported just to rule it out."""
    modules = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((module for module in modules if module in ("pandas", "polars")), "")


def _raw(column: Any) -> Raw:
    if isinstance(column, list | tuple):
        return column
    if is_sparse(column):
        if column.ndim != 2 or column.dtype.kind == "c":
            raise InvalidData("A sparse matrix must have two dimensions and real values.")
        return column.tocsr()
    if isinstance(column, np.ndarray):
        if column.ndim > 2:
            raise InvalidData(f"An array has {column.ndim} dimensions. Reshape it to (rows, values).")
        return np.asarray(column) if isinstance(column, np.matrix) else column
    library = _library(column)
    if library == "polars":
        return column.to_list() if str(column.dtype) in ("Object", "Int128", "UInt128") else column.to_arrow()
    if library != "pandas":
        return list(column) if isinstance(column, range) else column
    kind = getattr(column, "dtype", None)
    if kind is None or str(kind).startswith("Sparse") or (isinstance(kind, np.dtype) and kind.kind != "O"):
        return np.asarray(column)
    import pyarrow as pa

    from ..cells.pandas_types import without_pandas_types

    try:
        return column.tolist() if isinstance(kind, np.dtype) else without_pandas_types(pa.array(column))
    except (pa.ArrowException, TypeError, ValueError, OverflowError):  # categories of mixed types
        return column.tolist()


def arrow_header(schema: Any) -> tuple[list[str | None], list[str]]:
    """The names of an Arrow schema's columns, and those that are categories."""
    header = [None if name.startswith(INDEX_PREFIX) else name for name in schema.names]
    try:  # Parquet keeps only dictionaries of strings. pandas notes its other categories beside the data.
        columns = schema.pandas_metadata["columns"]
        noted = {each["field_name"] for each in columns if each["pandas_type"] == "categorical"}
    except (LookupError, TypeError, ValueError, RecursionError):
        noted = set()
    declared = _categorical(zip(schema.names, schema.types, strict=True))[0]
    return header, [*declared, *(clean(name) for name in schema.names if name in noted)]


def ordered_columns(schema: Any) -> list[str]:
    return _categorical(zip(schema.names, schema.types, strict=True))[1]


def _open_arrow(table: Any, context: Context) -> Source:
    from ..cells.pandas_types import without_pandas_types

    def column(position: int) -> Raw:
        return without_pandas_types(table.column(position), table.field(position).metadata)

    header, categorical = arrow_header(table.schema)
    source = Columns(context, {"format": "memory"}, header, table.num_rows, column)
    source.categorical, source.ordered = categorical, ordered_columns(table.schema)
    return source


def _unnamed_header(width: int, context: Context, read_as: dict[str, Any]) -> list[str]:
    """x0, x1, ..., or just x for a version that takes each row as one vector."""
    read_as["width"] = width
    expected = context.trained.get("width", width)
    if expected != width:
        raise InvalidData(f"The rows have {width} unnamed columns, but those at fit had {expected}.")
    if [(column.name, column.type) for column in context.inputs or ()] == [("x", "vector")]:
        return ["x"]
    context.limits.check("max_columns", width, "The number of columns")
    return [f"x{position}" for position in range(width)]


def _open_matrix(matrix: Any, context: Context) -> Source:
    read_as: dict[str, Any] = {"format": "memory"}
    if matrix.dtype.names and matrix.ndim == 1:
        return open_mapping({name: matrix[name] for name in matrix.dtype.names}, context, read_as)
    if matrix.ndim != 2:
        raise InvalidData(
            f"Expected a 2-D array of (rows, columns), but got {matrix.ndim}-D. Reshape your data: "
            "array.reshape(-1, 1) for one column, or array.reshape(1, -1) for one row."
        )
    rows, width = matrix.shape
    if is_sparse(matrix) and context.inputs is None:
        return Columns(context, {**read_as, "width": width}, ["x"], rows, lambda _: matrix)
    header = _unnamed_header(width, context, read_as)
    if header == ["x"]:
        return Columns(context, read_as, header, rows, lambda _: matrix)
    return Matrix(context, read_as, header, matrix.toarray() if is_sparse(matrix) else matrix)
