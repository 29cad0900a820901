"""Brings the database to this release's schema, once, however many processes start together."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import exc
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from ..base.logs import event
from ..base.problems import CannotStart, is_database_away
from ..base.settings import Settings
from .database import Database

_ADVISORY_LOCK = 0x66656174  # any number that other users of the database are unlikely to take


def open_database(settings: Settings) -> Database:
    """The database, migrated."""
    database = Database(settings)
    patiently = Retrying(
        retry=retry_if_exception(is_database_away),
        stop=stop_after_delay(settings.database_wait_seconds),
        wait=wait_fixed(0.2),
        reraise=True,
    )
    try:
        patiently(migrate, database)
    except exc.DBAPIError as error:
        reason = str(error.orig).strip().splitlines()[0]
        raise CannotStart(f"The database {database} cannot be used: {reason}") from None
    return database


def migrate(database: Database) -> None:
    config = _config()
    scripts = ScriptDirectory.from_config(config)
    head = scripts.get_current_head()
    with database.engine.begin() as connection:
        lock = "BEGIN IMMEDIATE" if database.is_sqlite else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
        connection.exec_driver_sql(lock)
        current = MigrationContext.configure(connection).get_current_revision()
        if current == head:
            return
        if current is not None and current not in {each.revision for each in scripts.walk_revisions()}:
            raise CannotStart(
                f"The database {database} is too new: its schema is at revision {current}, and this release "
                f"knows revisions up to {head}. Upgrade featurizers, or restore a backup."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    event("database migrated", previous=current, revision=head)


def _config() -> Config:
    config = Config()
    folder = str(files("featurizers_server.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config
