"""Data that is neither in memory nor on this disk: s3:// paths, Arrow streams and database cursors."""

import os
import re
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.limits import LIBRARY_LIMITS
from ...errors import UnsupportedFormat
from .base import Context, Source
from .memory import open_object

_URL = re.compile(r"((?:jdbc:)?[a-z][a-z0-9+_]{1,30})://", re.IGNORECASE)
_FILE_SCHEMES = {"http", "https", "ftp", "sftp", "file", "gs", "gcs", "az", "abfs", "abfss", "hdfs", "s3a"}
_QUERY_ADVICE = (
    "Run the query with an ADBC driver and pass `cursor.fetch_record_batch()`, or pass a DuckDB relation or "
    "`pandas.read_sql(query, connection)`. A service reads tables from the sources that it names with --source."
)


def is_url(source: Any) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def is_elsewhere(source: Any) -> bool:
    return is_url(source) or is_stream(source) or hasattr(type(source), "fetchone")


def open_elsewhere(source: Any, context: Context) -> Source:
    """A stream is read as it comes. What is downloaded goes when the result does."""
    if is_stream(source):
        from .streams import ArrowStream

        return ArrowStream(source, context)
    if not is_url(source):
        return open_object(_records_of_cursor(source), context)
    from .files import open_file

    with ExitStack() as stack:
        opened = open_file(stack.enter_context(local_copy(source)), context)
        weakref.finalize(opened, stack.pop_all().close)
    return opened


@contextmanager
def local_copy(source: Any) -> Iterator[Any]:
    """The same rows in a form that can be read more than once. Large ones wait in a temporary folder."""
    if not is_elsewhere(source):
        yield source
    elif is_url(source) or is_stream(source):
        with TemporaryDirectory(prefix="featurizers-") as folder:
            yield _download(source, Path(folder)) if is_url(source) else _keep(source, Path(folder))
    else:
        yield _records_of_cursor(source)


def is_stream(source: Any) -> bool:
    """Frames, tables and arrays offer a stream too, but are in memory already."""
    kind = type(source)  # a DuckDB relation answers to the names of its columns
    if not (hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "fetch_record_batch")):
        return False
    libraries = {each.__module__.partition(".")[0] for each in kind.__mro__}
    return hasattr(kind, "read_next_batch") or libraries.isdisjoint(("pandas", "polars", "pyarrow"))


def _keep(stream: Any, folder: Path) -> Any:
    from .streams import table_or_file

    return table_or_file(stream, folder / "stream.arrows")


def _download(url: str, folder: Path) -> Path:
    # A URL may hold a password, so no message repeats more than its scheme.
    scheme = url.partition("://")[0].lower()
    if scheme in _FILE_SCHEMES:
        raise UnsupportedFormat(f"A {scheme}:// address is not read. Give a local path or an s3:// path.")
    if scheme != "s3":
        raise UnsupportedFormat(f"A database URL ({scheme}://) is not a table. {_QUERY_ADVICE}")
    from .s3 import Bucket

    bucket = Bucket(url)
    name = os.path.basename(bucket.key.rstrip("/")).lstrip(".")[-60:] or bucket.name
    bucket.download_table(bucket.key, folder / name, LIBRARY_LIMITS)
    return folder / name


def _records_of_cursor(cursor: Any) -> list[Any]:
    first = cursor.fetchone() if getattr(cursor, "description", True) else None
    if not isinstance(first, Mapping):
        raise UnsupportedFormat(f"A plain database cursor's rows have no names or types. {_QUERY_ADVICE}")
    return [first, *cursor.fetchall()]
