"""Tables as request bodies: records as JSON, files as they are, and everything else as Arrow."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ..core.limits import LIBRARY_LIMITS, MIB
from ..core.table import Input
from ..errors import InvalidData
from ..formats.cells.raw import Raw, is_sparse
from ..formats.cells.values import native
from ..formats.options import DEFAULT_OPTIONS
from ..formats.sources import Context, Source, open_source
from ..formats.sources.base import batch_rows, match_names
from ..formats.sources.elsewhere import is_elsewhere, is_stream, local_copy
from ..formats.sources.records import Records

ARROW = "application/vnd.apache.arrow.stream"
JSON = "application/json"
_MOST_BYTES = 16 * MIB  # of one batch: far below the service's default limit


class Body(NamedTuple):
    content: bytes | Path
    content_type: str = "application/octet-stream"  # the service knows files by their content
    rows: int | None = None


def dump_json(document: Any) -> bytes:
    # orjson would write an infinity as null, and refuses integers beyond 64 bits. The service reads both.
    return json.dumps(document, default=_plain, separators=(",", ":")).encode()


def _dump_training_json(document: Any) -> bytes:
    """Durations and offsets are written as such, so that the service learns a column's unit and zone."""

    def plain(value: Any) -> Any:
        if isinstance(value, datetime) and value.tzinfo:
            return value.isoformat()
        cell = _plain(value)
        if isinstance(value, timedelta | np.timedelta64) and cell is not None:
            return f"{'-' * (cell < 0)}PT{abs(cell):.6f}S"
        return cell

    return json.dumps(document, default=plain, separators=(",", ":")).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    cell = native(value)
    if isinstance(cell, datetime) and cell.utcoffset() is not None:
        cell = cell.astimezone(UTC).replace(tzinfo=None)
    if isinstance(cell, date):
        return cell.isoformat().removesuffix("T00:00:00")
    if cell is None or isinstance(cell, str | int | float | list):
        return cell
    # As in the library, a strange cell is an error only in a column that is read.
    return {"python_type": type(value).__name__}


def row_bodies(
    table: Any, inputs: Sequence[Input], matrix_width: int | None, most_rows: int | None
) -> Iterator[Body]:
    """At least one body; with `most_rows` None, exactly one. A file is never split."""
    if is_elsewhere(table) and not is_stream(table):
        with local_copy(table) as copy:
            yield from row_bodies(copy, inputs, matrix_width, most_rows)
        return
    if (file := _as_file(table)) is not None:
        yield file
        return
    table = list(table) if isinstance(table, Iterator) and not is_stream(table) else table
    # A matrix gets its columns' names here, so only here can one of another width be refused.
    trained = {} if matrix_width is None else {"width": matrix_width}
    source = open_source(table, Context(DEFAULT_OPTIONS, LIBRARY_LIMITS, inputs=inputs, trained=trained))
    if isinstance(source, Records):
        records = [table] if isinstance(table, Mapping) else table
        for start in range(0, len(records) or 1, most_rows or len(records) or 1):
            yield from _halved(records[start : most_rows and start + most_rows], most_rows is not None)
        return
    found = match_names([column.name for column in inputs], source.names)
    # With a column absent, the service needs the other names to suggest one.
    names = source.names if None in found else [name for name in found if name is not None]
    for batch in _arrow_batches(source, names, most_rows or source.rows or 1 << 62):
        yield from _halved(batch, most_rows is not None)


@contextmanager
def upload_body(table: Any) -> Iterator[Body]:
    """A whole training table. A large one waits in a temporary file."""
    if is_elsewhere(table):
        with local_copy(table) as copy, upload_body(copy) as body:
            yield body
        return
    if (file := _as_file(table)) is not None:
        yield file
        return
    table = list(table) if isinstance(table, Iterator) else table
    source = open_source(table, Context(DEFAULT_OPTIONS, LIBRARY_LIMITS))
    if isinstance(source, Records):
        if len(table) < 2:  # one line of JSON Lines could be taken for columns
            yield Body(_dump_training_json(table), JSON)
        else:
            yield Body(b"".join(_dump_training_json(each) + b"\n" for each in table), "application/x-ndjson")
        return
    if "width" in source.read_as and not is_sparse(table):
        rows = table if isinstance(table, list | tuple) else np.asanyarray(table).tolist()
        # Without names, the version will know its width. A first row of strings would be taken for names.
        if rows and not all(isinstance(cell, str) for cell in rows[0]):
            yield Body(_dump_training_json(rows), JSON)
            return
    import pyarrow as pa

    with TemporaryDirectory(prefix="featurizers-") as folder, ExitStack() as stack:
        path, writer, schema = Path(folder) / "table.arrows", None, None
        for batch in _arrow_batches(source, source.names, batch_rows(len(source.names))):
            writer = writer or stack.enter_context(pa.ipc.new_stream(str(path), batch.schema))
            schema = schema or batch.schema
            try:
                writer.write(batch.cast(schema))
            except pa.ArrowException as error:
                raise InvalidData(f"A column changes its type from one file to the next: {error}") from None
        stack.close()
        yield Body(path, ARROW)


def _as_file(table: Any) -> Body | None:
    if isinstance(table, bytes | bytearray | memoryview):
        return Body(bytes(table))
    if not isinstance(table, str | os.PathLike) or Path(table).is_dir():
        return None
    Path(table).stat()  # a missing file fails here, before any request
    return Body(Path(table))


def _halved(rows: Any, may_split: bool) -> Iterator[Body]:
    """Records or an Arrow table, in as many bodies as their size needs."""
    content, kind = (
        (dump_json({"rows": rows}), JSON) if isinstance(rows, Sequence) else (_stream(rows), ARROW)
    )
    if may_split and len(content) > _MOST_BYTES and len(rows) > 1:
        del content
        yield from _halved(rows[: len(rows) // 2], True)
        yield from _halved(rows[len(rows) // 2 :], True)
    else:
        yield Body(content, kind, len(rows))


def _stream(table: Any) -> bytes:
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return bytes(sink.getvalue())


def _arrow_batches(source: Source, names: Sequence[str], size: int) -> Iterator[Any]:
    """Arrow tables of one schema, at least one."""
    import pyarrow as pa

    from ..formats.rows.carried import Carrier

    carriers = {name: Carrier(source, [name]) for name in names}

    def array_of(name: str, raw: Raw) -> Any:
        if is_sparse(raw):
            if source.context.inputs is None:
                raise InvalidData(
                    "A sparse matrix cannot be uploaded. Fit it locally, and import the version."
                )
            raw = raw.toarray()
        if type(raw) is np.ndarray and raw.dtype.kind in "fiub" and raw.ndim == 2:
            return pa.FixedSizeListArray.from_arrays(raw.ravel(), raw.shape[1])
        if type(raw) is np.ndarray and raw.dtype.kind in "mM" and "s" in np.datetime_data(raw.dtype)[0]:
            return pa.array(raw)  # as Python objects they would lose their nanoseconds
        if name in source.ordered and hasattr(raw, "type"):
            return raw  # its dictionary holds the order
        array = carriers[name].arrays([raw])[name]
        # A training table's categories stay categories, even if they are numbers.
        return array.dictionary_encode() if name in source.categorical else array

    empty = True
    for _, raws in source.batches(names, size):
        empty = False
        arrays = {name: array_of(name, raw) for name, raw in zip(names, raws, strict=True)}
        sent = [
            *arrays,
            *(name for name in arrays if name in source.repeated),
        ]  # the service must see a repeat
        yield pa.table([arrays[name] for name in sent], sent)
    if empty:
        yield pa.table({name: pa.nulls(0) for name in names})
