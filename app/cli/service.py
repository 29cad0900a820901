"""Commands that run or look after the service."""

import os

import typer

from ..base.settings import Settings
from .flags import STORAGE, with_settings

PANEL = "Run the service"

commands = typer.Typer()

# The key is no flag, since other users of a machine can read command lines.
_ALL = sorted(
    (name for name in Settings.model_fields if name != "api_key"), key=lambda name: name.startswith("max_")
)
_SERVING = {"host", "port", "workers", "no_fit_worker", "cache_bytes", "no_auth", "allowed_host"}
_SERVING |= {"drain_seconds", "keep_alive_seconds", "stall_seconds", "root_path", "max_inflight_bytes"}


@commands.command(rich_help_panel=PANEL)
@with_settings(_ALL)
def serve(settings: Settings) -> None:
    """Serve the API, and run fits in a worker process."""
    # Read as Arrow is loaded. Its own allocator keeps what one thread took and another freed, also when asked for it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from ..server import supervisor

    supervisor.serve(settings)


@commands.command(rich_help_panel=PANEL)
@with_settings(name for name in _ALL if name not in _SERVING)
def worker(settings: Settings) -> None:
    """Run the jobs of servers that share this database, and its data folder or dataset store."""
    from ..server import supervisor

    supervisor.work(settings)


@commands.command(rich_help_panel=PANEL)
@with_settings(STORAGE)
def migrate(settings: Settings) -> None:
    """Bring the database to this release's schema. Every other command does so too."""
    from ..db.migrate import open_database

    typer.echo(f"{open_database(settings)} is up to date.")


@commands.command(rich_help_panel=PANEL)
@with_settings(STORAGE)
def verify(settings: Settings) -> None:
    """Load every stored version and replay its test rows. Exits with 1 if any fails."""
    from sqlalchemy import true

    from ..base.problems import CannotStart, Problem
    from ..db.database import SQLITE_FILE
    from ..db.migrate import open_database
    from ..db.versions import shelves
    from ..state.loaded import load_stored

    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE).exists():
        raise CannotStart(f"There is no database in {settings.data_dir}. Set --data-dir or --database-url.")
    database, failed = open_database(settings), 0
    with database.reading() as connection:
        all_stored = [
            stored for shelf in shelves(connection, true()).values() for stored in shelf.versions.values()
        ]
    for stored in sorted(all_stored, key=lambda stored: (stored.name, stored.number)):
        try:
            load_stored(database, stored)
            typer.echo(f"ok      {stored.ref}")
        except Problem as problem:
            failed += 1
            typer.echo(f"FAILED  {problem.detail}")
    typer.echo(
        f"{len(all_stored) - failed} of {len(all_stored)} versions in {database} give their recorded outputs."
    )
    raise typer.Exit(1 if failed else 0)
