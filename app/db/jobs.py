"""The job queue. A worker holds a job by a lease, and each of its writes names its attempt."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from ..base.logs import request_id, timestamp
from ..base.problems import Problem
from ..base.refs import is_id, new_id
from .database import now
from .paging import Paging, page
from .tables import idempotency_keys, jobs

ACTIVE = ("queued", "running")
STATUSES = (*ACTIVE, "succeeded", "failed", "cancelled")
MAX_LOST_ATTEMPTS = 3

_TIMES = ("created_at", "started_at", "finished_at")
_SHOWN = ("id", "kind", "subject", "status", "progress", "stage", "attempt", "created_by", "error", *_TIMES)
_UNTRIED = (jobs.c.status == "queued") & (jobs.c.attempt == 0)


class Attempt(NamedTuple):
    id: str
    attempt: int
    kind: str
    created_by: str | None
    request_id: str | None

    def is_current(self) -> ColumnElement[bool]:
        return (jobs.c.id == self.id) & (jobs.c.attempt == self.attempt) & (jobs.c.status == "running")


class NewJob(NamedTuple):
    kind: str  # a module of `app/jobs/kinds/`
    payload: dict[str, Any]
    datasets: Sequence[str] = ()  # ids that cannot be deleted until the job ends
    subject: str | None = None  # for lists: the featurizer's name


def enqueue(connection: Connection, job: NewJob, by: str | None, most_queued: int) -> str:
    queued = connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
    if queued >= most_queued:
        detail = (
            f"The queue is at its limit of {most_queued:,} jobs (setting max_queued_jobs, "
            "FEATURIZERS_MAX_QUEUED_JOBS). Try again later, or start more workers."
        )
        raise Problem("queue_full", detail)
    job_id = new_id()
    origin = {"created_at": now(connection), "created_by": by, "request_id": request_id.get()}
    state = {"status": "queued", "attempt": 0, "lost_attempts": 0, "progress": 0.0}
    connection.execute(insert(jobs).values(id=job_id, **job._asdict(), **origin, **state))
    return job_id


def has_work(connection: Connection) -> bool:
    """A read, so that idle workers do not take turns at writing."""
    active = connection.execute(
        select(jobs.c.status, jobs.c.lease_until).where(jobs.c.status.in_(ACTIVE))
    ).all()
    at = now(connection) if active else 0
    return any(job.status == "queued" or job.lease_until < at for job in active)


def claim(connection: Connection, lease_seconds: float) -> Attempt | None:
    """Take the oldest waiting job, after putting back those whose workers went silent."""
    expired = select(*jobs.c[Attempt._fields]).where(
        jobs.c.status == "running", jobs.c.lease_until < now(connection)
    )
    for row in connection.execute(expired).all():
        lose(connection, Attempt(*row), "its worker stopped answering")
    oldest = select(func.min(jobs.c.seq)).where(jobs.c.status == "queued").scalar_subquery()
    return _take(connection, jobs.c.seq == oldest, lease_seconds)


def untried_fits(connection: Connection) -> dict[str, list[str]]:
    """The datasets of each waiting fit that may go ahead of its turn, oldest first.

    None passes another job of its featurizer, whose versions are numbered in the order of asking.
    """
    firsts = select(func.min(jobs.c.seq)).where(jobs.c.status.in_(ACTIVE)).group_by(jobs.c.subject)
    untried = select(jobs.c.id, jobs.c.datasets).where(jobs.c.kind == "fit", _UNTRIED, jobs.c.seq.in_(firsts))
    return {job.id: job.datasets for job in connection.execute(untried.order_by(jobs.c.seq))}


def claim_untried(connection: Connection, job_id: str, lease_seconds: float) -> Attempt | None:
    return _take(connection, (jobs.c.id == job_id) & _UNTRIED, lease_seconds)


def _take(connection: Connection, which: ColumnElement[bool], lease_seconds: float) -> Attempt | None:
    at = now(connection)
    taken = update(jobs).where(which)
    taken = taken.values(
        status="running", attempt=jobs.c.attempt + 1, lease_until=at + lease_seconds, started_at=at
    )
    claimed = connection.execute(taken.returning(*jobs.c[Attempt._fields])).first()
    return None if claimed is None else Attempt(*claimed)


def payload_of(connection: Connection, attempt: Attempt) -> dict[str, Any] | None:
    payload: dict[str, Any] | None = connection.scalar(select(jobs.c.payload).where(attempt.is_current()))
    return payload


def renew(
    connection: Connection, attempt: Attempt, lease_seconds: float, progress: float, stage: str | None
) -> bool:
    """False once the job is no longer this attempt's: cancelled, finished, or given to another."""
    return _change(
        connection, attempt, lease_until=now(connection) + lease_seconds, progress=progress, stage=stage
    )


