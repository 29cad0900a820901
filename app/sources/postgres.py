"""Copies a PostgreSQL table with ADBC. A caller's text is only compared with the catalog, and is never in SQL."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from featurizers.errors import InvalidData, InvalidSpec, nearest_hint
from featurizers.formats.sources.streams import regrouped, without_trailing_zeros, write_stream

from ..base.problems import Problem
from ..base.settings import Settings

_BATCH_BYTES = 4 << 20
_LOCK_WAIT_SECONDS = 30
# The URL's own parameters come after these, and win.
_CONNECTION = (
    "application_name=featurizers&connect_timeout=5"
    "&keepalives_idle=10&keepalives_interval=5&keepalives_count=3"
)
_SESSION = {
    "client_encoding": "UTF8",
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "synchronize_seqscans": "off",  # else a scan joins another one midway, and the rows come in a new order
    "lock_timeout": f"{_LOCK_WAIT_SECONDS}s",
}

_TABLES = """
SELECT n.nspname::text, c.relname::text, c.oid::int8, c.reltuples::float8, pg_table_is_visible(c.oid)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
"""
# Follows domains and arrays down to the type that they are made of.
_COLUMNS = """
WITH RECURSIVE found(position, name, type, modifier, is_array) AS (
    SELECT attnum, attname, atttypid, atttypmod, false FROM pg_catalog.pg_attribute
    WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
  UNION ALL
    SELECT position, name, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
        greatest(modifier, t.typtypmod), is_array OR t.typtype <> 'd'
    FROM found JOIN pg_catalog.pg_type t ON t.oid = type WHERE t.typtype = 'd' OR t.typcategory = 'A'
)
SELECT name::text,
    CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname::text END,
    modifier, is_array
