"""Tags of a version, and the filter of lists by them."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field, field_validator
from starlette.responses import Response

from ..base.problems import Problem
from ..base.refs import check_name, split_ref
from ..db import tags
from ..db.versions import TagFilter
from ..http.replies import json_document
from ..state.catalog import until_everywhere
from . import READ, WRITE, Paged, Ref, ThisCall, example, read_model
from .models import Page
from .openapi import json_body

router = APIRouter(prefix="/v1/featurizers/{ref}/tags", tags=["Versions"])


class TagValue(BaseModel):
    model_config = ConfigDict(extra="forbid")

    value: str = Field(max_length=tags.MAX_TAG_CHARACTERS)

    @field_validator("value")
    @classmethod
    def _says_something(cls, value: str) -> str:
        """A script's unset variable must not satisfy `require_tags`."""
        if not value.strip() or "\0" in value:
            raise ValueError("give a text that is not blank and has no NUL")
        return value


class Tag(BaseModel):
    featurizer: str
    version: int
    key: str
    value: str
    set_at: str
    set_by: str | None = Field(description="The name of the key that was used.")


async def _key(key: Annotated[str, Path(openapi_examples=example("model"))]) -> str:
    return check_name(key, "tag")


async def _tag_filter(
    tag: Annotated[
        list[str],
        Query(
            default_factory=list,
            max_length=tags.MAX_TAGS,
            description="`key`, or `key=value`. Repeat it for versions that have them all.",
        ),
    ],
) -> TagFilter:
    if any("\0" in each for each in tag):
        raise Problem("invalid_request", "A tag has no NUL. Take it out of `tag`.")
    parts = (re.split("[=:]", each, maxsplit=1) for each in tag)
    return [(check_name(key, "tag"), value[0] if value else None) for key, *value in parts]


Key = Annotated[str, Depends(_key)]
Tagged = Annotated[TagFilter, Depends(_tag_filter)]


@router.get("", dependencies=[READ], response_model=Page[Tag])
async def list_tags(ref: Ref, call: ThisCall, paging: Paged) -> Response:
    """By key, each with who set it and when."""
    return json_document(await call.service.database.read(tags.list_tags, call.find(ref), paging))


@router.put(
    "/{key}",
    dependencies=[WRITE],
    response_model=Tag,
    openapi_extra=json_body(TagValue, {"value": "churn-7"}),
)
async def set_tag(ref: Ref, key: Key, call: ThisCall, request: Request) -> Response:
    """On a version named by its number. The fingerprint stays as it is."""
    name, number = _numbered(ref)
    value = (await read_model(call, request, TagValue)).value
    tag = await call.service.database.write(tags.set_tag, name, number, key, value, call.caller.name)
    await until_everywhere()
    return json_document(tag)


@router.delete("/{key}", status_code=204, dependencies=[WRITE])
async def delete_tag(ref: Ref, key: Key, call: ThisCall) -> None:
    """409 while an alias that requires the tag points at the version."""
    await call.service.database.write(tags.delete_tag, *_numbered(ref), key)
    await until_everywhere()


def _numbered(ref: str) -> tuple[str, int]:
    """An alias could move between a training job's start and its tag."""
    name, number = split_ref(ref)
    if not isinstance(number, int):
        raise Problem("version_required", f"Change the tags of one version by its number, such as {name}@1.")
    return name, number
