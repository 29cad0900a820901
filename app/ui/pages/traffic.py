"""The rows that a version has served: how many, when, and how they differ from its training data."""

from starlette.responses import Response

from featurizers.errors import InvalidSpec

from ...api import ThisCall
from ...base.problems import as_problem
from ..rendering import ThisViewer, page_router
from ..views.drift import CHARTED_COLUMNS, drift_view
from ..views.traffic import traffic_view

router = page_router()

_SPANS = {
    "15m": "15 minutes",
    "1h": "hour",
    "6h": "6 hours",
    "24h": "24 hours",
    "7d": "7 days",
    "30d": "30 days",
}
_USUAL_SPAN = "24h"


@router.get("/featurizers/{ref}/traffic")
async def traffic_page(
    ref: str, call: ThisCall, viewer: ThisViewer, since: str = _USUAL_SPAN, ignore: str = ""
) -> Response:
    stored, loaded = await call.resolve(ref)
    form = {"stored": stored, "spans": _SPANS, "since": since, "ignore": ignore}
    try:
        report = await call.service.traffic.report(
            stored, loaded.runtime.version, since, [ignore], CHARTED_COLUMNS
        )
    except InvalidSpec as error:  # a mistyped column, which stays in its field
        return viewer.render("traffic.html", problem=as_problem(error).document(), **form)
    return viewer.render("traffic.html", **form, **drift_view(report, served=True), **traffic_view(report))


@router.get("/featurizers/{ref}/traffic/summary")
async def traffic_part(ref: str, call: ThisCall, viewer: ThisViewer) -> Response:
    stored, loaded = await call.resolve(ref)
    report = await call.service.traffic.report(stored, loaded.runtime.version, _USUAL_SPAN)
    return viewer.render("served.html", report=report, **traffic_view(report))
