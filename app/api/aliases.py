"""Aliases such as `production`."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from ..base.refs import MAX_VERSION, check_name
from ..db import aliases
from ..http.replies import json_document
from ..state.catalog import until_everywhere
from . import READ, WRITE, Name, Paged, ThisCall, example, read_model
from .models import Alias, AliasMove, MovedAlias, Page
from .openapi import json_body

router = APIRouter(prefix="/v1/featurizers/{name}/aliases", tags=["Aliases"])

Number = Annotated[int, Field(strict=True, ge=0, le=MAX_VERSION)]


class Move(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Number
    expected_version: Number | None = Field(
        default=None,
        description="409 unless the alias points here now. With 0, unless it does not exist yet.",
    )


class Rollback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expected_version: Number = Field(description="Where the alias points now, so that a retry is safe.")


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
    moved = await call.service.database.write(
        aliases.set_alias, name, alias, move.version, move.expected_version, call.caller.name
    )
    await until_everywhere()
    return json_document(moved)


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
    expected = (await read_model(call, request, Rollback)).expected_version
    moved = await call.service.database.write(aliases.roll_back, name, alias, expected, call.caller.name)
    await until_everywhere()
    return json_document(moved)


@router.delete("/{alias}", status_code=204, dependencies=[WRITE])
async def delete_alias(
    name: Name, alias: AliasName, call: ThisCall, expected_version: Annotated[int | None, Query(ge=1)] = None
) -> None:
    """Its history stays."""
    await call.service.database.write(aliases.delete_alias, name, alias, expected_version, call.caller.name)
    await until_everywhere()
