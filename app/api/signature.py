"""What a backend must know to call a version. Unlike the version's document, a transform key may read it."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel
from starlette.responses import Response

from featurizers.core.table import Input

from ..http.replies import json_document
from . import TRANSFORM, Ref, ThisCall

router = APIRouter(prefix="/v1/featurizers", tags=["Versions"], dependencies=[TRANSFORM])


class Signature(BaseModel):
    featurizer: str
    version: int
    fingerprint: str
    inputs: list[Input]
    input_schema: dict[str, Any]
    matrix_width: int | None
    features: list[str]
    sparse: bool


@router.get("/{ref}/schema", response_model=dict[str, Any])
async def get_input_schema(ref: Ref, call: ThisCall) -> Response:
    """The JSON Schema of one row to transform, with an example."""
    _, loaded = await call.resolve(ref)
    return await call.service.compute(lambda: json_document(loaded.runtime.input_schema()))


@router.get("/{ref}/signature", response_model=Signature)
async def get_signature(ref: Ref, call: ThisCall) -> Response:
    """The version that a ref means now, with its inputs and features."""
    _, loaded = await call.resolve(ref)
    document = loaded.head | await call.service.compute(loaded.runtime.document)
    return await call.service.compute(json_document, {key: document[key] for key in Signature.model_fields})
