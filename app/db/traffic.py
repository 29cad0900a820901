"""Counts of served rows. Each is added to a window of a minute, for recent questions, and to one of an hour."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from featurizers.compare.counts import Counts

from .tables import traffic_verdicts, traffic_windows, traffic_writers, versions

MINUTE, HOUR, DAY = 60, 3600, 86_400
MINUTES_KEPT_SECONDS = 3 * HOUR


class MinuteCounts(NamedTuple):
    version_id: str
    start: int
    counts: Counts


def add_counts(connection: Connection, writer: str, number: int, minutes: Sequence[MinuteCounts]) -> None:
    """A writer numbers its writes, so that it can repeat one whose commit went unanswered."""
    own = traffic_writers.c.id == writer
    if (connection.scalar(select(traffic_writers.c.last_write).where(own)) or 0) >= number:
        return
    connection.execute(delete(traffic_writers).where(own))
    latest = max(minute.start for minute in minutes)
    connection.execute(insert(traffic_writers).values(id=writer, last_write=number, written_at=latest))
    for version_id, start, counts in minutes:
        if _exists(connection, version_id):
            for seconds in (MINUTE, HOUR):
                _add(
                    connection,
                    counts,
                    version_id=version_id,
                    seconds=seconds,
                    start=start // seconds * seconds,
                )


def read_windows(
    connection: Connection, version_id: str, seconds: int, start: int
) -> Iterator[tuple[int, Counts]]:
    """The windows of one length from `start` on, oldest first, each with its own start."""
    window = traffic_windows.c
    query = select(window.start, window.counts).filter_by(version_id=version_id, seconds=seconds)
    for row in connection.execute(query.where(window.start >= start).order_by(window.start)):
        yield row.start, Counts.from_bytes(row.counts)


def last_verdict(connection: Connection, version_id: str) -> Any:
    return connection.execute(select(traffic_verdicts).filter_by(version_id=version_id)).first()


def set_verdict(connection: Connection, version_id: str, at: float, rows: int, drifted: list[str]) -> None:
    last = last_verdict(connection, version_id)
    if (last is None or last.judged_at <= at) and _exists(connection, version_id):
        connection.execute(delete(traffic_verdicts).filter_by(version_id=version_id))
        verdict = {"version_id": version_id, "judged_at": at, "rows": rows, "drifted": drifted}
        connection.execute(insert(traffic_verdicts).values(verdict))


def busiest_verdicts(connection: Connection, since: float, most: int) -> Sequence[Any]:
    verdict = traffic_verdicts.c
    query = select(versions.c.featurizer, versions.c.number, verdict.rows, verdict.drifted)
    recent = query.join_from(traffic_verdicts, versions).where(verdict.judged_at >= since)
    return connection.execute(recent.order_by(verdict.rows.desc(), verdict.version_id).limit(most)).all()


def forget_old_traffic(connection: Connection, now: float, days: float) -> None:
    kept, window = days * DAY, traffic_windows.c
    for seconds, age in ((MINUTE, min(kept, MINUTES_KEPT_SECONDS)), (HOUR, kept)):
        ended = window.start < int(max(now - age - seconds, 0))
        connection.execute(delete(traffic_windows).where(window.seconds == seconds, ended))
    connection.execute(delete(traffic_verdicts).where(traffic_verdicts.c.judged_at < now - min(kept, HOUR)))
    connection.execute(delete(traffic_writers).where(traffic_writers.c.written_at < now - max(kept, DAY)))


def _exists(connection: Connection, version_id: str) -> bool:
    return connection.scalar(select(versions.c.id).filter_by(id=version_id)) is not None


def _add(connection: Connection, counts: Counts, **window: str | int) -> None:
    stored = connection.scalar(select(traffic_windows.c.counts).filter_by(**window))
    if stored is None:
        connection.execute(insert(traffic_windows).values(**window, counts=counts.to_bytes()))
    else:
        merged = Counts.from_bytes(stored).merged(counts).to_bytes()
        connection.execute(update(traffic_windows).filter_by(**window).values(counts=merged))
