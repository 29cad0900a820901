"""Connections and transactions, alike on SQLite and PostgreSQL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

from anyio import to_thread
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, select, update

from ..base.problems import CannotStart
from ..base.settings import Settings
from .tables import registry

P = ParamSpec("P")
T = TypeVar("T")

# A replica trusts what it read for this long, so a change is reported this long after its commit.
FRESH_SECONDS = 0.1
SQLITE_FILE = "featurizers.db"

_LOCK_WAIT_SECONDS = 30
_CLOCKS = {
    "sqlite": "SELECT (julianday('now') - 2440587.5) * 86400.0",
    "postgresql": "SELECT extract(epoch FROM clock_timestamp())",
}
# Without these, a database that vanishes from the network holds a thread for a quarter of an hour.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = _url_of(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)

    def __str__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one state of the database."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Writers take turns, so what one has checked still holds when it commits. Keep the block short."""
        with self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # The second setting takes the turn away from a process that froze while it had it.
                connection.exec_driver_sql(
                    f"SELECT set_config('lock_timeout', '{_LOCK_WAIT_SECONDS}s', true), "
                    f"set_config('idle_in_transaction_session_timeout', '{_LOCK_WAIT_SECONDS - 10}s', true)"
                )
                connection.execute(select(registry.c.id).with_for_update())
            yield connection

    async def read(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **named: P.kwargs
    ) -> T:
        """`work(connection, ...)` in a transaction, off the event loop."""

        def run() -> T:
            with self.reading() as connection:
                return work(connection, *args, **named)

        return await to_thread.run_sync(run)

    async def write(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **named: P.kwargs
    ) -> T:
        def run() -> T:
            with self.writing() as connection:
                return work(connection, *args, **named)

        return await to_thread.run_sync(run)


def now(connection: Connection) -> float:
    """The database's clock, which is the only one that all replicas share."""
    return float(connection.exec_driver_sql(_CLOCKS[connection.dialect.name]).scalar_one())


def next_revision(connection: Connection) -> int:
    """Tell the replicas that versions, aliases or keys have changed."""
    raised = update(registry).values(revision=registry.c.revision + 1).returning(registry.c.revision)
    return int(connection.execute(raised).scalar_one())


def _url_of(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    advice = "The database URL must be postgresql://user:password@host/name or sqlite:///path/to/file."
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        raise CannotStart(advice) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise CannotStart(advice)
    return url.set(drivername="sqlite")


def _sqlite_engine(url: URL) -> Engine:
    # With no isolation level the driver begins no transactions of its own.
    arguments = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _record: Any) -> None:
        for pragma in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "journal_size_limit=8000000",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: URL) -> Engine:
    try:
        return create_engine(
            url,
            pool_pre_ping=True,
            pool_timeout=_LOCK_WAIT_SECONDS,
            hide_parameters=True,
            connect_args={"prepare_threshold": None},  # prepared statements trouble connection poolers
        )
    except ImportError:
        raise CannotStart("PostgreSQL needs its driver: pip install 'featurizers[postgres]'.") from None
