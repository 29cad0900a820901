"""Taking data in, and a dataset's page, which holds the pipeline editor."""

from typing import Annotated, Any

from fastapi import Query, Request
from sqlalchemy import Connection
from starlette.responses import Response

from featurizers.spec import PRESETS, FitSpec

from ...api import ThisCall
from ...base.problems import Problem
from ...db import datasets, evaluations
from ...db.paging import Paging
from ...state.service import Call
from ..assets import EXAMPLE
from ..listing import A_PAGE
from ..rendering import ThisViewer, page_router
from ..views import specs
from ..views.dataset import reading_view

router = page_router()

Base = Annotated[str, Query(alias="from")]  # the version to refit


@router.get("/datasets")
async def dataset_list(
    call: ThisCall, viewer: ThisViewer, base: Base = "", cursor: str | None = None
) -> Response:
    listed = await call.service.database.read(datasets.list_datasets, Paging(A_PAGE, cursor))
    refit: dict[str, Any] = {}
    if base:
        stored, loaded = await call.resolve(base)
        hints = specs.reading_hints(loaded.runtime.version)
        refit = {"base": stored, "hints": hints, "own": await dataset_if_kept(call, stored.dataset)}
        refit["imported_from"] = loaded.runtime.version.imported_from
    sources = call.service.settings.source
    return viewer.render("datasets.html", listed=listed, example=EXAMPLE, sources=sources, **refit)


@router.get("/datasets/{id}")
async def dataset_page(
    id: str,
    call: ThisCall,
    viewer: ThisViewer,
    request: Request,
    base: Base = "",
    evaluation: str = "",
    candidate: str = "",
) -> Response:
    """The editor starts from a version to refit, from an evaluation's candidate, or from a preset."""
    service = call.service
    dataset, table = await service.database.read(datasets.get_dataset, id), await service.open_dataset(id)
    name, spec, origin = specs.featurizer_name(dataset["name"]), {"preset": specs.FIRST_PRESET}, ""
    if base:
        stored, loaded = await call.resolve(base)
        name, version = stored.name, loaded.runtime.version
        if not version.imported_from:  # else its steps would learn other features here
            spec = await service.compute(specs.spec_to_refit, version, table, service.limits)
            origin = stored.ref
    elif evaluation:
        spec = await candidate_spec(call, evaluation, candidate)
        origin = f"candidate “{candidate}” of evaluation {evaluation}"
    preset = spec.get("preset", specs.FIRST_PRESET)
    start = {"dataset": id, "origin": origin, "name": name, "spec": spec, "preset": preset}
    start["columns"] = [column.name for column in table.inputs]
    shelves = service.catalog.shelves.values()
    fitted = [each.ref for shelf in shelves for each in shelf.versions.values() if each.dataset == id]

    def page() -> Response:
        return viewer.render(
            "dataset.html",
            dataset=dataset,
            fitted=fitted,
            presets=PRESETS,
            editor=start | _editor_forms() if viewer.can_write else None,
            **reading_view(table, request.query_params),
        )

    return await service.compute(page)


async def dataset_if_kept(call: Call, dataset_id: str | None) -> dict[str, Any] | None:
    """Versions and evaluations outlive their datasets."""

    def read(connection: Connection) -> dict[str, Any] | None:
        kept = dataset_id is not None and datasets.has_dataset(connection, dataset_id)
        return datasets.get_dataset(connection, dataset_id or "") if kept else None

    # A loaded version's page stays up while the database is away.
    return None if call.service.catalog.stale else await call.service.database.read(read)


async def candidate_spec(call: Call, evaluation_id: str, name: str) -> dict[str, Any]:
    evaluation = await call.service.database.read(evaluations.get_evaluation, evaluation_id)
    candidates = await call.service.compute(specs.candidate_specs, evaluation, call.service.limits)
    if name not in candidates:
        raise Problem("not_found", f"The evaluation has no candidate {name[:80]!r}.")
    return candidates[name]


def _editor_forms() -> dict[str, Any]:
    return {
        "kinds": specs.step_kinds(),
        "presets": PRESETS,
        "readingForm": specs.reading_form(),
        "settingsForm": specs.settings_form(FitSpec, "dataset", "target", "steps", "preset"),
    }
