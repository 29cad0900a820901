"""Parquet and Arrow. Both can unpack to far more than their size, so sizes are checked before decoding."""

import re
import struct
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...core.limits import MIB
from ...core.notices import notice
from ...errors import FeaturizerError, InvalidData, UnsupportedFormat
from ..cells.arrays import is_list, is_string
from ..cells.pandas_types import without_pandas_types
from .base import Absent, Batch, Context, Source, Tabular
from .content import Content, unreadable
from .memory import arrow_header, ordered_columns

_BATCH_BYTES = 32 * MIB
_FRAME_MAGICS = (0xFD2FB528, 0x184D2204)  # zstd and LZ4
_PARQUET_NAME = re.compile(r"\.(?:parquet|parq|pq)$", re.IGNORECASE)
# What each keeps beside its Parquet files, and how to get its rows.
_TABLE_FORMATS = {
    "Delta": ("_delta_log", "deltalake.DeltaTable(path).to_pyarrow_table()"),
    "Hudi": (".hoodie", "pyarrow.Table.from_batches(hudi.HudiTable(path).read_snapshot())"),
    "Iceberg": ("metadata/*.metadata.json*", "pyiceberg's table.scan().to_arrow()"),
}


class _Columnar(Tabular):
    format: str

    def __init__(self, data: bytes | Path, context: Context, spool: object = None) -> None:
        self._data, self._spool, self.context = data, spool, context
        with self._open() as file:
            self._schema = self._read_schema(file)
            header, self.categorical = arrow_header(self._schema)
        self.ordered = ordered_columns(self._schema)
        super().__init__(context, {"format": self.format}, header)

    @abstractmethod
    def _read_schema(self, file: Any) -> Any: ...

    @abstractmethod
    def _read_batches(self, file: Any, positions: Sequence[int], size: int) -> Iterator[Batch]: ...

    @contextmanager
    def _open(self) -> Iterator[Any]:
        data = self._data
        with pa.BufferReader(data) if isinstance(data, bytes) else pa.OSFile(str(data)) as file:
            try:
                yield file
            except FeaturizerError:
                raise
            except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
                detail = (
                    f"The {self.format.title()} data is damaged or cut short ({str(error)[:200].strip()})."
                )
                raise unreadable(detail) from None

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        decoded, notes = 0, [self._schema.field(position).metadata for position in positions]
        with self._open() as file:
            for rows, columns in self._read_batches(file, positions, size):
                self.context.check_bytes(decoded + rows * 8)
                for column in columns:
                    column.validate(full=True)  # bad offsets would otherwise be followed
                    if len(column) != rows:
                        raise ValueError("the columns differ in length")
                sizes: Any = sum(sorted(map(_row_bytes, columns), key=lambda each: type(each) is not int))
                total = int(sizes.sum()) if np.ndim(sizes) else sizes * rows
                decoded += total
                self.context.check_bytes(decoded)
                self.context.limits.check("max_row_bytes", int(np.max(sizes, initial=0)), "A row")
                columns = list(map(without_pandas_types, columns, notes))
                step = max(1, rows * _BATCH_BYTES // total) if total > 2 * _BATCH_BYTES else max(rows, 1)
                for start in range(0, rows, step):
                    yield Batch(min(step, rows - start), [column[start : start + step] for column in columns])


def _row_bytes(column: Any) -> Any:
    """About what each row takes once it is read: one number for all rows, or an array."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        sizes = _row_bytes(column.dictionary)
        if np.ndim(sizes) and len(sizes):
            return sizes[column.indices.fill_null(0).to_numpy()]
    elif is_string(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        strings = column.cast(pa.large_string()) if pa.types.is_string_view(kind) else column
        return pc.binary_length(strings).fill_null(0).to_numpy().astype(np.int64) + 4
    elif is_list(kind):
        return pc.list_value_length(column).fill_null(0).to_numpy().astype(np.int64) * 8 + 4
    return 8


class ParquetSource(_Columnar):
    format = "parquet"

    def _read_schema(self, file: Any) -> Any:
        parquet = pq.ParquetFile(file)
        metadata = parquet.metadata
        self.context.limits.check("max_columns", metadata.num_columns, "The number of columns")
        self.rows = rows = sum(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
        self.context.check_bytes(rows * 8)
        return parquet.schema_arrow

    def _read_batches(self, file: Any, positions: Sequence[int], size: int) -> Iterator[Batch]:
        fields = [self._schema.field(position) for position in positions]
        names = [field.name for field in fields]
        # As dictionaries, repeats of a long string take no room until their size has been checked.
        strings = [each.name for each in fields if is_string(each.type) or pa.types.is_binary(each.type)]
        # In nanoseconds, Spark's INT96 timestamps would wrap round outside the years 1677 to 2262.
        parquet = pq.ParquetFile(
            file, read_dictionary=strings, buffer_size=MIB, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        sizes = list(self._group_sizes(parquet, set(names)))
        self.context.check_bytes(sum(decoded for _, decoded in sizes))
        for group, (rows, decoded) in enumerate(sizes):
            row_bytes = decoded // max(rows, 1) + 1
            self.context.limits.check("max_row_bytes", row_bytes, "A row")
            step = max(1, min(size, 1 << 20, _BATCH_BYTES // row_bytes))
            for batch in parquet.iter_batches(step, [group], names, use_threads=False):
                self.position.share = group / len(sizes)
                yield Batch(
                    batch.num_rows,
                    [batch.column(batch.schema.get_all_field_indices(name)[0]) for name in names],
                )

    @staticmethod
    def _group_sizes(parquet: Any, names: set[str]) -> Iterator[tuple[int, int]]:
        """Each row group's rows, and the bytes that these columns at least decode to."""
        metadata = parquet.metadata
        paths = (metadata.schema.column(leaf).path for leaf in range(metadata.num_columns))
        leaves = [
            leaf
            for leaf, path in enumerate(paths)
            if any(
                path[:end] in names
                for end in (None, *(at for at, letter in enumerate(path) if letter == "."))
            )
        ]
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = map(group.column, leaves)
            yield (
                group.num_rows,
                sum(max(each.total_uncompressed_size, 4 * each.num_values) for each in chunks),
            )


class ArrowSource(_Columnar):
    format = "arrow"

    def _read_schema(self, file: Any) -> Any:
        self._is_file = file.read(6) == b"ARROW1"
        total = 0
        for size in map(_unpacked_size, self._bodies(file)):
            total += size
            self.context.check_bytes(total)
            self.context.check_document(size, "A compressed Arrow batch")
        return self._reader(file).schema

    def _reader(self, file: Any) -> Any:
        file.seek(0)
        opener = pa.ipc.open_file if self._is_file else pa.ipc.open_stream
        return opener(file, options=pa.ipc.IpcReadOptions(use_threads=False))

    def _bodies(self, file: Any) -> Iterator[Any]:
        """The bytes of each batch that is compressed. Arrow would unpack it all at once, however large."""
        file.seek(8 if self._is_file else 0)
        if self._is_file and file.read(4) != b"\xff" * 4:  # not laid out as a stream: look at all of it
            yield from Content(self._data, self.context).chunks(8 * MIB)
            return
        file.seek(8 if self._is_file else 0)
        for message in pa.ipc.MessageReader.open_stream(file):
            if message.body is not None and message.body.size >= 16:
                size, magic = struct.unpack_from("<qI", message.body)
                if size == -1 or magic in _FRAME_MAGICS:  # -1: a buffer that did not shrink
                    yield message.body

    def _read_batches(self, file: Any, positions: Sequence[int], size: int) -> Iterator[Batch]:
        reader = self._reader(file)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if self._is_file else reader:
            self.position.share = file.tell() / file.size()
            yield Batch(batch.num_rows, [batch.column(position) for position in positions])


def _unpacked_size(body: Any) -> int:
    """Each compressed buffer starts with its size, and then its codec's magic number."""
    words = np.frombuffer(body, "<i8", len(body) // 8)
    low = words.view("<u4")[2::2]
    found = np.flatnonzero((low == _FRAME_MAGICS[0]) | (low == _FRAME_MAGICS[1]))
    sizes = words[found[words[found + 1] >> 32 != 0]]  # a frame goes on after its magic; an integer does not
    return int(sizes[(sizes > 0) & (sizes < 1 << 44)].sum())


class ParquetFolder(Source):
    """The Parquet files under a folder, in the order of their paths. Folders named key=value add a column."""

    def __init__(self, folder: Path, context: Context) -> None:
        super().__init__(context, {"format": "parquet"})
        self._folder, self._paths = folder, parquet_files(folder)
        first = ParquetSource(self._paths[0], context)
        self._names = list(dict.fromkeys([*first.names, *self._partition(self._paths[0])]))
        self.categorical, self.ordered, self.repeated = first.categorical, first.ordered, first.repeated
        context.check_bytes(sum(path.stat().st_size for path in self._paths), "The folder")
        if others := sorted(set(_visible_files(folder)) - set(self._paths)):
            detail = f"Files that are not Parquet, such as {others[0].name!r}, were left out."
            self.warnings.append(notice("files_skipped", detail, count=len(others)))

    @property
    def names(self) -> list[str]:
        return self._names

    def _partition(self, path: Path) -> dict[str, str | None]:
        pairs = (
            unquote(part).split("=", 1) for part in path.relative_to(self._folder).parts[:-1] if "=" in part
        )
        return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}

    def batches(self, names: Sequence[str], size: int) -> Iterator[Batch]:
        for done, path in enumerate(self._paths):
            part, partition = ParquetSource(path, self.context), self._partition(path)
            if odd := {*part.names, *partition} ^ set(self._names):
                raise InvalidData(f"{path.name} and {self._paths[0].name} differ in the column {min(odd)!r}.")
            self.position.share = done / len(self._paths)
            for rows, columns in part.batches(names, size):
                for at, name in enumerate(names):
                    if name in partition and isinstance(columns[at], Absent):
                        columns[at] = pa.repeat(pa.scalar(partition[name], pa.string()), rows)
                yield Batch(rows, columns)


def parquet_files(folder: Path) -> list[Path]:
    """Whatever their names, as pyarrow takes them. One that is named so counts even if it is damaged."""
    _refuse_table_format(folder)
    paths = [path for path in _visible_files(folder) if _PARQUET_NAME.search(path.name) or _is_parquet(path)]
    if not paths:
        raise unreadable(f"The folder {folder.name!r} holds no Parquet files.")
    return sorted(paths)


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts):
            yield path


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _refuse_table_format(folder: Path) -> None:
    """Such a table's files still hold its deleted and replaced rows, and so do those of one partition."""
    root = folder.resolve()
    while "=" in root.name:
        root = root.parent
    for name, (sign, how) in _TABLE_FORMATS.items():
        beside = root.parent.glob(sign) if (name, root.name) == ("Iceberg", "data") else ()
        if any(chain(root.glob(sign), beside, folder.rglob(sign))):
            raise UnsupportedFormat(
                f"The folder {folder.name!r} belongs to a table in the {name} format, whose files also hold "
                f"deleted rows. Pass the table's current rows, as from {how}, or export them to Parquet."
            )
