"""PostgreSQL's engine, its timeouts, and the schema that holds our tables."""

import re
from math import inf
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.schema import CreateSchema

from ...base.problems import POSTGRES_READ_ONLY, CannotStart

_HOSTS = re.compile(r"[\w+]+://(?:[^:/]*(?::[^@]*)?@)?([^/?]*)")
_SLOWEST_BYTES_A_SECOND = 4 << 20
_DEFAULTS = {
    # These end an idle connection to a machine that has vanished.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# Not plain `featurizers`: a schema with the user's name would become the default of that user's other programs.
_OWN_SCHEMA = "current_schema() || '_featurizers'"


def parse_url(written: str) -> URL:
    """SQLAlchemy's forms and libpq's. A list of hosts or a socket's folder ends up in the query."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    found, hosts = _HOSTS.match(written), {}
    if found and re.search("[,%]", found[1]):
        try:
            hosts = {key: str(value) for key, value in conninfo_to_dict(f"postgresql://{found[1]}").items()}
        except ProgrammingError as error:
            raise ValueError from error
        written = written[: found.start(1)] + written[found.end(1) :]
    url = make_url(written)
    return url.set(drivername="postgresql+psycopg", query={**hosts, **url.query})


def open_engine(url: URL, timeout: float) -> Engine:
    from .postgres_driver import TimedConnection

    # SQLAlchemy would refuse several hosts with one port, and take the colons of ::1 for a port's.
    listed = ["host", "port"] if "," in url.query.get("host", "") else []
    engine = create_engine(
        url.difference_update_query(listed),
        pool_pre_ping=True,
        pool_timeout=timeout / 2,
        hide_parameters=True,
        connect_args={
            **{key: url.query[key] for key in listed if key in url.query},
            "client_encoding": "utf8",  # else a SQL_ASCII database gives bytes for text
            "prepare_threshold": None,  # prepared statements trouble connection poolers
        },
    )

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, _args: Any, given: dict[str, Any]) -> TimedConnection:
        hosts = given.get("host", "").count(",") + 1
        defaults: dict[str, Any] = _DEFAULTS | {"connect_timeout": str(max(round(timeout / 2 / hosts), 2))}
        if hosts > 1:
            defaults["target_session_attrs"] = "read-write"
        connection = TimedConnection.connect(**defaults | given)
        connection.silence_seconds = timeout
        return connection

    @event.listens_for(engine, "checkout")
    def in_use(connection: Any, _record: Any, _proxy: Any) -> None:
        connection.silence_seconds = timeout

    @event.listens_for(engine, "checkin")
    def idle(connection: Any, _record: Any) -> None:
        if connection is not None:  # its next exchange is the ping, which must leave time to connect anew
            connection.silence_seconds = timeout / 4

    @event.listens_for(engine, "handle_error")
    def leave_a_demoted_primary(context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == POSTGRES_READ_ONLY:
            context.is_disconnect = True

    return engine


def set_write_timeouts(connection: Connection) -> None:
    """The server takes the writers' turn from a process that froze with it before those in line give up."""
    milliseconds = _driver(connection).silence_seconds * 1000
    connection.exec_driver_sql(
        f"SELECT set_config('lock_timeout', '{milliseconds * 0.9:.0f}', true), "
        f"set_config('idle_in_transaction_session_timeout', '{milliseconds * 0.8:.0f}', true)"
    )


def allow_for_bytes(connection: Connection, size: int) -> None:
    """The server says nothing while it packs or unpacks a large value."""
    if size > _SLOWEST_BYTES_A_SECOND:
        _driver(connection).silence_seconds += size / _SLOWEST_BYTES_A_SECOND
        set_write_timeouts(connection)


def allow_any_time(connection: Connection) -> None:
    _driver(connection).silence_seconds = inf


def is_read_only(connection: Connection) -> bool:
    if connection.exec_driver_sql("SHOW transaction_read_only").scalar_one() == "off":
        return False
    connection.invalidate()  # the next connection may reach a new primary
    return True


def find_own_schema(connection: Connection) -> str | None:
    found: str | None = connection.scalar(
        text(f"SELECT nspname FROM pg_namespace WHERE nspname = {_OWN_SCHEMA}")
    )
    return found


def create_own_schema(connection: Connection) -> str:
    name: str = connection.scalar(text(f"SELECT {_OWN_SCHEMA}"))
    connection.execute(CreateSchema(name))
    return name


def use_schema(connection: Connection, name: str | None) -> None:
    """For one transaction, since a pooler gives the session to other programs."""
    if name is not None:
        connection.execute(text("SELECT set_config('search_path', quote_ident(:name), true)"), {"name": name})


def narrow_encoding(connection: Connection) -> str | None:
    """The database's encoding, if some characters do not fit it. SQL_ASCII keeps any bytes."""
    encoding: str = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
    return None if encoding in ("UTF8", "SQL_ASCII") else encoding


def require_driver() -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise CannotStart("PostgreSQL needs its driver: pip install 'featurizers[postgres]'.") from None


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection
