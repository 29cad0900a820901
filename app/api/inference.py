"""The Open Inference Protocol, which KServe, Triton and MLServer speak. A version is a model."""

import zlib
from importlib.metadata import version as release_of
from io import BytesIO
from time import thread_time
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from featurizers.core.notices import Report
from featurizers.errors import UnreadableInput
from featurizers.formats.writers import JSON

from ..base.problems import Problem
from ..db.versions import StoredVersion
from ..http.bodies import SMALL_BYTES, read_body
from ..http.estimates import HEAD_BYTES, CountedRows, reading_bytes
from ..http.replies import Reply, json_document
from ..http.transform.options import parse_options, query_fields
from ..http.transform.output import refuse_nulls, warnings_header
from ..http.transform.route import INLINE_CELLS, INLINE_SECONDS, check_expected
from ..state.loaded import Loaded
from ..state.service import Call
from . import TRANSFORM, Name, Ref, ThisCall, example, openapi
from .models import BINARY
from .tensors import ALL_FEATURES, Inference, describe_input

_JSON_LENGTH = "inference-header-content-length"
_OPTIONS = ["expect", "absent", "invalid", "nulls"]
_BYTES_OF_A_CELL = 16  # about what a number and its key take in a JSON record
_REPLY_BYTES_OF_A_CELL = 40  # a reply is made whole: the float, its copy in row order, and its text
_PACKED_STEP = 1 << 13  # unpacks to 8 MiB at most


class InferenceError(BaseModel):
    error: str


class InferenceTensor(BaseModel):
    name: str
    datatype: str = Field(description="BYTES, BOOL, or a number type such as FP64 or INT32.")
    shape: list[int]
    data: list[Any] | None = Field(default=None, description="Left out if the tensor is binary.")
    parameters: dict[str, Any] = {}


class InferenceRequest(BaseModel):
    inputs: list[InferenceTensor] = Field(description="A tensor for each column.")
    outputs: list[dict[str, Any]] = Field(default=[], description="Each names `features`, or one feature.")
    parameters: dict[str, Any] = Field(default={}, description=f"content_type, {', '.join(_OPTIONS)}.")
    id: str | None = None


class InferenceReply(BaseModel):
    model_name: str
    model_version: str
    outputs: list[InferenceTensor]
    parameters: dict[str, str]
    id: str | None = None


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: Literal["featurizers"]
    inputs: list[InferenceTensor]
    outputs: list[InferenceTensor]


router = APIRouter(
    prefix="/v2",
    tags=["Open Inference Protocol"],
    dependencies=[TRANSFORM],
    responses={status: {"model": InferenceError, "description": "Refused."} for status in ("4XX", "5XX")},
)

Selector = Annotated[str, Path(description="A number, an alias or `latest`.", openapi_examples=example("1"))]
_EXAMPLE = [
    {"name": "age", "datatype": "FP64", "shape": [1], "data": [41]},
    {"name": "city", "datatype": "BYTES", "shape": [1], "data": ["Rome"]},
]
_INFER: dict[str, Any] = {
    "response_model": InferenceReply,
    "responses": {200: {"content": {"application/octet-stream": BINARY}}},
    "openapi_extra": openapi.json_body(InferenceRequest, {"inputs": _EXAMPLE}),
}


@router.get("")
async def inference_server_metadata() -> dict[str, Any]:
    return {"name": "featurizers", "version": release_of("featurizers"), "extensions": ["binary_tensor_data"]}


@router.get("/health/live")
async def inference_server_live() -> dict[str, bool]:
    """Needs no key."""
    return {"live": True}


@router.get("/health/ready")
async def inference_server_ready() -> dict[str, bool]:
    """Needs no key, and fails while the server drains."""
    return {"ready": True}


@router.get("/models/{ref}", response_model=ModelMetadata)
async def model_metadata(ref: Ref, call: ThisCall) -> Response:
    """The tensors that a version takes and gives."""
    model, loaded = await call.resolve(ref)
    features = {"name": ALL_FEATURES, "datatype": "FP64", "shape": [-1, loaded.runtime.plan.width]}

    def describe() -> Response:
        inputs = list(map(describe_input, loaded.runtime.version.inputs))
        outputs = [features | {"parameters": {"names": loaded.names.json}}]
        about = {"name": model.name, "versions": [str(model.number)], "platform": "featurizers"}
        return json_document(about | {"inputs": inputs, "outputs": outputs})

    return await call.service.compute(describe)


@router.get("/models/{name}/versions/{version}", response_model=ModelMetadata)
async def model_version_metadata(name: Name, version: Selector, call: ThisCall) -> Response:
    return await model_metadata(f"{name}@{version}", call)


@router.get("/models/{ref}/ready")
async def model_ready(ref: Ref, call: ThisCall) -> dict[str, Any]:
    """Loads the version, so it also warms a replica."""
    model, _ = await call.resolve(ref)
    return {"name": model.name, "ready": True}


