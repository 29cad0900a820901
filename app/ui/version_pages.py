"""A version, its differences from another, and a batch's drift from it."""

from collections.abc import Mapping

from fastapi import Request
from starlette.responses import Response

from featurizers.compare.diff import diff_versions, each_change
from featurizers.compare.drift import find_drift, rates, worst_first
from featurizers.formats.rows.reader import RowOptions
from featurizers.versions.runtime import Runtime

from ..api import ThisCall
from ..api.insights import sent_rows
from ..base.problems import Problem
from ..base.refs import check_name
from ..db.versions import Entry
from ..http.access import ANYONE
from .catalog_pages import featurizer_page
from .charts import drift_chart
from .listing import A_PAGE, Listing
from .recent import recent
from .rendering import page_router, render
from .version_view import heatmap_view, version_view

router = page_router()

_CHARTED_COLUMNS = 12
_LISTED_COLUMNS = 200
_KINDS_OF_DIFFERENCE = {
    "changed": ("Same name, another meaning", "warn"),
    "removed": ("Removed", "bad"),
    "added": ("Added", "good"),
}


@router.get("/featurizers/{ref}")
async def version_page(ref: str, call: ThisCall, request: Request) -> Response:
    service, query = call.service, request.query_params
    if "@" not in ref:
        return await featurizer_page(call, check_name(ref), query)
    stored, loaded = await call.resolve(ref)
    return await service.compute(
        render,
        "version.html",
        stored=stored,
        aliases=service.catalog.shelf(stored.name).aliases,
        keyed=call.caller is not ANYONE,
        **await service.compute(version_view, stored.id, loaded.runtime, query),
    )


@router.get("/featurizers/{ref}/heatmap")
async def training_heatmap_part(ref: str, call: ThisCall, feature: str = "") -> Response:
    """The page asks for this once it is up, since reading the dataset can take a while."""
    stored, loaded = await call.resolve(ref)
    service, runtime, spec = call.service, loaded.runtime, loaded.runtime.version.spec
    options = RowOptions(carry=() if spec.target is None else (spec.target,))
    try:
        table = await service.open_dataset(stored.dataset or "", spec)
    except Problem:  # it was deleted, or the version was imported
        return render("heatmap.html")
    rows = await service.compute(runtime.reader.open, table, options, service.limits)
    heatmap = await service.compute(heatmap_view, runtime, rows, feature)
    return render("heatmap.html", heatmap=heatmap, source="the training data")


@router.post("/featurizers/{ref}/heatmap")
async def heatmap_part(ref: str, call: ThisCall, request: Request, feature: str = "") -> Response:
    _, loaded = await call.resolve(ref)
    rows = await sent_rows(call, request, loaded.runtime, RowOptions())
    heatmap = await call.service.compute(heatmap_view, loaded.runtime, rows, feature)
    return render("heatmap.html", heatmap=heatmap, source="your file")


@router.get("/featurizers/{ref}/diff")
async def diff_page(ref: str, call: ThisCall, request: Request, against: str = "") -> Response:
    """Without `against`: the version before or, for the first, the one after."""
    stored, loaded = await call.resolve(ref)
    numbers = sorted(call.service.catalog.shelf(stored.name).versions.keys() - {stored.number}, reverse=True)
    if not against and not numbers:
        return render("diff.html", stored=stored)
    nearest = next((number for number in numbers if number < stored.number), min(numbers, default=0))
    other, other_loaded = await call.resolve(against or f"{stored.name}@{nearest}")
    sides = [(other, other_loaded.runtime), (stored, loaded.runtime)]
    return await call.service.compute(_diff, sides, numbers, request.query_params)


def _diff(sides: list[tuple[Entry, Runtime]], numbers: list[int], query: Mapping[str, str]) -> Response:
    (other, before), (stored, after) = sides
    diff = recent((other.id, stored.id), lambda: diff_versions(before, after))
    outputs = [(kind, name) for key, kind in _KINDS_OF_DIFFERENCE.items() for name in diff["outputs"][key]]

    def changes(key: str, learned: bool) -> Listing:
        listed = list(each_change(diff, learned=learned))
        return Listing.of(listed, query, key, A_PAGE, lambda pair: f"{pair[0]} {pair[1]['key']}")

    return render(
        "diff.html",
        stored=stored,
        other=other,
        numbers=numbers,
        sides=sides,
        diff=diff,
        outputs=Listing.of(outputs, query, "feature", 100, lambda pair: pair[1]),
        settings=changes("setting", learned=False),
        parameters=changes("learned", learned=True),
    )


@router.get("/featurizers/{ref}/drift")
async def drift_page(ref: str, call: ThisCall) -> Response:
    return render("drift.html", stored=call.find(ref))


@router.post("/featurizers/{ref}/drift")
async def drift_part(ref: str, call: ThisCall, request: Request) -> Response:
    _, loaded = await call.resolve(ref)
    rows = await sent_rows(call, request, loaded.runtime, RowOptions())
    report = await call.service.compute(find_drift, loaded.runtime.version, rows, _CHARTED_COLUMNS)
    listed = worst_first(report["columns"])[:_LISTED_COLUMNS]
    charted = [(name, column, drift_chart(column)) for name, column in listed[:_CHARTED_COLUMNS]]
    return render("drift_report.html", report=report, listed=listed, charted=charted, rates=rates)
