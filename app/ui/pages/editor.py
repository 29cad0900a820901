"""What the pipeline editor asks while someone types.

A spec that is wrong is an everyday answer here, so it comes as `problem` in a reply of status 200.
"""

from collections.abc import Awaitable, Mapping
from typing import Any

import orjson
from anyio import BrokenWorkerProcess, Lock, move_on_after, to_process
from fastapi import Request
from starlette.responses import Response

from featurizers.core.limits import Limits
from featurizers.errors import FeaturizerError, FitError, InvalidSpec
from featurizers.fitting.preview import suggest_spec
from featurizers.fitting.sample_fit import Preview, preview_features
from featurizers.formats.datasets.dataset import StoredTable
from featurizers.spec import FitSpec, parse_spec

from ...api import WRITE, ThisCall
from ...base.documents import parse_object
from ...base.problems import as_problem
from ...http.bodies import read_body
from ...http.replies import json_document
from ...state.service import Call
from ..recent import recent
from ..rendering import ThisViewer, Viewer, page_router
from ..views.dataset import reading_view

router = page_router(WRITE)

_PREVIEW_SECONDS = 30
_ONE_PREVIEW = Lock()


@router.post("/spec")
async def parse_text(call: ThisCall, request: Request) -> Response:
    """The JSON values of a YAML text, read as a fit would read it."""

    async def parsed() -> dict[str, Any]:
        written = await _written(call, request)
        try:
            orjson.dumps(written, option=orjson.OPT_STRICT_INTEGER)
        except orjson.JSONEncodeError:
            raise InvalidSpec("A browser would round a number this long. Put it in quotes.") from None
        return {"spec": written}

    return await _answer(parsed())


@router.post("/datasets/{id}/reading")
async def read_and_suggest(
    id: str, call: ThisCall, viewer: ThisViewer, request: Request, preset: str = ""
) -> Response:
    """For a spec without steps: the columns as its options read them, and the preset's steps for those."""

    async def read() -> dict[str, Any]:
        spec, table = await _spec_and_table(call, request, id)
        query = {key: value for key, value in request.query_params.items() if key != "preset"}
        return await call.service.compute(
            _reading, viewer, id, table, spec, preset, query, call.service.limits
        )

    return await _answer(read())


@router.post("/datasets/{id}/preview")
async def preview(
    id: str, call: ThisCall, viewer: ThisViewer, request: Request, search: str = ""
) -> Response:
    async def fitted() -> dict[str, Any]:
        service = call.service
        spec, table = await _spec_and_table(call, request, id)
        others = {each: await service.open_dataset(each) for each in spec.further_datasets()}
        found = await _preview_apart(table, spec, others, service.limits, search)
        html = viewer.html("preview.html", preview=found, rows=table.rows, search=search)
        return {"html": html, "width": found.width}

    return await _answer(fitted())


async def _preview_apart(*arguments: Any) -> Preview:
    """In a process of its own, so that a slow step can be ended and never holds up a transform."""
    async with _ONE_PREVIEW:
        with move_on_after(_PREVIEW_SECONDS):
            try:
                return await to_process.run_sync(preview_features, *arguments, cancellable=True)
            except BrokenWorkerProcess:
                raise FitError("The preview's process ended early. It may have run out of memory.") from None
    raise FitError(f"The preview was stopped after {_PREVIEW_SECONDS} seconds. A fit has more time.")


async def _answer(work: Awaitable[dict[str, Any]]) -> Response:
    try:
        return json_document(await work)
    except FeaturizerError as error:
        return json_document({"problem": as_problem(error).document()})


async def _written(call: Call, request: Request) -> dict[str, Any]:
    body = await read_body(call, request.receive, "max_spec_bytes")
    return await call.service.compute(
        parse_object, body if body.strip() else b"{}", call.service.settings, "The spec"
    )


async def _spec_and_table(call: Call, request: Request, dataset_id: str) -> tuple[FitSpec, StoredTable]:
    spec = await call.service.compute(parse_spec, await _written(call, request), call.service.limits)
    return spec, await call.service.open_dataset(dataset_id, spec)


def _reading(
    viewer: Viewer,
    dataset_id: str,
    table: StoredTable,
    spec: FitSpec,
    preset: str,
    query: Mapping[str, str],
    limits: Limits,
) -> dict[str, Any]:
    reply: dict[str, Any] = {"columns": [column.name for column in table.inputs], "steps": None}
    reply["inDoubt"] = bool(table.doubts)
    suggested: dict[str, Any] = {}
    try:
        key = (dataset_id, preset, spec.model_dump_json())
        suggested = recent(
            key, lambda: suggest_spec(table, spec.target, limits, spec.ignore, preset or None, spec.task)
        )
        reply["steps"] = suggested["spec"]["steps"]
    except FeaturizerError as error:
        said = any(each["detail"] == error.detail for each in table.warnings)
        suggested = {"warnings": [] if said else [{"detail": f"No steps can be suggested. {error.detail}"}]}
    return reply | {"html": viewer.html("reading.html", suggested=suggested, **reading_view(table, query))}