def succeed(connection: Connection, attempt: Attempt, result: dict[str, Any]) -> None:
    brief = {key: value for key, value in result.items() if not isinstance(value, dict | list)}
    _change(
        connection,
        attempt,
        **_ended(connection, "succeeded"),
        progress=1.0,
        result=result,
        brief_result=brief,
    )


def fail(connection: Connection, attempt: Attempt, problem: Problem) -> None:
    _change(connection, attempt, **_ended(connection, "failed"), error=problem.document())


def hand_back(connection: Connection, attempt: Attempt, lost: int = 0) -> None:
    waiting = {"status": "queued", "lease_until": None, "progress": 0.0, "stage": None}
    _change(connection, attempt, **waiting, lost_attempts=jobs.c.lost_attempts + lost)


def lose(connection: Connection, attempt: Attempt, reason: str) -> None:
    """The attempt ended without a word. The job is tried again, but not for ever: it may be the cause."""
    lost = connection.scalar(select(jobs.c.lost_attempts).where(attempt.is_current()))
    if lost is not None and lost + 1 >= MAX_LOST_ATTEMPTS:
        detail = (
            f"The job was lost {MAX_LOST_ATTEMPTS} times; the last time, {reason}. The usual cause is running "
            "out of memory: give the worker more, or lower `sample_rows` or the number of features."
        )
        fail(connection, attempt, Problem("worker_lost", detail))
    else:
        hand_back(connection, attempt, lost=1)


def cancel(connection: Connection, job_id: str) -> dict[str, Any]:
    status = get_job(connection, job_id)["status"]
    if status in ACTIVE:
        error = Problem("job_cancelled", "The job was cancelled, and stored nothing.").document()
        connection.execute(
            update(jobs).where(jobs.c.id == job_id).values(**_ended(connection, "cancelled"), error=error)
        )
    elif status != "cancelled":
        raise Problem("job_finished", f"The job has already {status}.")
    return get_job(connection, job_id)


def get_status(connection: Connection, job_id: str) -> str | None:
    status: str | None = connection.scalar(select(jobs.c.status).where(jobs.c.id == job_id))
    return status


def get_job(connection: Connection, job_id: str) -> dict[str, Any]:
    query = select(*jobs.c[_SHOWN], jobs.c.result).where(jobs.c.id == job_id)
    row = connection.execute(query).first() if is_id(job_id) else None
    if row is None:
        raise Problem(
            "job_not_found", f"There is no job with the id {job_id[:80]!r}. GET /v1/jobs lists them."
        )
    return _document(row)


def list_jobs(connection: Connection, paging: Paging, status: str | None) -> dict[str, Any]:
    query = select(jobs.c.seq, *jobs.c[_SHOWN], jobs.c.brief_result.label("result"))
    if status is not None:
        query = query.where(jobs.c.status == status)
    return page(connection, query, jobs.c.seq, paging, _document, descending=True)


def job_reading(connection: Connection, dataset_id: str) -> str | None:
    active = connection.execute(select(jobs.c.id, jobs.c.datasets).where(jobs.c.status.in_(ACTIVE))).all()
    return next((job.id for job in active if dataset_id in job.datasets), None)


def count_jobs(connection: Connection) -> dict[tuple[str, str], int]:
    """By kind and status."""
    counted = select(jobs.c.kind, jobs.c.status, func.count()).group_by(jobs.c.kind, jobs.c.status)
    return {(kind, status): count for kind, status, count in connection.execute(counted)}


def forget_old(connection: Connection, days: float) -> None:
    before = now(connection) - days * 86400
    connection.execute(delete(idempotency_keys).where(idempotency_keys.c.created_at < before))
    connection.execute(delete(jobs).where(jobs.c.finished_at < before))


def _change(connection: Connection, attempt: Attempt, /, **values: Any) -> bool:
    return connection.execute(update(jobs).where(attempt.is_current()).values(**values)).rowcount == 1


def _ended(connection: Connection, status: str) -> dict[str, Any]:
    return {
        "status": status,
        "finished_at": now(connection),
        "lease_until": None,
        "stage": None,
        "payload": None,
    }


def _document(row: Any) -> dict[str, Any]:
    document = {key: getattr(row, key) for key in (*_SHOWN, "result")}
    return document | {key: document[key] and timestamp(document[key]) for key in _TIMES}
