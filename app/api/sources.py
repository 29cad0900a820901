"""The databases and buckets that the operator has named, and snapshots of them."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Request
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from featurizers.formats.options import ReadOptions

from ..base.refs import new_id
from ..db.datasets import add_dataset
from ..db.idempotency import create_once, earlier_result
from ..db.jobs import NewJob
from ..http.replies import json_document
from ..http.transform.options import query_fields
from ..sources.snapshot import NewSnapshot, Progress, check_request, find_source, take_snapshot
from ..state.service import Call
from . import READ, WRITE, ThisCall, example, openapi, read_model
from .datasets import claimed, created, dataset_address
from .models import ACCEPTED, Dataset, Page
from .submit import answer, once_for, queue

router = APIRouter(prefix="/v1/sources", tags=["Sources"])

_NEW_SNAPSHOT = {
    **openapi.json_body(NewSnapshot, {"table": "public.flights"}),
    "parameters": [openapi.IDEMPOTENCY_KEY, openapi.PREFER],
}
_SNAPSHOTS = CapacityLimiter(4)  # apart from the uploads' threads, which a slow source must not take


class Source(BaseModel):
    name: str
    kind: Literal["postgresql", "s3"]


@router.get("", dependencies=[READ], response_model=Page[Source])
async def list_sources(call: ThisCall) -> Response:
    """Names and kinds. Addresses and credentials stay with the operator."""
    items = [{"name": source.name, "kind": source.kind} for source in call.service.settings.source]
    return json_document({"items": items, "next": None})


@router.post(
    "/{name}/datasets",
    status_code=201,
    dependencies=[WRITE],
    response_model=Dataset,
    responses=ACCEPTED,
    openapi_extra=_NEW_SNAPSHOT,
)
async def snapshot(
    name: Annotated[str, Path(openapi_examples=example("warehouse"))], call: ThisCall, request: Request
) -> Response:
    """Store what a table, a view, a file or a Parquet folder holds now as a dataset. A failure stores nothing."""
    settings, database = call.service.settings, call.service.database
    source = find_source(settings, name)
    wanted = await _read_request(call, request)
    check_request(source, wanted)
    written = wanted.model_dump(exclude_defaults=True)
    if "respond-async" in request.headers.get("prefer", "").lower():
        job = NewJob("snapshot", {"source": name, "request": written}, subject=name)
        return await answer(
            request, await queue(request, job, once_for(request, "job", written)), dataset_address
        )
    once = once_for(request, written)
    if (earlier := await database.read(earlier_result, once)) is not None:
        return created(earlier, repeated=True)
    async with claimed(call, new_id()) as claim:
        table = await _while_connected(request, partial(take_snapshot, source, wanted, claim, settings))
        add = partial(add_dataset, dataset_id=claim.id, name=wanted.dataset_name, table=table)
        document, repeated = await database.write(create_once, once, add)
    return created(document, repeated)


async def _read_request(call: Call, request: Request) -> NewSnapshot:
    """As with an upload, `name` and the reader's options can also be query fields."""
    fields = query_fields(request.scope["query_string"], ["name", *ReadOptions.model_fields])
    wanted = await read_model(call, request, NewSnapshot)
    return wanted.model_copy(
        update=ReadOptions.from_strings(fields).given() | {"name": fields.get("name", wanted.name)}
    )


async def _while_connected(request: Request, work: Callable[[Progress], dict[str, Any]]) -> dict[str, Any]:
    """Run `work` in a thread. Once the client has left, its next report of progress stops it."""
    left = threading.Event()

    def progress(share: float, stage: str) -> None:
        if left.is_set():
            raise ClientDisconnect

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        left.set()

    watching = asyncio.create_task(watch())
    try:
        return await to_thread.run_sync(work, progress, limiter=_SNAPSHOTS)
    finally:
        left.set()
        watching.cancel()
