"""Uploading, listing and deleting datasets."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request
from sqlalchemy import exc
from starlette.responses import Response

from featurizers.formats.datasets.dataset import StoredTable, store_dataset
from featurizers.formats.options import ReadOptions

from ..base.refs import new_id
from ..db import datasets
from ..db.idempotency import create_once, earlier_result
from ..http.bodies import Upload, receive_upload
from ..http.replies import json_document
from ..http.transform.options import check_known, query_fields
from ..state.folder import Claim
from ..state.service import Call
from . import READ, WRITE, Paged, ThisCall, openapi
from .models import Dataset, DatasetSummary, Page, Preview
from .submit import REPLAYED, once_for

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])


@asynccontextmanager
async def claimed(call: Call, dataset_id: str) -> AsyncIterator[Claim]:
    """Afterwards the dataset's files are there only if the database lists it or a job reads it."""
    claim = await to_thread.run_sync(call.service.folder.claim, dataset_id)
    try:
        yield claim
    finally:
        with suppress(exc.SQLAlchemyError, OSError):  # the claim stays, for the next sweep
            await to_thread.run_sync(claim.settle)


async def receive_into(claim: Claim, request: Request) -> Upload:
    with claim.body.open("wb") as file:
        return await receive_upload(request.scope["call"], request.receive, file, "max_upload_bytes")


async def store(call: Call, claim: Claim, options: ReadOptions, content_type: str | None) -> StoredTable:
    def run() -> StoredTable:
        table = store_dataset(claim.body, claim.folder, options, call.service.limits, content_type, move=True)
        claim.flush()
        return table

    return await call.service.ingest(run)


def dataset_address(document: dict[str, Any]) -> str:
    return f"/v1/datasets/{document['id']}"


def created(document: dict[str, Any], repeated: bool) -> Response:
    return json_document(
        document, 201, {"location": dataset_address(document)} | (REPLAYED if repeated else {})
    )


@router.post("", status_code=201, dependencies=[WRITE], response_model=Dataset, openapi_extra=openapi.UPLOAD)
async def upload_dataset(call: ThisCall, request: Request) -> Response:
    """Store a table: the raw body, or the multipart field `file`. Options can be query or form fields."""
    database, known = call.service.database, ["name", *ReadOptions.model_fields]
    fields = query_fields(request.scope["query_string"], known)
    ReadOptions.from_strings(fields)  # refuse a bad option before a long upload
    async with claimed(call, new_id()) as claim:
        upload = await receive_into(claim, request)
        upload.require_file()
        for field in upload.fields:
            check_known(field, known)
        fields |= upload.fields
        once = once_for(request, fields, upload.digest.hexdigest())
        document, repeated = await database.read(earlier_result, once), True
        if document is None:
            table = await store(call, claim, ReadOptions.from_strings(fields), upload.content_type)
            name, profile = (fields.get("name") or upload.filename or "")[:200] or None, table.document()
            document, repeated = await database.write(
                create_once,
                once,
                lambda connection: datasets.add_dataset(connection, claim.id, name, profile),
            )
    return created(document, repeated)


@router.get("", dependencies=[READ], response_model=Page[DatasetSummary])
async def list_datasets(call: ThisCall, paging: Paged) -> Response:
    """Newest first."""
    return json_document(await call.service.database.read(datasets.list_datasets, paging))


@router.get("/{id}", dependencies=[READ], response_model=Dataset)
async def get_dataset(id: str, call: ThisCall) -> Response:
    """Each column's type and profile, and how the file was read."""
    return json_document(await call.service.database.read(datasets.get_dataset, id))


@router.get("/{id}/rows", dependencies=[READ], response_model=Preview)
async def preview_dataset(
    id: str, call: ThisCall, limit: Annotated[int, Query(ge=0, le=10_000)] = 20
) -> Response:
    """The first rows, as they were read."""
    service = call.service
    table = await service.open_dataset(id)
    cells = min(limit, table.rows) * sum(column.width for column in table.inputs)
    service.limits.check("max_reply_cells", cells, "The number of cells in the reply", "Lower `limit`.")
    return await service.compute(lambda: json_document({"rows": table.preview(limit)}))


@router.delete("/{id}", status_code=204, dependencies=[WRITE])
async def delete_dataset(id: str, call: ThisCall) -> None:
    """Versions outlive their dataset. 409 while a job reads it. A download that has begun is finished."""
    database, store = call.service.database, call.service.folder.store
    await database.read(datasets.require_dataset, id)
    async with claimed(call, id):
        await database.write(datasets.delete_dataset, id, in_bucket=store is not None)
    if store is not None:
        with suppress(exc.SQLAlchemyError):  # its claim stays, for the next sweep
            await to_thread.run_sync(store.settle, id)
