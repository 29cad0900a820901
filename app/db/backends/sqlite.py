"""SQLite's engine."""

import sqlite3
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from ...base.problems import CannotStart

_OLDEST = (3, 35)  # the first with RETURNING
_LOCK_WAIT_SECONDS = 30


def open_engine(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise CannotStart(
            f"This Python has SQLite {'.'.join(map(str, sqlite3.sqlite_version_info))}, and the service needs "
            f"{'.'.join(map(str, _OLDEST))} or newer. Use a newer Python build, or PostgreSQL with --database-url."
        )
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
