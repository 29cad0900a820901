"""A version: what it learned, its spec, and its differences from another."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request
from starlette.responses import Response

from featurizers.compare.diff import diff_versions, each_change
from featurizers.versions.runtime import Runtime

from ...api import ThisCall
from ...base.documents import write_yaml
from ...base.problems import Problem
from ...base.refs import check_name
from ...db.versions import StoredVersion
from ..listing import A_PAGE, Listing
from ..recent import recent
from ..rendering import ThisViewer, Viewer, page_router
from ..views.classes import class_view
from ..views.specs import brief_spec, reading_hints
from ..views.version import learned_steps, version_view
from .catalog import current_aliases, featurizer_page
from .datasets import dataset_if_kept

router = page_router()

_KINDS_OF_DIFFERENCE = {
    "changed": ("Same name, another meaning", "warn"),
    "removed": ("Removed", "bad"),
    "added": ("Added", "good"),
}


@router.get("/featurizers/{ref}")
async def version_page(ref: str, call: ThisCall, viewer: ThisViewer, request: Request) -> Response:
    service, query = call.service, request.query_params
    if "@" not in ref:
        return await featurizer_page(call, viewer, check_name(ref), query)
    stored, loaded = await call.resolve(ref)
    shelf = service.catalog.shelf(stored.name)
    return await service.compute(
        viewer.render,
        "version.html",
        stored=stored,
        aliases=await current_aliases(call, stored.name),
        is_only=len(shelf.versions) == 1,
        dataset=await dataset_if_kept(call, stored.dataset),
        hints=reading_hints(loaded.runtime.version),
        **await service.compute(version_view, stored.id, loaded.runtime, query),
    )


@router.get("/featurizers/{ref}/spec")
async def spec_page(ref: str, call: ThisCall, viewer: ThisViewer) -> Response:
    stored, loaded = await call.resolve(ref)
    text = await call.service.compute(lambda: write_yaml(brief_spec(loaded.runtime.version.spec)))
    return viewer.render("spec.html", stored=stored, text=text)


@router.get("/featurizers/{ref}/class")
async def class_page(
    ref: str, call: ThisCall, viewer: ThisViewer, request: Request, step: str = "", label: str = ""
) -> Response:
    """Every feature that one class of an F-max step chose."""
    stored, loaded = await call.resolve(ref)
    version = loaded.runtime.version

    def view() -> dict[str, Any]:
        for fitted, found in zip(version.steps, learned_steps(stored.id, version), strict=True):
            if (found["name"], found["kind"]) == (step, "fmax") and label in found["classes"]:
                return class_view(fitted.step, found["classes"][label], request.query_params)
        raise Problem("not_found", f"{stored.ref} has no such F-max step and class.")

    shown = await call.service.compute(view)
    return viewer.render("class.html", stored=stored, step=step, label=label, **shown)


@router.get("/featurizers/{ref}/diff")
async def diff_page(
    ref: str, call: ThisCall, viewer: ThisViewer, request: Request, against: str = ""
) -> Response:
    """Without `against`: the version before or, for the first, the one after."""
    stored, loaded = await call.resolve(ref)
    numbers = sorted(call.service.catalog.shelf(stored.name).versions.keys() - {stored.number}, reverse=True)
    if not against and not numbers:
        return viewer.render("diff.html", stored=stored)
    nearest = next((number for number in numbers if number < stored.number), min(numbers, default=0))
    other, other_loaded = await call.resolve(against or f"{stored.name}@{nearest}")
    sides = [(other, other_loaded.runtime), (stored, loaded.runtime)]
    return await call.service.compute(_diff, viewer, sides, numbers, request.query_params)


def _diff(
    viewer: Viewer, sides: list[tuple[StoredVersion, Runtime]], numbers: list[int], query: Mapping[str, str]
) -> Response:
    (other, before), (stored, after) = sides
    diff = recent((other.id, stored.id), lambda: diff_versions(before, after))
    outputs = [(kind, name) for key, kind in _KINDS_OF_DIFFERENCE.items() for name in diff["outputs"][key]]

    def changes(key: str, learned: bool) -> Listing:
        listed = list(each_change(diff, learned=learned))
        return Listing.of(listed, query, key, A_PAGE, lambda pair: f"{pair[0]} {pair[1]['key']}")

    return viewer.render(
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
