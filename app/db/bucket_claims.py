"""Claims on objects in the dataset store. They are in the database, so that any replica can clear what another left.

A claim is there from before a dataset's first object is written until the dataset is listed, and from its deletion
until its objects are gone. Only objects with a claim are ever removed.
"""

from sqlalchemy import Connection, delete, insert, select, update

from ..base.problems import Problem
from .database import now
from .jobs import job_reading
from .tables import bucket_claims, datasets

# A process that was frozen may write again after its objects were removed, so they are removed twice.
_REMEMBERED_SECONDS = 86400


def hold(connection: Connection, dataset_id: str, seconds: float) -> None:
    _forget(connection, dataset_id)
    connection.execute(insert(bucket_claims).values(id=dataset_id, held_until=0))
    renew(connection, dataset_id, seconds)


def renew(connection: Connection, dataset_id: str, seconds: float) -> None:
    """With 0 seconds, the next sweep settles the claim."""
    _change(connection, dataset_id, held_until=now(connection) + seconds if seconds else 0)


def fulfil(connection: Connection, dataset_id: str) -> None:
    """The dataset is being listed, which it must not be if a sweep has begun to remove its objects."""
    if _abandoned_at(connection, dataset_id) is not None:
        detail = "The upload stalled for longer than job_lease_seconds, and was cleared away. Send it again."
        raise Problem("storage_unavailable", detail)
    _forget(connection, dataset_id)


def expired(connection: Connection) -> list[str]:
    query = select(bucket_claims.c.id).where(bucket_claims.c.held_until <= now(connection))
    return list(connection.scalars(query))


def abandon(connection: Connection, dataset_id: str) -> bool:
    """Whether the objects are to be removed. From here on, the dataset cannot be listed."""
    if dataset_id not in expired(connection):
        return False
    if connection.scalar(select(datasets.c.id).where(datasets.c.id == dataset_id)) is not None:
        _forget(connection, dataset_id)
        return False
    if job_reading(connection, dataset_id):
        return False
    _change(connection, dataset_id, abandoned_at=_abandoned_at(connection, dataset_id) or now(connection))
    return True


def mark_removed(connection: Connection, dataset_id: str) -> None:
    last_look = (_abandoned_at(connection, dataset_id) or 0) + _REMEMBERED_SECONDS
    if last_look > now(connection):
        _change(connection, dataset_id, held_until=last_look)
    else:
        _forget(connection, dataset_id)


def _abandoned_at(connection: Connection, dataset_id: str) -> float | None:
    at: float | None = connection.scalar(
        select(bucket_claims.c.abandoned_at).where(bucket_claims.c.id == dataset_id)
    )
    return at


def _change(connection: Connection, dataset_id: str, **values: float) -> None:
    connection.execute(update(bucket_claims).where(bucket_claims.c.id == dataset_id).values(**values))


def _forget(connection: Connection, dataset_id: str) -> None:
    connection.execute(delete(bucket_claims).where(bucket_claims.c.id == dataset_id))
