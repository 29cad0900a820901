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
    return viewer.render("home.html", listed=listed, example=EXAMPLE)


@router.get("/{path:path}")
async def no_such_page() -> Response:
    raise Problem("not_found", "There is no such page.")


async def featurizer_page(call: Call, viewer: Viewer, name: str, query: Mapping[str, str]) -> Response:
    shelf, listed, moves = await call.service.database.read(_featurizer, name)
    shelf.find("latest")
    return viewer.render(
        "featurizer.html",
        shelf=shelf,
        rollbacks={alias: _rollback_target(shelf, alias, moves) for alias in shelf.aliases},
        numbers=[each["version"] for each in listed],
        versions=Listing.of(
            listed, query, "version", 25, lambda each: f"{each['version']} {each['description']}"
        ),
        moves=Listing.of(moves, query, "move", 25, lambda move: move["alias"]),
    )


def _featurizer(connection: Connection, name: str) -> tuple[versions.Shelf, list[Any], list[Any]]:
    """Its shelf, and its versions and the moves of all its aliases, past ones too, newest first."""
    shelf = versions.shelf(connection, name)
    ever = connection.scalars(
        select(alias_moves.c.alias).where(alias_moves.c.featurizer == name).distinct()
    ).all()
    moves = [
        move | {"alias": alias}
        for alias in ever
        for move in _every_item(partial(aliases.history, connection, name, alias))
    ]
    listed = list(_every_item(partial(versions.list_versions, connection, name)))
    return shelf, listed[::-1], sorted(moves, key=lambda move: move["moved_at"])[::-1]


def _rollback_target(shelf: versions.Shelf, alias: str, moves: list[Any]) -> int | None:
    trail: list[int] = []
    for move in reversed([each for each in moves if each["alias"] == alias]):
        if move["action"] == "set":
            trail.append(move["version"])
        else:
            trail = trail[:-1] if move["action"] == "rollback" else []
    return trail[-2] if len(trail) > 1 and trail[-2] in shelf.versions else None


def _every_item(page_at: Callable[[Paging], dict[str, Any]]) -> Iterator[dict[str, Any]]:
    page = page_at(Paging(1000, None))
    yield from page["items"]
    while page["next"]:
        page = page_at(Paging(1000, page["next"]))
        yield from page["items"]
