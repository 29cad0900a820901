"""The record of datasets. Their rows are in the data folder, or in the dataset store."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from ..base.logs import timestamp
from ..base.problems import Problem
from ..base.refs import is_id
from . import bucket_claims
from .database import now
from .jobs import job_reading
from .paging import Paging, page
from .tables import datasets, jobs


def add_dataset(
    connection: Connection, dataset_id: str, name: str | None, table: dict[str, Any]
) -> dict[str, Any]:
    """`table` is the stored table's own document."""
    bucket_claims.fulfil(connection, dataset_id)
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


def stored_ids(connection: Connection, among: Collection[str]) -> set[str]:
    return set(connection.scalars(select(datasets.c.id))).intersection(among) if among else set()


def reserve_for_job(connection: Connection, dataset_id: str, job_id: str) -> None:
    """Keep the files of a dataset that is not listed yet until the job that makes it ends."""
    reserved = connection.execute(select(jobs.c.datasets).where(jobs.c.id == job_id)).scalar_one()
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(datasets=[*reserved, dataset_id]))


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


def delete_dataset(connection: Connection, dataset_id: str, *, in_bucket: bool = False) -> None:
    require_dataset(connection, dataset_id)
    if job_id := job_reading(connection, dataset_id):
        raise Problem("dataset_in_use", f"Job {job_id} reads this dataset. Wait for it, or cancel it.")
    connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
    if in_bucket:
        bucket_claims.hold(connection, dataset_id, 0)
