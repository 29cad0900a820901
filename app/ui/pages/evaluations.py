"""Starting an evaluation, and its results."""

from functools import partial

from fastapi import Request
from starlette.responses import RedirectResponse, Response

from featurizers.evaluation.models import MODELS
from featurizers.fitting.preview import suggest_spec
from featurizers.spec import PRESETS, parse_spec

from ...api import WRITE, ThisCall
from ...api.evaluations import NewEvaluation
from ...db import datasets, evaluations
from ...db.paging import Paging
from ..listing import A_PAGE
from ..recent import recent
from ..rendering import ThisViewer, page_router
from ..views import specs
from ..views.evaluation import evaluation_view
from .datasets import candidate_spec, dataset_if_kept

router = page_router()

_OFFERED_DATASETS = 200
_OFFERED_VERSIONS = 20  # of each featurizer; any other can be typed
_OWN_CONTROLS = ("dataset", "test_dataset", "rows", "target", "candidates", "models")


@router.get("/evaluations")
async def evaluation_list(call: ThisCall, viewer: ThisViewer, cursor: str | None = None) -> Response:
    database = call.service.database
    listed = await database.read(evaluations.list_evaluations, Paging(A_PAGE, cursor))
    offered = await database.read(datasets.list_datasets, Paging(_OFFERED_DATASETS, None))
    return viewer.render("evaluations.html", listed=listed, datasets=offered["items"])


@router.get("/evaluations/new", dependencies=[WRITE])
async def new_evaluation_page(call: ThisCall, viewer: ThisViewer, dataset: str = "") -> Response:
    if not dataset:
        return RedirectResponse(f"{viewer.root}/ui/evaluations")
    database = call.service.database
    chosen = await database.read(datasets.get_dataset, dataset)
    offered = await database.read(datasets.list_datasets, Paging(_OFFERED_DATASETS, None))
    refs = [
        f"{name}@{selector}"
        for name, shelf in sorted(call.service.catalog.shelves.items())
        for selector in [*shelf.aliases, *sorted(shelf.versions, reverse=True)[:_OFFERED_VERSIONS]]
    ]
    form = {
        "dataset": dataset,
        "columns": [column["name"] for column in chosen["columns"]],
        "modelForms": specs.model_forms(),
        "readingForm": specs.reading_form(),
        "settingsForm": specs.settings_form(NewEvaluation, *_OWN_CONTROLS),
    }
    others = [each for each in offered["items"] if each["id"] != dataset]
    return viewer.render(
        "evaluate.html",
        dataset=chosen,
        others=others,
        refs=refs,
        presets=PRESETS,
        models=MODELS,
        form=form,
    )


@router.get("/evaluations/{id}")
async def evaluation_page(id: str, call: ThisCall, viewer: ThisViewer, request: Request) -> Response:
    service = call.service
    evaluation = await service.database.read(evaluations.get_evaluation, id)
    dataset = await dataset_if_kept(call, evaluation["dataset"])
    return await service.compute(
        viewer.render,
        "evaluation.html",
        evaluation=evaluation,
        dataset=dataset,
        test_dataset=await dataset_if_kept(call, evaluation["test_dataset"]),
        name=specs.featurizer_name(dataset["name"] if dataset else None),
        **await service.compute(evaluation_view, evaluation, request.query_params, service.limits),
    )


@router.get("/evaluations/{id}/steps")
async def preset_steps_part(id: str, call: ThisCall, viewer: ThisViewer, candidate: str = "") -> Response:
    """What a candidate's preset suggests for the whole dataset. Working that out can take a while."""
    service = call.service
    evaluation = await service.database.read(evaluations.get_evaluation, id)
    spec = parse_spec(await candidate_spec(call, id, candidate), service.limits)
    table = await service.open_dataset(evaluation["dataset"] or "", spec)
    suggest = partial(suggest_spec, table, spec.target, service.limits, spec.ignore, spec.preset, spec.task)
    suggested = await service.compute(recent, (id, candidate), suggest)
    return viewer.render("preset_steps.html", steps=suggested["spec"]["steps"])
