"""Creating things: `Idempotency-Key`, and jobs that are waited for or not."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import orjson
from anyio import to_thread
from fastapi import Request
from sqlalchemy import Connection
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from ..base.problems import Problem, is_database_away
from ..db import jobs
from ..db.datasets import require_dataset
from ..db.idempotency import Once, create_once
from ..http.replies import json_document
from ..state.catalog import until_everywhere
from ..state.service import Call

REPLAYED = {"idempotent-replayed": "true"}
_LONGEST_PAUSE_SECONDS = 0.25


class Queued(NamedTuple):
    job_id: str
    repeated: bool


def once_for(request: Request, *content: Any) -> Once | None:
    """`content` is what the request said, as JSON values: its spec, its file's digest."""
    key = request.headers.get("idempotency-key")
    if not key:
        return None

    def digest(*values: Any) -> str:
        return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()

    return Once(digest(request.scope["call"].caller.name, key), digest(request.scope["path"], content))


async def queue(
    request: Request, job: jobs.NewJob, once: Once | None, *, brought: str | None = None
) -> Queued:
    """`brought` is a dataset of `job.datasets` that came with the request, and is not listed yet."""
    call: Call = request.scope["call"]
    service = call.service

    def enqueue(connection: Connection) -> dict[str, Any]:
        for dataset_id in job.datasets:
            if dataset_id != brought:
                require_dataset(connection, dataset_id)
        return {"job": jobs.enqueue(connection, job, call.caller.name, service.settings.max_queued_jobs)}

    queued, repeated = await service.database.write(create_once, once, enqueue)
    service.job_queued.set()
    return Queued(queued["job"], repeated)


async def answer(request: Request, queued: Queued, location: Callable[[dict[str, Any]], str]) -> Response:
    """202 if the client prefers. Else wait, and give the job's problem, or 201 and its result's `location`."""
    call: Call = request.scope["call"]
    call.memory.release()  # the job may take hours
    job_id, headers = queued.job_id, REPLAYED if queued.repeated else {}
    address = {"location": f"/v1/jobs/{job_id}"}
    if "respond-async" in request.headers.get("prefer", "").lower():
        applied = {"preference-applied": "respond-async"}
        return json_document(await read_job(call, job_id), 202, headers | address | applied)
    if queued.repeated and await call.service.database.read(jobs.get_status, job_id) in jobs.ACTIVE:
        detail = (
            f"The first request with this Idempotency-Key is still running, as job {job_id}. Ask again later."
        )
        raise Problem("request_in_flight", detail, headers=address | {"retry-after": "1"})
    try:
        await _until_ended(request, job_id)
        ended = await read_job(call, job_id)
    except Exception as error:
        if not is_database_away(error):
            raise
        detail = f"The database cannot be reached. Job {job_id} goes on when it is back: follow `Location`."
        raise Problem("database_unavailable", detail, headers=address) from None
    if ended["status"] != "succeeded":
        problem = Problem.of_document(ended["error"])
        problem.headers = headers | address
        raise problem
    return json_document(ended["result"], 201, headers | {"location": location(ended["result"])})


async def read_job(call: Call, job_id: str) -> dict[str, Any]:
    job = await call.service.database.read(jobs.get_job, job_id)
    if job["status"] == "succeeded":
        await until_everywhere()
    elif job["status"] not in jobs.ACTIVE:
        with suppress(OSError):  # whoever hears of a failure finds nothing left of it
            await to_thread.run_sync(call.service.folder.sweep)
    return job


async def _until_ended(request: Request, job_id: str) -> None:
    database, pause = request.scope["call"].service.database, 0.01
    while await database.read(jobs.get_status, job_id) in jobs.ACTIVE:
        if await request.is_disconnected():  # the job goes on
            raise ClientDisconnect
        await asyncio.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)
