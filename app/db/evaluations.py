"""The record of evaluations. They outlive their datasets and their jobs."""

from typing import Any

from sqlalchemy import Connection, insert, select

from ..base.logs import timestamp
from ..base.problems import Problem
from ..base.refs import is_id, new_id
from .database import now
from .paging import Paging, page
from .tables import evaluations


def add_evaluation(connection: Connection, request: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    evaluation_id = new_id()
    row = {"id": evaluation_id, "created_at": now(connection), "request": request, "result": result}
    connection.execute(insert(evaluations).values(row))
    return get_evaluation(connection, evaluation_id)


def get_evaluation(connection: Connection, evaluation_id: str) -> dict[str, Any]:
    query = select(evaluations).where(evaluations.c.id == evaluation_id)
    row = connection.execute(query).first() if is_id(evaluation_id) else None
    if row is None:
        detail = f"There is no evaluation with the id {evaluation_id[:80]!r}. GET /v1/evaluations lists them."
        raise Problem("evaluation_not_found", detail)
    return {**row.result, **_summary(row), "request": row.request}


def list_evaluations(connection: Connection, paging: Paging) -> dict[str, Any]:
    query = select(*evaluations.c["seq", "id", "created_at", "request"])
    return page(connection, query, evaluations.c.seq, paging, _summary, descending=True)


def _summary(row: Any) -> dict[str, Any]:
    return {
        "id": row.id,
        "created_at": timestamp(row.created_at),
        **{key: row.request.get(key) for key in ("dataset", "test_dataset", "target")},
        "candidates": list(row.request["candidates"]),
    }
