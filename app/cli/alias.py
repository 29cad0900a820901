"""`featurizers alias ...`: promote a version, and take it back."""

from typing import Annotated, Any

import typer

from . import sources
from .display import friendly, print_items, print_json, say

commands = typer.Typer(no_args_is_help=True, help="Point names such as production at versions.")

Alias = Annotated[str, typer.Argument(help="Such as production.")]
Expect = Annotated[int | None, typer.Option(help="Refuse unless the alias points at this version now.")]
ExpectMove = Annotated[
    int | None, typer.Option(help="Refuse unless this is the alias's last move, as `alias list` shows it.")
]


@commands.command("set")
@friendly
def set_alias(
    name: sources.Name,
    alias: Alias,
    version: Annotated[int, typer.Argument(help="The version's number.")],
    expect: Expect = None,
    expect_move: ExpectMove = None,
    require_tags: Annotated[
        list[str] | None,
        typer.Option(
            "--require-tags",
            "--require-tag",
            help="Tags that this version and every later one must have, as in model,approved. '' for none.",
        ),
    ] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Point an alias at a version."""
    required = [key.strip() for key in ",".join(require_tags).split(",") if key] if require_tags else None
    with sources.connect(url, api_key) as client:
        move = client.set_alias(
            name, alias, version, expected_version=expect, expected_move=expect_move, require_tags=required
        )
    _print_move(move, as_json)


@commands.command()
@friendly
def rollback(
    name: sources.Name,
    alias: Alias,
    expect: Expect = None,
    expect_move: ExpectMove = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Undo an alias's last move. It needs --expect-move or --expect, so that a repeat does not go back twice."""
    if expect is None and expect_move is None:
        raise typer.BadParameter("Give --expect-move or --expect, so that a repeat does not go back twice.")
    with sources.connect(url, api_key) as client:
        _print_move(client.rollback(name, alias, expected_version=expect, expected_move=expect_move), as_json)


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
    keys = ["alias", "version", "updated_at", "move", "require_tags"]
    print_json(items) if as_json else print_items(keys, items)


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
    keys = ["moved_at", "action", "previous_version", "version", "moved_by", "move", "require_tags"]
    print_json(items) if as_json else print_items(keys, items)


@commands.command()
@friendly
def delete(name: sources.Name, alias: Alias, url: sources.Url = None, api_key: sources.ApiKey = None) -> None:
    """Remove an alias. Its version and its history stay."""
    with sources.connect(url, api_key) as client:
        client.delete_alias(name, alias)
    say(f"Deleted {name}@{alias}")


def _print_move(move: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(move)
    before = f" (was {move['previous_version']})" if move["previous_version"] else ""
    say(f"{move['featurizer']}@{move['alias']} is version {move['version']}{before}")
    for part, found in (move.get("changes") or {}).items():
        told = [f"{found[verb]:,} {verb}" for verb in ("added", "removed") if found[verb]]
        told += [f"{found['changed']:,} with another meaning"] * bool(found["changed"])
        told += ["in another order"] * found["reordered"]
        say(f"The {part} changed: {', '.join(told)}." if told else f"The {part} are the same.", aside=True)
    return None
