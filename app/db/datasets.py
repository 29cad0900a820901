"""The record of datasets. Their rows are in the data folder."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from ..base.logs import timestamp
from ..base.problems import Problem
from ..base.refs import is_id
from .database import now
from .jobs import job_reading
from .paging import Paging, page
from .tables import datasets


def add_dataset(
    connection: Connection, dataset_id: str, name: str | None, table: dict[str, Any]
) -> dict[str, Any]:
    """`table` is the stored table's own document."""
    created_at = now(connection)
    head = {"id": dataset_id, "name": name, "created_at": timestamp(created_at), "rows": table["rows"]}
    summary, document = head | {"column_count": len(table["columns"])}, head | table
    connection.execute(
        insert(datasets).values(id=dataset_id, created_at=created_at, summary=summary, document=document)
    )
    return document


def has_dataset(connection: Connection, dataset_id: str) -> bool:
    found = select(datasets.c.id).where(datasets.c.id == dataset_id)
    return is_id(dataset_id) and connection.scalar(found) is not None


def require_dataset(connection: Connection, dataset_id: str) -> None:
    if not has_dataset(connection, dataset_id):
        detail = f"There is no dataset with the id {dataset_id[:80]!r}. GET /v1/datasets lists them."
        raise Problem("dataset_not_found", detail)


def get_dataset(connection: Connection, dataset_id: str) -> dict[str, Any]:
    require_dataset(connection, dataset_id)
    return dict(
        connection.execute(select(datasets.c.document).where(datasets.c.id == dataset_id)).scalar_one()
    )


def list_datasets(connection: Connection, paging: Paging) -> dict[str, Any]:
    query = select(datasets.c.seq, datasets.c.summary)
    return page(connection, query, datasets.c.seq, paging, lambda row: row.summary, descending=True)


def delete_dataset(connection: Connection, dataset_id: str) -> None:
    require_dataset(connection, dataset_id)
    if job_id := job_reading(connection, dataset_id):
        raise Problem("dataset_in_use", f"Job {job_id} reads this dataset. Wait for it, or cancel it.")
    connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
