"""Aliases such as `production`."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import exc
from starlette.responses import Response

from featurizers.compare.diff import diff_versions

from ..base.problems import Problem
from ..base.refs import MAX_VERSION, check_name
from ..db import aliases
from ..db.aliases import Seen
from ..db.tags import MAX_TAGS
from ..http.replies import json_document
from ..state.catalog import until_everywhere
from ..state.service import Call
from . import READ, WRITE, Name, Paged, ThisCall, example, read_model
from .alias_models import Alias, AliasMove, MovedAlias
from .models import Page
from .openapi import json_body

router = APIRouter(prefix="/v1/featurizers/{name}/aliases", tags=["Aliases"])

Number = Annotated[int, Field(strict=True, ge=0, le=MAX_VERSION)]


class _Conditional(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expected_version: Number | None = Field(
        default=None,
        description="409 unless the alias points here now. With 0, unless it does not exist yet.",
    )
    expected_move: Number | None = Field(
        default=None, description="409 unless this is the alias's `move`: nothing has changed it since."
    )

    @property
    def seen(self) -> Seen:
        return Seen(self.expected_version, self.expected_move)


class Move(_Conditional):
    version: Number
    require_tags: list[str] | None = Field(
        default=None,
        max_length=MAX_TAGS,
        description="Tags that this version and every later one must have. Left out: as before.",
    )


class Rollback(_Conditional):
    """It needs `expected_move` or `expected_version`, so that a retry cannot go back twice."""

    @model_validator(mode="after")
    def _says_what_it_saw(self) -> Self:
        if self.seen == Seen():
            raise ValueError("give `expected_move` or `expected_version`, so that a retry is safe")
        return self


async def _alias(alias: Annotated[str, Path(openapi_examples=example("production"))]) -> str:
    return check_name(alias, "alias")


AliasName = Annotated[str, Depends(_alias)]


@router.get("", dependencies=[READ], response_model=Page[Alias])
async def list_aliases(name: Name, call: ThisCall, paging: Paged) -> Response:
    return json_document(await call.service.database.read(aliases.list_aliases, name, paging))


@router.put(
    "/{alias}", dependencies=[WRITE], response_model=MovedAlias, openapi_extra=json_body(Move, {"version": 1})
)
async def set_alias(name: Name, alias: AliasName, call: ThisCall, request: Request) -> Response:
    """Once this has answered, every replica resolves the alias to the new version."""
    move = await read_model(call, request, Move)
    required = move.require_tags and [check_name(key, "tag") for key in move.require_tags]
    moved = await call.service.database.write(
        aliases.set_alias, name, alias, move.version, move.seen, call.caller.name, required
    )
    await until_everywhere()
    return json_document(moved | await _what_changed(call, moved))


@router.get("/{alias}", dependencies=[READ], response_model=Alias)
async def get_alias(name: Name, alias: AliasName, call: ThisCall) -> Response:
    return json_document(await call.service.database.read(aliases.get_alias, name, alias))


@router.get("/{alias}/history", dependencies=[READ], response_model=Page[AliasMove])
async def get_alias_history(name: Name, alias: AliasName, call: ThisCall, paging: Paged) -> Response:
    """Who moved it where and when, oldest first."""
    return json_document(await call.service.database.read(aliases.history, name, alias, paging))


@router.post(
    "/{alias}/rollback",
    dependencies=[WRITE],
    response_model=MovedAlias,
    openapi_extra=json_body(Rollback, {"expected_version": 2}),
)
async def roll_back_alias(name: Name, alias: AliasName, call: ThisCall, request: Request) -> Response:
    """Undo the last move that is not undone yet. A rollback is never undone by another."""
    seen = (await read_model(call, request, Rollback)).seen
    moved = await call.service.database.write(aliases.roll_back, name, alias, seen, call.caller.name)
    await until_everywhere()
    return json_document(moved | await _what_changed(call, moved))


@router.delete("/{alias}", status_code=204, dependencies=[WRITE])
async def delete_alias(
    name: Name,
    alias: AliasName,
    call: ThisCall,
    expected_version: Annotated[int | None, Query(ge=1)] = None,
    expected_move: Annotated[int | None, Query(ge=1)] = None,
) -> None:
    """Its history stays. Its `require_tags` go with it."""
    seen = Seen(expected_version, expected_move)
    await call.service.database.write(aliases.delete_alias, name, alias, seen, call.caller.name)
    await until_everywhere()


async def _what_changed(call: Call, moved: dict[str, Any]) -> dict[str, Any]:
    """The move is made by now, and must be answered: it may be the way out of a version that cannot load."""
    unknown = dict.fromkeys(("inputs_changed", "features_changed", "changes"))
    if moved["previous_version"] is None:
        return unknown
    try:
        _, after = await call.resolve(f"{moved['featurizer']}@{moved['version']}")
        _, before = await call.resolve(f"{moved['featurizer']}@{moved['previous_version']}")
        diff = await call.service.compute(diff_versions, before.runtime, after.runtime)
    except (Problem, exc.SQLAlchemyError, MemoryError):
        return unknown
    inputs = diff["inputs"] | {"changed": {change["name"] for change in diff["inputs"]["changed"]}}
    changes = {
        part: {verb: len(found[verb]) for verb in ("added", "removed", "changed")}
        | {"reordered": found["reordered"]}
        for part, found in (("inputs", inputs), ("features", diff["outputs"]))
    }
    return {f"{part}_changed": any(found.values()) for part, found in changes.items()} | {"changes": changes}
