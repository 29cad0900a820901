"""Featurizers and their versions: reading, export, import and delete."""

import hashlib
from typing import Any

from fastapi import APIRouter, Request
from sqlalchemy import Connection
from starlette.responses import Response

from featurizers.versions.runtime import Runtime

from ..base.problems import Problem
from ..base.refs import split_ref
from ..db import versions
from ..db.idempotency import create_once
from ..http.bodies import read_file
from ..http.replies import Reply, json_document
from ..state.catalog import until_everywhere
from . import READ, WRITE, Name, Paged, Ref, ThisCall, openapi
from .fit import version_address
from .models import ARTIFACT_FILE, FeaturizerSummary, Page, Parameters, Version, VersionSummary
from .submit import REPLAYED, once_for
from .tags import Tagged

router = APIRouter(prefix="/v1/featurizers", tags=["Versions"])


@router.get("", dependencies=[READ], response_model=Page[FeaturizerSummary])
async def list_featurizers(call: ThisCall, paging: Paged, tags: Tagged) -> Response:
    """By name. With `tag`, those that have such a version."""
    return json_document(await call.service.database.read(versions.list_featurizers, paging, tags))


@router.get("/{ref}", dependencies=[READ], response_model=Version | FeaturizerSummary)
async def get_version(ref: Ref, call: ThisCall) -> Response:
    """A version's document or, for a bare name, the featurizer's summary."""
    name, selector = split_ref(ref)
    if selector is None:
        return json_document(call.service.catalog.shelf(name).document())
    stored, loaded = await call.resolve(ref)
    return await call.service.compute(lambda: json_document(stored.document() | loaded.runtime.document()))


@router.get("/{name}/versions", dependencies=[READ], response_model=Page[VersionSummary])
async def list_versions(name: Name, call: ThisCall, paging: Paged, tags: Tagged) -> Response:
    """Oldest first."""
    return json_document(await call.service.database.read(versions.list_versions, name, paging, tags))


@router.get("/{ref}/parameters", dependencies=[READ], response_model=Parameters)
async def get_parameters(ref: Ref, call: ThisCall) -> Response:
    """What each step learned."""
    _, loaded = await call.resolve(ref)
    return await call.service.compute(
        lambda: json_document(loaded.head | loaded.runtime.version.parameters())
    )


@router.get("/{ref}/artifact", dependencies=[READ], response_class=Response, responses=ARTIFACT_FILE)
async def export_version(ref: Ref, call: ThisCall) -> Response:
    """The version as one safetensors file, for `featurizers.load` or for import."""
    stored, loaded = await call.resolve(ref)
    reply = Reply(loaded.runtime.artifact, b"application/octet-stream")
    reply.headers["content-disposition"] = f'attachment; filename="{stored.name}-{stored.number}.safetensors"'
    return reply


@router.post(
    "/{name}/import",
    status_code=201,
    dependencies=[WRITE],
    response_model=Version,
    openapi_extra=openapi.IMPORT,
)
async def import_version(name: Name, call: ThisCall, request: Request) -> Response:
    """Store an exported file as the next version. It keeps its fingerprint."""
    service = call.service
    artifact, _ = await read_file(call, request.receive, "max_version_bytes")
    runtime = await service.compute(Runtime, artifact, service.limits)
    described = await service.compute(runtime.document)
    once = once_for(request, (await service.compute(hashlib.sha256, artifact)).hexdigest())

    def add(connection: Connection) -> dict[str, Any]:
        return versions.add_version(connection, name, runtime, call.caller.name).document()

    added, repeated = await service.database.write(create_once, once, add)
    await until_everywhere()
    return json_document(
        added | described, 201, {"location": version_address(added)} | (REPLAYED if repeated else {})
    )


@router.delete("/{ref}", status_code=204, dependencies=[WRITE])
async def delete_version(ref: Ref, call: ThisCall) -> None:
    """By its number only. 409 while an alias points at it. The number is never used again."""
    name, number = split_ref(ref)
    if not isinstance(number, int):
        raise Problem("version_required", f"Delete one version by its number, such as {name}@1.")
    await call.service.database.write(versions.delete_version, name, number)
    await until_everywhere()
