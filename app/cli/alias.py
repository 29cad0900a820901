"""`featurizers alias ...`: promote a version, and take it back."""

from typing import Annotated, Any

import typer

from . import sources
from .display import friendly, print_items, print_json, say

commands = typer.Typer(no_args_is_help=True, help="Point names such as production at versions.")

Alias = Annotated[str, typer.Argument(help="Such as production.")]
_EXPECT_HELP = "Refuse unless the alias points at this version now."


@commands.command("set")
@friendly
def set_alias(
    name: sources.Name,
    alias: Alias,
    version: Annotated[int, typer.Argument(help="The version's number.")],
    expect: Annotated[int | None, typer.Option(help=_EXPECT_HELP)] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Point an alias at a version."""
    with sources.connect(url, api_key) as client:
        _print_move(client.set_alias(name, alias, version, expected_version=expect), as_json)


@commands.command()
@friendly
def rollback(
    name: sources.Name,
    alias: Alias,
    expect: Annotated[int, typer.Option(help=f"{_EXPECT_HELP} So a repeat does not go back twice.")],
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Undo an alias's last move."""
    with sources.connect(url, api_key) as client:
        _print_move(client.rollback(name, alias, expected_version=expect), as_json)


@commands.command("list")
@friendly
def list_aliases(
    name: sources.Name,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """List a featurizer's aliases."""
    with sources.connect(url, api_key) as client:
        items = client.aliases(name)
    print_json(items) if as_json else print_items(["alias", "version", "updated_at"], items)


@commands.command()
@friendly
def history(
    name: sources.Name,
    alias: Alias,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Show who moved an alias, where to and when."""
    with sources.connect(url, api_key) as client:
        items = client.alias_history(name, alias)
    keys = ["moved_at", "action", "previous_version", "version", "moved_by"]
    print_json(items) if as_json else print_items(keys, items)


@commands.command()
@friendly
def delete(name: sources.Name, alias: Alias, url: sources.Url = None, api_key: sources.ApiKey = None) -> None:
    """Remove an alias. Its version and its history stay."""
    with sources.connect(url, api_key) as client:
        client.delete_alias(name, alias)
    say(f"Deleted {name}@{alias}")


def _print_move(move: dict[str, Any], as_json: bool) -> None:
    before = f" (was {move['previous_version']})" if move["previous_version"] else ""
    line = f"{move['featurizer']}@{move['alias']} is version {move['version']}{before}"
    print_json(move) if as_json else say(line)
