"""How the rows that a version has served differ from its training data."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from ..http.replies import json_document
from ..http.transform.options import query_fields
from . import READ, Ref, ThisCall
from .insight_models import Drift
from .insights import Histograms, Ignore

router = APIRouter(prefix="/v1/featurizers", tags=["Diff and drift"], dependencies=[READ])


class TrafficWindow(BaseModel):
    start: str
    rows: int
    too_few_rows: bool
    drifted: list[str]


class TrafficReport(Drift):
    watching: bool = Field(description="False if this replica counts no rows.")
    sampled: bool = Field(description="`rows` is exact, and the other figures are from a sample.")
    counted_rows: int
    since: str = Field(description="The start of the first stored window that is covered.")
    window_seconds: int
    series: list[TrafficWindow] = Field(description="The windows that had rows, oldest first.")


@router.get("/{ref}/traffic", response_model=TrafficReport)
async def traffic(
    ref: Ref,
    call: ThisCall,
    request: Request,
    ignore: Ignore,
    since: Annotated[str, Query(description="Such as `15m`, `1h`, `7d`, or an ISO 8601 time.")] = "1h",
    histograms: Histograms = 0,
) -> Response:
    """The drift report for the rows that all replicas have transformed with this version."""
    query_fields(request.scope["query_string"], ["since", "ignore", "histograms"])
    stored, loaded = await call.resolve(ref)
    report = await call.service.traffic.report(stored, loaded.runtime.version, since, ignore, histograms)
    return json_document(report)