@router.get("/models/{name}/versions/{version}/ready")
async def model_version_ready(name: Name, version: Selector, call: ThisCall) -> dict[str, Any]:
    return await model_ready(f"{name}@{version}", call)


@router.post("/models/{ref}/infer", **_INFER)
async def infer(request: Request, ref: Ref) -> Response:
    """Transform tensors, sent as JSON or in the binary extension."""
    call: Call = request.scope["call"]
    call.rows = 0
    model, loaded = await call.resolve(ref)
    query = query_fields(request.scope["query_string"], _OPTIONS)
    body = await read_body(call, request.receive, "max_transform_bytes")
    small = len(body) <= SMALL_BYTES and b"content-encoding" not in call.headers
    asked = _decode(call, loaded, body) if small else await call.service.compute(_decode, call, loaded, body)
    # A version's speed is known by the byte of JSON records, and binary tensors are far denser than those.
    size = len(body) + _BYTES_OF_A_CELL * asked.rows * len(loaded.runtime.version.inputs)

    def answer() -> Response:
        began = thread_time()
        reply = _answer(call, model, loaded, asked, query)
        if small:
            loaded.seconds_per_byte = (thread_time() - began) / size
        return reply

    cells = asked.rows * loaded.runtime.plan.width
    if small and cells <= INLINE_CELLS and size * loaded.seconds_per_byte <= INLINE_SECONDS:
        return answer()
    return await call.service.compute(answer)


@router.post("/models/{name}/versions/{version}/infer", **_INFER)
async def infer_by_version(request: Request, name: Name, version: Selector) -> Response:
    return await infer(request, f"{name}@{version}")


def _decode(call: Call, loaded: Loaded, body: bytes) -> Inference:
    length = call.headers.get(_JSON_LENGTH.encode())
    json_length = None if length is None else length.decode("latin-1")
    return Inference(_unpacked(call, body), json_length, loaded.runtime, call.service.limits)


def _unpacked(call: Call, body: bytes) -> bytes:
    encoding, limits = call.headers.get(b"content-encoding", b"identity").lower(), call.service.limits
    if encoding == b"identity":
        return body
    if encoding not in (b"gzip", b"deflate"):
        raise Problem("unsupported_format", "Content-Encoding must be gzip or deflate, or be left out.")
    unpacker, sink = zlib.decompressobj(zlib.MAX_WBITS | 32), BytesIO()  # it takes either header
    for start in range(0, len(body), _PACKED_STEP):
        try:
            sink.write(unpacker.decompress(body[start : start + _PACKED_STEP]))
        except zlib.error as error:
            raise UnreadableInput(f"The body cannot be unpacked ({error}).") from None
        limits.check("max_transform_bytes", sink.tell(), "The unpacked body")
        call.memory.need(unpacked=sink.tell())
        if unpacker.unused_data:
            break
    if not unpacker.eof or unpacker.unused_data:
        raise UnreadableInput("The body is not one whole compressed stream.")
    unpacked = sink.getvalue()
    call.memory.need(reading=len(unpacked) + reading_bytes(unpacked[:HEAD_BYTES], len(unpacked)))
    return unpacked


def _answer(
    call: Call, model: StoredVersion, loaded: Loaded, asked: Inference, query: dict[str, str]
) -> Response:
    runtime, limits, report = loaded.runtime, call.service.limits, Report()
    # Other parameters are passed over: clients and gateways add their own.
    given = [
        *query.items(),
        *((key, str(asked.parameters[key])[:200]) for key in _OPTIONS if key in asked.parameters),
    ]
    options = parse_options(urlencode(given, errors="replace").encode(), b"")
    check_expected(model, options)
    advice = "Send fewer rows, or ask /v1 for format=sparse."
    cells = asked.rows * runtime.plan.width
    limits.check("max_reply_cells", cells, "The number of cells in the reply", advice)
    call.memory.need(reply=cells * _REPLY_BYTES_OF_A_CELL)
    opened = call.service.traffic.watch(call, loaded, runtime.reader.open(asked, options.rows, limits))
    features = runtime.run(CountedRows(opened, call.memory, len(runtime.version.inputs)), report)
    if options.refuse_nulls:
        refuse_nulls(features, loaded.names.names, 0)
    parameters, headers = {"fingerprint": model.fingerprint}, {}
    if report.notices:
        parameters["warnings"] = headers["featurizer-warnings"] = warnings_header(report.notices)
    head = {"model_name": model.name, "model_version": str(model.number), "parameters": parameters}
    body, json_length = asked.reply(
        head, features.toarray() if runtime.plan.sparse else features, loaded.names.names
    )
    call.transformed(asked.rows, report.notices)
    reply = Reply(body, JSON.encode() if json_length is None else b"application/octet-stream")
    reply.headers.update(headers if json_length is None else headers | {_JSON_LENGTH: str(json_length)})
    return reply
