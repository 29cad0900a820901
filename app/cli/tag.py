"""`featurizers tag ...`: note on a version which model was trained on it, or anything else."""

from typing import Annotated

import typer

from . import sources
from .display import friendly, print_items, print_json, say

commands = typer.Typer(no_args_is_help=True, help="Tag versions, such as with the model trained on each.")

Numbered = Annotated[str, typer.Argument(help="A version by its number, such as wine@3.")]
Key = Annotated[str, typer.Argument(help="Such as model.")]


@commands.command("set")
@friendly
def set_tag(
    ref: Numbered,
    key: Key,
    value: Annotated[str, typer.Argument(help="Any text, such as where the model is stored.")],
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Give a version a tag, or change the tag's value."""
    with sources.connect(url, api_key) as client:
        tag = client.set_tag(ref, key, value)
    print_json(tag) if as_json else say(f"{ref} has the tag {key}={value}")


@commands.command("list")
@friendly
def list_tags(
    ref: Annotated[str, typer.Argument(help="A ref on the server, such as wine@production.")],
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """List a version's tags, and who set them."""
    with sources.connect(url, api_key) as client:
        items = client.tags(ref)
    print_json(items) if as_json else print_items(["key", "value", "set_at", "set_by"], items)


@commands.command()
@friendly
def delete(ref: Numbered, key: Key, url: sources.Url = None, api_key: sources.ApiKey = None) -> None:
    """Remove a tag, unless an alias relies on it."""
    with sources.connect(url, api_key) as client:
        client.delete_tag(ref, key)
    say(f"Deleted the tag {key} of {ref}")