FROM found JOIN pg_catalog.pg_type t ON t.oid = type WHERE t.typtype <> 'd' AND t.typcategory <> 'A'
ORDER BY position
"""
_NUMBERS = ("int2", "int4", "int8", "float4", "float8", "numeric")
# Any other type is read as its text.
_EXPRESSIONS = {
    **dict.fromkeys((*_NUMBERS, "bool"), "{0}"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "CASE WHEN isfinite({0}) THEN {0} END"),
    "interval": "extract(epoch FROM {0})::float8",
    "money": "{0}::numeric::float8",
}
_ARRAY_EXPRESSIONS = {**dict.fromkeys(_NUMBERS, "{0}::float8[]"), "bool": "{0}::int4[]"}
_EXACT_DIGITS = 15

# libpq's messages quote the URL's parts, so they are only searched, and never passed on.
_REFUSED_LOGINS = {
    r"password|authentication|pg_hba|role .* (does not exist|not permitted)": "refused the user or the password",
    r"database .* does not exist|permission denied": "has no such database for this user",
    r"SSL is required|certificate": "did not agree on TLS",
    r"invalid .*(URI|token|value|option|port)|in URI|URI query": "has a URL that is not valid",
}
# An error that comes among the rows has no SQLSTATE. Its text may quote data that a view hides.
_PASSING_FAULTS = {
    r"lock timeout": f"kept the table locked for {_LOCK_WAIT_SECONDS} seconds",
    r"statement timeout": "took longer than the setting max_job_seconds allows",
    r"canceling statement|conflict with recovery": "cancelled the query",
}
_REFUSED_QUERIES = {
    r"permission denied": "does not let its user read that. Grant it SELECT",
    r"read-only transaction": "would have to write to answer, and is only read",
    r"has not been populated": "has not filled that view. Refresh it",
    r"ERROR: ": "failed to compute the rows. Its log has the cause",
}


class _Table(NamedTuple):
    schema: str
    name: str
    oid: int
    estimated_rows: float
    on_search_path: bool

    def spellings(self) -> list[str]:
        names = [self.name, _quoted(self.name)]
        qualified = [f"{schema}.{name}" for schema in (self.schema, _quoted(self.schema)) for name in names]
        return qualified + names * self.on_search_path


class _Column(NamedTuple):
    name: str
    type: str | None
    modifier: int
    is_array: bool

    def expression(self) -> str:
        known = _ARRAY_EXPRESSIONS if self.is_array else _EXPRESSIONS
        return known.get(self.type or "", "{0}::text").format(_quoted(self.name))

    def convert(self, array: Any) -> Any:
        if self.is_array or self.type not in ("enum", "numeric"):
            return array
        if self.type == "enum":
            return array.dictionary_encode()
        digits, decimals = divmod(self.modifier - 4, 1 << 16)
        text = getattr(array, "storage", array)
        # Without a declared fraction it may be an id, with more digits than a float keeps.
        may_be_id = self.modifier < 0 or (not decimals and digits > _EXACT_DIGITS)
        return without_trailing_zeros(text) if may_be_id else text.cast(pa.float64())


def copy_table(
    url: str,
    label: str,
    name: str,
    wanted: Sequence[str] | None,
    target: Path,
    settings: Settings,
    progress: Callable[[float], None],
) -> None:
    """Write the rows that one read-only transaction sees to `target`, as an Arrow stream."""
    with _read_only(url, label, settings.max_job_seconds) as cursor:
        with _explaining(label):
            table = _find_table(cursor, name, label)
            columns = _find_columns(cursor, table, wanted)
        settings.check("max_columns", len(columns), "The number of columns", "Name fewer in `columns`.")

        def batches() -> Iterator[Any]:
            selected = ", ".join(column.expression() for column in columns)
            rows = size = 0
            with _explaining(label):
                cursor.execute(f"SELECT {selected} FROM {_quoted(table.schema)}.{_quoted(table.name)}")
                for batch in cursor.fetch_record_batch():
                    rows, size = rows + batch.num_rows, size + batch.nbytes
                    settings.check("max_upload_bytes", size, "The table", "Take fewer `columns`, or a view.")
                    progress(rows / max(table.estimated_rows, rows, 1) if table.estimated_rows > 0 else 0.0)
                    arrays = list(map(_Column.convert, columns, batch.columns))
                    yield pa.record_batch(arrays, names=[column.name for column in columns])
            if not rows:
                raise InvalidData(f"The table {name!r} has no rows.", code="no_rows")

        write_stream(regrouped(batches()), target)


@contextmanager
def _read_only(url: str, label: str, most_seconds: float) -> Iterator[Any]:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        detail = f"{label} needs its driver, which the service lacks: pip install 'featurizers[sql]'."
        raise Problem("source_unavailable", detail) from None
    address, _, query = url.partition("://")[2].partition("?")
    try:
        connection = dbapi.connect(
            f"postgresql://{address}?{_CONNECTION}&{query}".rstrip("&"), autocommit=True
        )
    except dbapi.Error as error:
        if refused := _reason(error, _REFUSED_LOGINS):
            raise Problem("source_refused", f"{label} {refused}. Its operator must correct that.") from None
        raise Problem("source_unavailable", f"{label} cannot be reached. Try again.") from None
    try:
        cursor = connection.cursor()
        with _explaining(label):
            cursor.executescript("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            session = _SESSION | {"statement_timeout": str(int(min(most_seconds * 1000 + 1, 2**31 - 1)))}
            cursor.executescript("; ".join(f"SET LOCAL {key} = '{value}'" for key, value in session.items()))
        cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(_BATCH_BYTES)})
        yield cursor
    finally:
        with suppress(dbapi.Error):  # the connection may be gone
            connection.close()


@contextmanager
def _explaining(label: str) -> Iterator[None]:
    from adbc_driver_manager import Error

    try:
        yield
    except (Error, OSError, pa.ArrowInvalid) as error:
        passing = _reason(error, _PASSING_FAULTS)
        if not passing and (refused := _reason(error, _REFUSED_QUERIES)):
            raise Problem("source_refused", f"{label} {refused}.") from None
        detail = f"{label} {passing or 'broke off while it was read'}. Nothing was stored. Try again."
        raise Problem("source_unavailable", detail) from None


def _reason(error: Exception, by_pattern: dict[str, str]) -> str | None:
    return next((reason for pattern, reason in by_pattern.items() if re.search(pattern, str(error))), None)


def _find_table(cursor: Any, name: str, label: str) -> _Table:
    cursor.execute(_TABLES)
    tables = [_Table(*row) for row in cursor.fetchall()]
    found = [table for table in tables if name in table.spellings()]
    if len(found) > 1:
        example = f"{_quoted(found[0].schema)}.{_quoted(found[0].name)}"
        raise InvalidSpec.at("/table", f"{name!r} names more than one table. Use quotes, as in {example}.")
    if not found:
        hint = nearest_hint(name, (f"{table.schema}.{table.name}" for table in tables))
        raise Problem("table_not_found", f"{label} has no table or view named {name!r}.{hint}")
    return found[0]


def _find_columns(cursor: Any, table: _Table, wanted: Sequence[str] | None) -> list[_Column]:
    cursor.execute(_COLUMNS.format(oid=table.oid))
    columns = {row[0]: _Column(*row) for row in cursor.fetchall()}
    if not columns:
        raise InvalidData("The table has no columns.", code="no_columns")
    for position, name in enumerate(wanted or ()):
        if name not in columns:
            detail = f"The table has no column {name[:100]!r}.{nearest_hint(name, columns)}"
            raise InvalidSpec.at(f"/columns/{position}", detail)
    return [columns[name] for name in wanted or columns]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
