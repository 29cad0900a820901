"""Following and cancelling jobs."""

from fastapi import APIRouter
from starlette.responses import Response

from ..db import jobs
from ..http.replies import json_document
from ..state.catalog import until_everywhere
from . import READ, WRITE, Paged, ThisCall
from .models import Job, JobStatus, Page
from .submit import read_job

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


@router.get("", dependencies=[READ], response_model=Page[Job])
async def list_jobs(call: ThisCall, paging: Paged, status: JobStatus | None = None) -> Response:
    """Newest first. Here a `result` comes without its lists and objects."""
    listed = await call.service.database.read(jobs.list_jobs, paging, status)
    if any(job["status"] == "succeeded" for job in listed["items"]):
        await until_everywhere()
    return json_document(listed)


@router.get("/{id}", dependencies=[READ], response_model=Job)
async def get_job(id: str, call: ThisCall) -> Response:
    return json_document(await read_job(call, id))


@router.post("/{id}/cancel", dependencies=[WRITE], response_model=Job)
async def cancel_job(id: str, call: ThisCall) -> Response:
    """A cancelled job stores nothing. 409 if it has already succeeded or failed."""
    await call.service.database.write(jobs.cancel, id)
    return json_document(await read_job(call, id))
