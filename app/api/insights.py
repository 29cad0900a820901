"""What changed between versions, how a batch differs from training, and which steps suit a dataset."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from featurizers.compare.diff import diff_versions
from featurizers.compare.drift import find_drift
from featurizers.fitting.preview import suggest_spec
from featurizers.formats.options import ReadOptions
from featurizers.formats.rows.reader import DatasetReference, OpenRows, RowOptions
from featurizers.spec import DEFAULT_PRESET, Preset
from featurizers.versions.runtime import Runtime

from ..http.bodies import read_file
from ..http.estimates import CountedRows, open_body
from ..http.replies import json_document
from ..http.transform.options import parse_options, query_fields
from ..http.transform.route import check_expected
from ..state.service import Call
from . import READ, Ref, ThisCall, example, openapi
from .insight_models import Diff, Drift, Suggestion

router = APIRouter(prefix="/v1", tags=["Diff and drift"], dependencies=[READ])

Histograms = Annotated[int, Query(ge=0, description="Give counts to draw for this many columns.")]
Ignore = Annotated[
    list[str],
    Query(default_factory=list, description="Columns that never count as drifted, comma-separated."),
]

_DRIFT_OPTIONS = ["absent", "invalid", "expect", *ReadOptions.model_fields]
_DRIFT = {
    **openapi.ROWS_BODY,
    "parameters": [each for each in openapi.TRANSFORM["parameters"] if each["name"] in _DRIFT_OPTIONS],
}


@router.get("/featurizers/{ref}/diff", response_model=Diff)
async def diff(
    ref: Ref,
    against: Annotated[
        str, Query(description="The earlier version's ref.", openapi_examples=example("demo@1"))
    ],
    call: ThisCall,
) -> Response:
    """What changed from `against` to this version, and which features keep their name but not their meaning."""
    (_, after), (_, before) = await call.resolve(ref), await call.resolve(against)
    head = after.head | {"against": before.head}
    return await call.service.compute(
        lambda: json_document(head | diff_versions(before.runtime, after.runtime))
    )


@router.post("/featurizers/{ref}/drift", response_model=Drift, openapi_extra=_DRIFT)
async def drift(
    ref: Ref,
    call: ThisCall,
    request: Request,
    ignore: Ignore,
    histograms: Histograms = 0,
) -> Response:
    """Compare rows, sent as for a transform, with the training profile. They are not stored."""
    stored, loaded = await call.resolve(ref)
    fields = query_fields(request.scope["query_string"], [*_DRIFT_OPTIONS, "histograms", "ignore"])
    fields = {key: value for key, value in fields.items() if key in _DRIFT_OPTIONS}
    options = parse_options(urlencode(fields).encode(), b"")
    check_expected(stored, options)
    rows = await sent_rows(call, request, loaded.runtime, options.rows)
    report = await call.service.compute(find_drift, loaded.runtime.version, rows, histograms, ignore)
    return await call.service.compute(json_document, loaded.head | report)


@router.get("/datasets/{id}/spec", response_model=Suggestion, tags=["Datasets"])
async def suggest(
    id: str,
    call: ThisCall,
    ignore: Annotated[
        list[str], Query(default_factory=list, description="Columns to leave out, comma-separated.")
    ],
    target: Annotated[str | None, Query(description="The label column.")] = None,
    preset: Annotated[Preset, Query(description="Whose steps to give.")] = DEFAULT_PRESET,
) -> Response:
    """The steps that a fit without `steps` would choose, judged by the first 100,000 rows, ready to edit."""
    table = await call.service.open_dataset(id)
    known = {column.name for column in table.inputs}
    names = [name for each in ignore for name in ([each] if each in known else each.split(","))]
    ignored = [name.strip() for name in names if name.strip()]
    found: dict[str, Any] = await call.service.compute(
        suggest_spec, table, target, call.service.limits, ignored, preset
    )
    return json_document(found | {"spec": {"dataset": id, **found["spec"]}})


async def sent_rows(call: Call, request: Request, runtime: Runtime, options: RowOptions) -> OpenRows:
    """The rows of the request's body, or of the dataset that it names."""
    service = call.service
    body, content_type = await read_file(call, request.receive, "max_transform_bytes")
    try:
        opened = await service.compute(open_body, call, runtime, body, options, content_type)
    except DatasetReference as reference:
        table = await service.open_dataset(reference.dataset_id)
        opened = await service.compute(runtime.reader.open, table, options, service.limits)
    return CountedRows(opened, call.memory, len(runtime.version.inputs))
