"""The list of featurizers, and one featurizer's versions and aliases."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from sqlalchemy import Connection, select
from starlette.responses import Response

from ...api import ThisCall
from ...base.problems import Problem
from ...db import aliases, versions
from ...db.paging import Paging
from ...db.tables import alias_moves
from ...state.service import Call
from ..assets import EXAMPLE
from ..listing import A_PAGE, Listing
from ..rendering import ThisViewer, Viewer, page_router

router = page_router()


@router.get("")
@router.get("/")
async def home(call: ThisCall, viewer: ThisViewer, cursor: str | None = None) -> Response:
    listed = await call.service.database.read(versions.list_featurizers, Paging(A_PAGE, cursor))
    return viewer.render("home.html", listed=listed, example=EXAMPLE, sources=call.service.settings.source)


@router.get("/{path:path}")
async def no_such_page() -> Response:
    raise Problem("not_found", "There is no such page.")


async def featurizer_page(call: Call, viewer: Viewer, name: str, query: Mapping[str, str]) -> Response:
    shelf, pointers, listed, moves = await call.service.database.read(_featurizer, name)
    shelf.find("latest")
    return viewer.render(
        "featurizer.html",
        shelf=shelf,
        aliases=pointers,
        numbers=[each["version"] for each in listed],
        versions=Listing.of(listed, query, "version", 25, _searched_text),
        moves=Listing.of(moves, query, "move", 25, lambda move: move["alias"]),
    )


async def current_aliases(call: Call, name: str) -> dict[str, dict[str, Any]]:
    """Each alias as a move must name it. A loaded version's page stays up while the database is away."""
    if call.service.catalog.stale:
        return {each: {"version": at} for each, at in call.service.catalog.shelf(name).aliases.items()}
    return await call.service.database.read(_aliases, name)


def _aliases(connection: Connection, name: str) -> dict[str, dict[str, Any]]:
    return {each["alias"]: each for each in _every_item(partial(aliases.list_aliases, connection, name))}


def _featurizer(connection: Connection, name: str) -> tuple[versions.Shelf, Any, list[Any], list[Any]]:
    """Its shelf and aliases. Then its versions and the moves of all its aliases, past ones too, newest first."""
    shelf = versions.shelf(connection, name)
    pointers = {
        alias: each | {"before": aliases.rollback_target(connection, name, alias)}
        for alias, each in _aliases(connection, name).items()
    }
    ever = connection.scalars(
        select(alias_moves.c.alias).where(alias_moves.c.featurizer == name).distinct()
    ).all()
    moves = [
        move | {"alias": alias}
        for alias in ever
        for move in _every_item(partial(aliases.history, connection, name, alias))
    ]
    listed = list(_every_item(partial(versions.list_versions, connection, name)))
    return shelf, pointers, listed[::-1], sorted(moves, key=lambda move: -move["move"])


def _searched_text(version: Mapping[str, Any]) -> str:
    tags = (f"{key}={value}" for key, value in version["tags"].items())
    return " ".join([str(version["version"]), version["description"] or "", *tags])


def _every_item(page_at: Callable[[Paging], dict[str, Any]]) -> Iterator[dict[str, Any]]:
    page = page_at(Paging(1000, None))
    yield from page["items"]
    while page["next"]:
        page = page_at(Paging(1000, page["next"]))
        yield from page["items"]
