"""A version for other runtimes: SQL and ONNX."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from featurizers.export.onnx import to_onnx
from featurizers.export.sql import DEFAULT_TABLE, DialectName, to_sql

from ..http.replies import Reply
from . import READ, Ref, ThisCall, example
from .models import ARTIFACT_FILE

router = APIRouter(prefix="/v1/featurizers", tags=["Exports"], dependencies=[READ])

# The memory that writing takes, for each byte of the stored version. A query's size has a limit.
_SQL_BYTES, _MOST_SQL_BYTES, _ONNX_BYTES = 200, 512 << 20, 8
_CARRY = "Columns to put before the features, comma-separated. If it is repeated, each is one whole name."


@router.get(
    "/{ref}/sql",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
async def export_sql(
    ref: Ref,
    call: ThisCall,
    dialect: Annotated[DialectName, Query(openapi_examples=example("duckdb"))],
    table: Annotated[str, Query(min_length=1, description="One name, whatever it holds.")] = DEFAULT_TABLE,
    schema: Annotated[str | None, Query(description="The table's `schema`, or `catalog.schema`.")] = None,
    carry: Annotated[list[str] | None, Query(description=_CARRY)] = None,
) -> Response:
    """One SELECT that gives the version's features. It takes typed columns, and gives no warnings."""
    stored, loaded = await call.resolve(ref)
    names = carry or []
    if len(names) == 1:
        names = [name.strip() for name in names[0].split(",") if name.strip()]
    await call.memory.reserve(export=min(len(loaded.runtime.artifact) * _SQL_BYTES, _MOST_SQL_BYTES))
    pinned = f"{stored.name}@{stored.number}"
    sql = await call.service.compute(to_sql, loaded.runtime, dialect, table, names, schema, pinned)
    return Reply(sql.encode(), b"text/plain; charset=utf-8")


@router.get("/{ref}/onnx", response_class=Response, responses=ARTIFACT_FILE)
async def export_onnx(ref: Ref, call: ThisCall) -> Response:
    """An ONNX model that gives the version's features. It takes typed columns, and gives no warnings."""
    stored, loaded = await call.resolve(ref)
    await call.memory.reserve(export=len(loaded.runtime.artifact) * _ONNX_BYTES)
    reply = Reply(await call.service.compute(to_onnx, loaded.runtime), b"application/octet-stream")
    reply.headers["content-disposition"] = f'attachment; filename="{stored.name}-{stored.number}.onnx"'
    return reply
