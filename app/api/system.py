"""The catalogue of steps, the probes and the metrics."""

import asyncio
from contextlib import suppress
from functools import cache

import orjson
from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy import exc
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from featurizers.steps import describe_kinds

from ..db.jobs import count_jobs
from ..http.replies import Reply, json_document
from ..state.traffic.gauges import export_gauges
from . import READ, TRANSFORM, ThisCall
from .models import Health, Page, Readiness, StepKind

router = APIRouter(tags=["Service"])

_PROBE_SECONDS = 0.5


@router.get("/v1/steps", dependencies=[READ], response_model=Page[StepKind])
async def list_steps(call: ThisCall) -> Response:
    """Every kind of step, with the JSON Schema of its parameters and an example."""
    return Reply(await call.service.compute(_catalogue))


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_model=Health)
async def health() -> Response:
    """The process answers. Needs no key."""
    return json_document({"status": "ok"})


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", response_model=Readiness)
async def readiness(call: ThisCall) -> Response:
    """Needs no key. A replica stays ready without its database, since its loaded versions still serve."""
    catalog = call.service.catalog
    with suppress(TimeoutError):
        await asyncio.wait_for(catalog.refresh(), _PROBE_SECONDS)
    database = "unreachable" if catalog.stale else "read_only" if catalog.read_only else "ok"
    return json_document({"status": "ready", "database": database})


@router.get("/metrics", dependencies=[READ], response_class=PlainTextResponse)
async def metrics(call: ThisCall) -> Response:
    """Prometheus metrics, added up over this replica's serving processes."""
    service, jobs, gauges = call.service, None, b""
    if not service.catalog.stale:
        with suppress(exc.SQLAlchemyError):
            jobs = await service.database.read(count_jobs)
            gauges = await service.database.read(export_gauges)
    text = await service.compute(service.metrics.export, jobs, service.catalog.shelves)
    return Reply(text + gauges, CONTENT_TYPE_PLAIN_0_0_4.encode())


@router.get("/", dependencies=[TRANSFORM], include_in_schema=False)
async def home(call: ThisCall) -> Response:
    return RedirectResponse(f"{call.service.settings.root_path}/docs")


@cache
def _catalogue() -> bytes:
    return orjson.dumps({"items": describe_kinds(), "next": None})
