"""Fitting the next version."""

import hashlib
from typing import Any

from fastapi import APIRouter, Request
from starlette.responses import Response

from featurizers.errors import InvalidSpec
from featurizers.fitting.refit import inherited_spec, refit_spec
from featurizers.formats.datasets.dataset import StoredTable
from featurizers.formats.options import ReadOptions
from featurizers.spec import FitSpec, parse_spec

from ..base.documents import parse_document, parse_object, split_rows
from ..base.refs import new_id
from ..db.idempotency import earlier_result
from ..db.jobs import NewJob
from ..http.bodies import Upload, content_type_of, is_multipart, read_body
from ..http.transform.options import check_known, query_fields
from ..state.folder import Claim
from ..state.service import Call
from . import WRITE, Name, ThisCall, openapi
from .datasets import claimed, receive_into, store
from .models import ACCEPTED, FittedVersion
from .submit import answer, once_for, queue

router = APIRouter(prefix="/v1/featurizers", tags=["Fit and transform"])

_FIELDS = ["from", *FitSpec.model_fields]
_TABLE_TYPES = ("text/csv", "text/tab-separated-values", "application/vnd.apache.")


@router.post(
    "/{name}/fit",
    status_code=201,
    dependencies=[WRITE],
    response_model=FittedVersion,
    responses=ACCEPTED,
    openapi_extra=openapi.FIT,
)
async def fit(name: Name, call: ThisCall, request: Request) -> Response:
    """Fit the next version on a `dataset`, on `rows`, or on a multipart `file`. A failed fit stores nothing."""
    service = call.service
    async with claimed(call, new_id()) as claim:
        written, upload = await _receive(call, request, claim)
        once = once_for(request, written, upload.digest.hexdigest())
        job, brought = NewJob("fit", {}), claim.id if upload.has_file else None
        if await service.database.read(earlier_result, once) is None:  # else `queue` finds the first job
            job = await _job(call, name, written, upload, claim)
        queued = await queue(request, job, once, brought=brought)
    return await answer(request, queued, version_address)


def version_address(version: dict[str, Any]) -> str:
    return f"/v1/featurizers/{version['featurizer']}@{version['version']}"


async def _receive(call: Call, request: Request, claim: Claim) -> tuple[dict[str, Any], Upload]:
    """The spec as written. A table that came with it is in the claim's body."""
    service, settings = call.service, call.service.settings
    fields = query_fields(request.scope["query_string"], _FIELDS)
    if is_multipart(call):
        upload = await receive_into(claim, request)
        text = upload.fields.pop("spec", "")
        written = (
            await service.compute(parse_object, text, settings, "The field `spec`") if text.strip() else {}
        )
        if upload.has_file:  # the spec of a version, sent back, still names its old dataset
            written.pop("dataset", None)
        fields |= upload.fields
    elif (content_type_of(call) or "").lower().startswith(_TABLE_TYPES):
        written, upload = {}, await receive_into(claim, request)
    else:
        body = await read_body(call, request.receive, "max_document_bytes")
        written, rows = await service.compute(split_rows, body or b"{}", settings)
        upload = Upload("application/json", has_file=rows is not None)
        if rows is not None:
            if not rows.startswith((b"[", b"{")):
                raise InvalidSpec.at("/rows", '`rows` is a list of records, such as [{"age": 31}].')
            upload.digest = await service.compute(hashlib.sha256, rows)
            await service.compute(claim.body.write_bytes, rows)
    return written | await service.compute(_spec_of_fields, call, fields), upload


def _spec_of_fields(call: Call, fields: dict[str, str]) -> dict[str, Any]:
    """Query and form fields are keys of the spec, and win over it. An empty one is a form's blank."""
    spec: dict[str, Any] = {}
    for key, value in fields.items():
        check_known(key, [*_FIELDS, "file", "spec"])
        if not value or key in ReadOptions.model_fields:
            continue
        if key == "steps" or (key == "ignore" and value.startswith("[")):
            spec[key] = parse_document(value, call.service.settings, f"The field `{key}`")
        else:
            spec[key] = [name.strip() for name in value.split(",")] if key == "ignore" else value
    return spec | ReadOptions.from_strings(fields).given()


async def _job(call: Call, name: str, written: dict[str, Any], upload: Upload, claim: Claim) -> NewJob:
    service, own = call.service, dict(written)
    payload: dict[str, Any] = {"name": name}
    base = None
    if (ref := own.pop("from", None)) is not None:
        if not isinstance(ref, str):
            raise InvalidSpec.at("/from", "`from` is a ref, such as wine@3.")
        stored, loaded = await call.resolve(ref)
        call.stored = None  # the reply is about the new version
        base = loaded.runtime.version
        payload["base"] = {"ref": stored.ref, "features": loaded.runtime.feature_names}
    spec = await service.compute(parse_spec, inherited_spec(base, own) if base else own, service.limits)
    table: StoredTable | None
    if upload.has_file:
        if own.get("dataset") is not None:
            raise InvalidSpec.at("/dataset", "Send either `dataset` or the rows themselves, not both.")
        table, dataset_id = await store(call, claim, spec, upload.content_type), claim.id
        payload["upload"] = {"name": (upload.filename or name)[:200]}
    elif spec.dataset is None:
        detail = "Give the data to fit on: `dataset` (an id), `rows`, or a multipart `file`."
        raise InvalidSpec.at("/dataset", detail)
    else:
        table, dataset_id = None, spec.dataset  # to open it may mean to download it
    if base is not None:
        table = table or await service.open_dataset(dataset_id)
        own = await service.compute(refit_spec, base, own, table, service.limits)
    payload["spec"] = own | {"dataset": dataset_id}
    return NewJob("fit", payload, [dataset_id, *sorted(spec.further_datasets())], name)
