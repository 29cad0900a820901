"""Rows that someone sends to a version from its pages. None of them counts as served traffic."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from starlette.responses import Response

from featurizers.compare.drift import find_drift
from featurizers.core.notices import Report
from featurizers.errors import InvalidData
from featurizers.formats.rows.reader import OpenRows, RowOptions
from featurizers.versions.runtime import Runtime
from featurizers.versions.version import plain

from ...api import ThisCall
from ...api.insights import sent_rows
from ...base.problems import Problem
from ...http.transform.options import parse_options
from ..rendering import ThisViewer, page_router
from ..views.drift import CHARTED_COLUMNS, drift_view
from ..views.heatmap import heatmap_view
from ..views.specs import reading_hints

router = page_router()

_SHOWN_FEATURES = 500


@router.post("/featurizers/{ref}/row")
async def row_part(ref: str, call: ThisCall, viewer: ThisViewer, request: Request) -> Response:
    _, loaded = await call.resolve(ref)
    rows = await sent_rows(call, request, loaded.runtime, _row_options(request))
    return viewer.render("row.html", **await call.service.compute(_first_row, loaded.runtime, rows))


@router.get("/featurizers/{ref}/heatmap")
async def training_heatmap_part(ref: str, call: ThisCall, viewer: ThisViewer, feature: str = "") -> Response:
    """The page asks for this once it is up, since reading the dataset can take a while."""
    stored, loaded = await call.resolve(ref)
    service, runtime, spec = call.service, loaded.runtime, loaded.runtime.version.spec
    options = RowOptions(carry=() if spec.target is None else (spec.target,))
    try:
        table = await service.open_dataset(stored.dataset or "", spec)
    except Problem:  # it was deleted, or the version was imported
        return viewer.render("heatmap.html")
    rows = await service.compute(runtime.reader.open, table, options, service.limits)
    heatmap = await service.compute(heatmap_view, runtime, rows, feature)
    return viewer.render("heatmap.html", heatmap=heatmap, source="the training data")


@router.post("/featurizers/{ref}/heatmap")
async def heatmap_part(
    ref: str, call: ThisCall, viewer: ThisViewer, request: Request, feature: str = ""
) -> Response:
    _, loaded = await call.resolve(ref)
    rows = await sent_rows(call, request, loaded.runtime, _row_options(request, "feature"))
    heatmap = await call.service.compute(heatmap_view, loaded.runtime, rows, feature)
    return viewer.render("heatmap.html", heatmap=heatmap, source="your file")


@router.get("/featurizers/{ref}/drift")
async def drift_page(ref: str, call: ThisCall, viewer: ThisViewer) -> Response:
    stored, loaded = await call.resolve(ref)
    return viewer.render("drift.html", stored=stored, hints=reading_hints(loaded.runtime.version))


@router.post("/featurizers/{ref}/drift")
async def drift_part(
    ref: str, call: ThisCall, viewer: ThisViewer, request: Request, ignore: str = ""
) -> Response:
    _, loaded = await call.resolve(ref)
    rows = await sent_rows(call, request, loaded.runtime, _row_options(request, "ignore"))
    report = await call.service.compute(find_drift, loaded.runtime.version, rows, CHARTED_COLUMNS, [ignore])
    return viewer.render("drift_report.html", **drift_view(report))


def _row_options(request: Request, *own: str) -> RowOptions:
    """The options of a transform, from a query that also has the route's `own` keys."""
    options = [(key, value) for key, value in request.query_params.multi_items() if key not in own]
    return parse_options(urlencode(options).encode(), b"").rows


def _first_row(runtime: Runtime, rows: OpenRows) -> dict[str, Any]:
    report = Report()
    frame, _ = next(rows.batches(report))
    if not frame.rows:
        raise InvalidData("There is no row. Paste a JSON record, or a header line and a row.", code="no_rows")
    features = runtime.plan.run(frame.take(slice(0, 1)), report)
    values = plain((features.toarray() if runtime.plan.sparse else features)[0])
    pairs = list(zip(runtime.feature_names, values, strict=True))
    shown = pairs if len(pairs) <= _SHOWN_FEATURES else [pair for pair in pairs if pair[1]][:_SHOWN_FEATURES]
    return {"features": shown, "width": len(pairs), "rows": frame.rows, "warnings": report.notices}
