"""`featurizers keys`. These commands work on the database, so they need no running server."""

import time
from typing import Annotated, Literal

import typer

from ..base.settings import Settings
from .flags import STORAGE, with_settings

commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@commands.command()
@with_settings(STORAGE)
def create(
    settings: Settings,
    name: Annotated[str, typer.Argument(help="Shown in logs and in the history of aliases.")],
    scope: Annotated[
        Literal["transform", "read", "write"], typer.Option(help="Each allows those before it.")
    ],
) -> None:
    """Print a new key, once. From then on, every route but the two probes needs a key."""
    from ..db.database import FRESH_SECONDS
    from ..db.keys import create_key
    from ..db.migrate import open_database

    database = open_database(settings)
    with database.writing() as connection:
        key = create_key(connection, name, scope)
    time.sleep(FRESH_SECONDS)
    typer.echo(key)
    typer.echo(f"Made the key {name!r} in {database}. Keep it now: it cannot be shown again.", err=True)


@commands.command("list")
@with_settings(STORAGE)
def list_(settings: Settings) -> None:
    """Each key's name, scope and dates."""
    from ..base.logs import timestamp
    from ..db.keys import list_keys
    from ..db.migrate import open_database

    with open_database(settings).reading() as connection:
        keys = list_keys(connection)
    width = max((len(key.name) for key in keys), default=0)
    for key in keys:
        revoked = f"  revoked {timestamp(key.revoked_at)}" if key.revoked_at else ""
        typer.echo(f"{key.name:{width}}  {key.scope:9}  created {timestamp(key.created_at)}{revoked}")


@commands.command()
@with_settings(STORAGE)
def revoke(settings: Settings, name: str) -> None:
    """Once this returns, no replica that reaches the database takes the key."""
    from ..db.database import FRESH_SECONDS
    from ..db.keys import revoke_key
    from ..db.migrate import open_database

    with open_database(settings).writing() as connection:
        revoke_key(connection, name)
    time.sleep(FRESH_SECONDS)
    typer.echo(f"Revoked the key {name!r}.", err=True)
