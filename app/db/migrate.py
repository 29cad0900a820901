"""Brings the database to this release's schema, once, however many processes start together."""

import logging
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc, inspect, text
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from ..base.logs import event
from ..base.problems import CannotStart, is_database_away
from ..base.settings import POSTGRES_VERSION_BYTES, Settings
from .backends import postgres
from .database import Database, reason_of
from .tables import metadata

# Alembic's usual table may be that of another program in the same database, such as MLflow or Airflow.
VERSION_TABLE = "featurizers_schema_version"

_ADVISORY_LOCK = 0x66656174  # any number that other users of the database are unlikely to take
# The first release kept its revision in the usual table. Its databases are known by these tables.
_FIRST_REVISION, _FIRST_TABLES = "0001", {"featurizers", "registry", "alias_moves"}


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
        raise CannotStart(f"The database {database} cannot be used: {reason_of(error)}") from None
    if not database.is_sqlite and settings.max_version_bytes == POSTGRES_VERSION_BYTES:
        event("max_version_bytes is at its cap for PostgreSQL", logging.WARNING, bytes=POSTGRES_VERSION_BYTES)
    return database


def migrate(database: Database) -> None:
    config = _config()
    scripts = ScriptDirectory.from_config(config)
    head = scripts.get_current_head()
    with database.engine.begin() as connection:
        _lock(database, connection)
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        current = context.get_current_revision()
        if current is None and set(inspect(connection).get_table_names()) >= _FIRST_TABLES:
            context.stamp(scripts, current := _FIRST_REVISION)
            _leave_the_usual_table(connection)
        if not database.is_sqlite:
            _check_encoding(database, connection, is_new=current is None)
        if current == head:
            return
        if current is None:
            _avoid_others_tables(database, connection)
        elif current not in {each.revision for each in scripts.walk_revisions()}:
            raise CannotStart(
                f"The database {database} is too new: its schema is at revision {current}, and this release "
                f"knows revisions up to {head}. Upgrade featurizers, or restore a backup."
            )
        config.attributes.update(connection=connection, version_table=VERSION_TABLE)
        command.upgrade(config, "head")
    event("database migrated", previous=current, revision=head)


def _lock(database: Database, connection: Connection) -> None:
    if database.is_sqlite:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        postgres.allow_any_time(connection)
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        postgres.use_schema(connection, postgres.find_own_schema(connection))


def _leave_the_usual_table(connection: Connection) -> None:
    """Our row would stop another program's migrations. Its rows stay."""
    if inspect(connection).has_table("alembic_version"):
        ours = text("DELETE FROM alembic_version WHERE version_num = :revision")
        removed = connection.execute(ours, {"revision": _FIRST_REVISION}).rowcount
        if removed and not connection.scalar(text("SELECT count(*) FROM alembic_version")):
            connection.execute(text("DROP TABLE alembic_version"))


def _avoid_others_tables(database: Database, connection: Connection) -> None:
    """MLflow, for one, has tables named `datasets` and `jobs` too."""
    taken = sorted(metadata.tables.keys() & inspect(connection).get_table_names())
    if not taken:
        return
    conflict = f"In the database {database}, another program has the tables {', '.join(taken)}."
    if database.is_sqlite:
        raise CannotStart(f"{conflict} Give Featurizers a file of its own.")
    try:
        schema = postgres.create_own_schema(connection)
    except exc.ProgrammingError as error:
        raise CannotStart(
            f"{conflict} A schema for ours could not be made ({reason_of(error)}). Grant CREATE on the database, "
            "or give Featurizers one of its own."
        ) from None
    postgres.use_schema(connection, schema)
    event("tables go in a schema of their own", schema=schema, names_taken=taken)


def _check_encoding(database: Database, connection: Connection, is_new: bool) -> None:
    if (encoding := postgres.narrow_encoding(connection)) is None:
        return
    message = (
        f"The database {database} has the encoding {encoding}, which cannot hold every column's name. Use one "
        "made with `createdb --encoding UTF8 --template template0`."
    )
    if is_new:
        raise CannotStart(message)
    event(message, logging.WARNING)


def _config() -> Config:
    config = Config()
    folder = str(files("featurizers_server.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config
