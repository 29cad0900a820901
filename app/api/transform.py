"""Features of new rows, and of the training rows."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from featurizers.core.notices import Report
from featurizers.fitting.training_set import refuse_if_imported, training_set
from featurizers.versions.runtime import Batches

from ..base.problems import Problem
from ..http.estimates import batch_bytes
from ..http.transform import route
from ..http.transform.options import parse_options
from ..http.transform.output import Output, cells_a_row
from . import READ, TRANSFORM, Ref, ThisCall, openapi
from .models import FEATURE_FILES, Features

router = APIRouter(prefix="/v1/featurizers", tags=["Fit and transform"])


# The gateway calls `route.transform` itself, ahead of the router. This declares the route.
@router.post(
    "/{ref}/transform",
    dependencies=[TRANSFORM],
    response_model=Features,
    responses=FEATURE_FILES,
    openapi_extra=openapi.TRANSFORM,
)
async def transform(ref: Ref, call: ThisCall, request: Request) -> Response:
    """The features of each row, in order. Columns are matched by name and read with the version's types."""
    return await route.transform(call, ref, request.scope["query_string"], request.receive)


@router.get(
    "/{ref}/training-set",
    dependencies=[READ],
    response_model=Features,
    responses=FEATURE_FILES,
    openapi_extra=openapi.TRAINING_SET,
)
async def get_training_set(ref: Ref, call: ThisCall, request: Request) -> Response:
    """The features of the training rows, to train a model on. The target comes as a carried column."""
    service = call.service
    version, loaded = await call.resolve(ref)
    runtime, options = (
        loaded.runtime,
        parse_options(request.scope["query_string"], call.headers.get(b"accept", b"")),
    )
    route.check_expected(version, options)
    refuse_if_imported(runtime.version)
    if options.rows.read.given():
        raise Problem(
            "invalid_request", "The training set is read as the fit read it. Leave out the reader's options."
        )
    try:
        table = await service.open_dataset(version.dataset or "", runtime.version.spec)
    except Problem as problem:
        if problem.code != "dataset_not_found":
            raise
        detail = (
            f"The dataset that {version.ref} was fitted on is not stored here. Send its rows to transform."
        )
        raise Problem("dataset_gone", detail) from None

    def batches(report: Report) -> Batches:
        return training_set(runtime, table, report, service.limits, options.rows.carry)

    target = runtime.version.target
    output = Output(call, loaded, options, batches, table.rows, {"target": target and target.name})
    await call.memory.reserve(batch=batch_bytes(table.rows * cells_a_row(runtime, options)))
    return await service.compute(output.reply, check_first=False)
