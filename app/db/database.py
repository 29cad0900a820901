"""Connections and transactions, alike on SQLite and PostgreSQL."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from sqlalchemy import URL, Connection, exc, make_url, select, update

from ..base.logs import event
from ..base.problems import CannotStart, is_database_away
from ..base.settings import Settings
from .backends import postgres, sqlite
from .tables import registry

P = ParamSpec("P")
T = TypeVar("T")

# A replica trusts what it read for this long, so a change is reported this long after its commit.
FRESH_SECONDS = 0.1
SQLITE_FILE = "featurizers.db"

# Tells whether the client of the current request has gone.
caller_left: ContextVar[Callable[[], bool]] = ContextVar("caller_left", default=lambda: False)

_SLOW_SECONDS = 0.5
_PAUSE_SECONDS = 1.0  # after a timeout, so that the calls in line do not each wait for their own
_LOG_AGAIN_SECONDS = 60
_CLOCKS = {
    "sqlite": "SELECT (julianday('now') - 2440587.5) * 86400.0",
    "postgresql": "SELECT extract(epoch FROM clock_timestamp())",
}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = _url_of(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        timeout = settings.database_timeout_seconds
        self.engine = (
            sqlite.open_engine(self.url) if self.is_sqlite else postgres.open_engine(self.url, timeout)
        )
        # Calls wait for a connection on the event loop, where they hold no thread that other work needs.
        self._readers, self._writers = CapacityLimiter(8), CapacityLimiter(4)
        self._paused_until = 0.0
        self._logged_until: dict[str, float] = {}

    def __str__(self) -> str:
        hosts = {key: self.url.query[key] for key in ("host", "port") if key in self.url.query}
        return self.url.set(query=hosts).render_as_string(hide_password=True)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one state of the database."""
        with self._connection() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                _use_our_schema(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Writers take turns, so what one has checked still holds when it commits. Keep the block short."""
        with self._connection() as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                _use_our_schema(connection)
                postgres.set_write_timeouts(connection)
                connection.execute(select(registry.c.id).with_for_update())
            yield connection

    async def read(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **named: P.kwargs
    ) -> T:
        """`work(connection, ...)` in a transaction, off the event loop."""

        def run() -> T:
            with self.reading() as connection:
                return work(connection, *args, **named)

        return await to_thread.run_sync(run, limiter=self._readers)

    async def write(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **named: P.kwargs
    ) -> T:
        """A write that was held up until its caller gave up is rolled back: it would now be a surprise."""
        asked, cancelled = monotonic(), threading.Event()

        def run() -> T:
            with self.writing() as connection:
                result = work(connection, *args, **named)
                if monotonic() - asked > _SLOW_SECONDS and (cancelled.is_set() or caller_left.get()()):
                    raise exc.TimeoutError("a write was rolled back, since its client had stopped waiting")
                return result

        try:
            return await to_thread.run_sync(run, limiter=self._writers)
        finally:
            cancelled.set()

    def is_read_only(self, connection: Connection) -> bool:
        if self.is_sqlite:
            return not os.access(self.url.database or "", os.W_OK)
        return postgres.is_read_only(connection)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        began = monotonic()
        if began < self._paused_until:
            raise exc.TimeoutError("the database has just failed to answer")
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.SQLAlchemyError as error:
            if (
                isinstance(error, exc.DBAPIError)
                and is_database_away(error)
                and monotonic() - began > _SLOW_SECONDS
            ):
                self._paused_until = monotonic() + _PAUSE_SECONDS
            self._log(reason_of(error))
            raise

    def _log(self, reason: str) -> None:
        """Here, since background work outlasts an outage by ignoring its errors."""
        at = monotonic()
        if self._logged_until.get(reason, 0) < at:
            recent = {each: until for each, until in self._logged_until.items() if until > at}
            self._logged_until = recent | {reason: at + _LOG_AGAIN_SECONDS}
            event("database error", logging.ERROR, reason=reason)


def reason_of(error: exc.SQLAlchemyError) -> str:
    """The driver's own words, unless they may quote a value."""
    cause = error.orig if isinstance(error, exc.StatementError) else error
    about_the_database = exc.OperationalError | exc.ProgrammingError | exc.InternalError | exc.TimeoutError
    if isinstance(error, about_the_database) or type(error) is exc.DatabaseError:
        return str(cause).strip().partition("\n")[0]
    return type(cause).__name__


def now(connection: Connection) -> float:
    """The database's clock, which is the only one that all replicas share."""
    return float(connection.exec_driver_sql(_CLOCKS[connection.dialect.name]).scalar_one())


def next_revision(connection: Connection) -> int:
    """Tell the replicas that versions, aliases or keys have changed."""
    raised = update(registry).values(revision=registry.c.revision + 1).returning(registry.c.revision)
    return int(connection.execute(raised).scalar_one())


def allow_for_bytes(connection: Connection, size: int) -> None:
    """Give this transaction the time to store or fetch a value of that size."""
    if connection.dialect.name == "postgresql":
        postgres.allow_for_bytes(connection, size)


def _use_our_schema(connection: Connection) -> None:
    if "schema" not in connection.info:
        connection.info["schema"] = postgres.find_own_schema(connection)
    postgres.use_schema(connection, connection.info["schema"])


def _url_of(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    advice = "The database URL must be postgresql://user:password@host/name or sqlite:///path/to/file."
    written = settings.database_url.get_secret_value()
    try:
        if written.partition(":")[0].partition("+")[0] in ("postgres", "postgresql"):
            postgres.require_driver()
            return postgres.parse_url(written)
        url = make_url(written)
    except (exc.ArgumentError, ValueError):
        raise CannotStart(advice) from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise CannotStart(advice)
    return url.set(drivername="sqlite")
