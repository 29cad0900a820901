"""Arrow streams, such as a DuckDB relation or an ADBC result. They give their rows once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...core.limits import MIB
from ...errors import FeaturizerError, UnsupportedFormat
from .base import BATCH_ROWS, Batch, Context, Tabular
from .memory import arrow_header

_BATCH_BYTES = 16 * MIB
_MOST_BYTES_IN_MEMORY = 32 * MIB


class ArrowStream(Tabular):
    def __init__(self, stream: Any, context: Context) -> None:
        reader = _open_reader(stream)
        self._batches: Iterator[Any] | None = _batches_of(reader)
        header, self.categorical = arrow_header(reader.schema)
        super().__init__(context, {"format": "memory"}, header)

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        batches, self._batches = self._batches, None
        if batches is None:
            raise UnsupportedFormat("An Arrow stream can be read only once. Save it as a Parquet file first.")
        for table in regrouped((batch.select(positions) for batch in batches), size, most_bytes=None):
            yield Batch(table.num_rows, table.columns)


def table_or_file(stream: Any, path: Path) -> Any:
    """A short stream as a table. A long one is written to `path`, which is returned."""
    reader = _open_reader(stream)
    tables, first, held = regrouped(_batches_of(reader)), [], 0
    for table in tables:
        first.append(table)
        if (held := held + table.nbytes) > _MOST_BYTES_IN_MEMORY:
            write_stream(chain(first, tables), path)
            return path
    return pa.concat_tables(first) if first else reader.schema.empty_table()


def write_stream(tables: Iterator[Any], path: Path) -> None:
    """At least one table, and all of one schema, as an Arrow file."""
    first = next(tables)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.combine_chunks())


def regrouped(
    batches: Iterable[Any], rows: int = BATCH_ROWS, most_bytes: int | None = _BATCH_BYTES
) -> Iterator[Any]:
    """Tables of `rows` rows, or fewer where rows are long. A producer's batches have from one row to millions."""
    waiting: list[Any] = []
    count = size = 0
    for batch in batches:
        while batch.num_rows:
            head, batch = batch.slice(0, rows - count), batch.slice(min(rows - count, batch.num_rows))
            waiting.append(head)
            count, size = count + head.num_rows, size + head.nbytes
            if count == rows or (most_bytes is not None and size > most_bytes):
                yield pa.Table.from_batches(waiting)
                waiting, count, size = [], 0, 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def without_trailing_zeros(numbers: Any) -> Any:
    """Decimal text as a number's own label, so that 12.50 is the category 12.5 and a long id keeps its digits.

    >>> without_trailing_zeros(pa.array(["12.50", "100", "100.00", None])).to_pylist()
    ['12.5', '100', '100', None]
    """
    trimmed = pc.ascii_rtrim(pc.ascii_rtrim(numbers, "0"), ".")
    return pc.if_else(pc.match_substring(numbers, "."), trimmed, numbers)


def _open_reader(stream: Any) -> Any:
    if hasattr(type(stream), "read_next_batch"):
        return stream
    if not hasattr(type(stream), "__arrow_c_stream__"):
        return stream.fetch_record_batch()
    try:
        return pa.RecordBatchReader.from_stream(stream)
    except pa.ArrowInvalid as error:
        raise UnsupportedFormat(f"The {type(stream).__name__} is not a stream of tables ({error}).") from None


def _batches_of(reader: Any) -> Iterator[Any]:
    try:
        for batch in reader:
            for position, field in enumerate(batch.schema):
                # ADBC has no Arrow type for PostgreSQL's numeric, and sends its text.
                if isinstance(field.type, pa.OpaqueType) and field.type.type_name == "numeric":
                    numbers = without_trailing_zeros(batch.column(position).storage)
                    batch = batch.set_column(position, field.name, numbers)
            yield batch
    except MemoryError:
        raise
    except Exception as error:  # each producer has errors of its own
        detail = f"The Arrow stream broke off: {str(error).strip()[:300]}"
        raise FeaturizerError(detail, code="source_unavailable") from error
