"""Takes counts to the database. While that is away they wait, within a bound."""

import asyncio
import logging
from collections import Counter
from itertools import islice
from time import time

from sqlalchemy import Connection

from featurizers.compare.counts import Baseline, Counts
from featurizers.compare.drift import judge_counts, worst_first
from featurizers.core.limits import MIB

from ...base.logs import event
from ...base.refs import new_id
from ...db import traffic
from ...db.database import Database
from ...db.traffic import HOUR, MINUTE, MinuteCounts
from .report import added_up

WAITING_BYTES = 32 * MIB
_MINUTES_A_WRITE = 20  # writers take turns, so each turn is kept short
_TIDY_SECONDS = 600


class Writer:
    def __init__(self, database: Database, keep_days: float) -> None:
        self._database, self._keep_days = database, keep_days
        self._waiting: dict[tuple[str, int], tuple[Baseline, Counts]] = {}  # by version and minute
        self._waiting_bytes = 0
        # A write that may or may not have been committed is repeated as it was, under the same number.
        self._id, self._number = new_id(), 0
        self._unconfirmed: list[tuple[Baseline, MinuteCounts]] = []
        self._tidy_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def add(self, version_id: str, at: float, baseline: Baseline, counts: Counts) -> None:
        key = version_id, int(at) // MINUTE * MINUTE
        if key in self._waiting:
            counts = self._waiting[key][1].merged(counts)
        else:
            self._waiting_bytes += _size(counts)
        self._waiting[key] = baseline, counts
        dropped = 0
        while self._waiting_bytes > WAITING_BYTES and len(self._waiting) > 1:
            dropped += self._pop(next(iter(self._waiting)))[1].counts.rows
        if dropped:
            event("traffic counts dropped", logging.WARNING, rows=dropped)

    def write_soon(self) -> asyncio.Task[None]:
        """The task that writes all that waits now. If it fails, the next one tries again."""
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._write_all())
        return self._task

    async def _write_all(self) -> None:
        try:
            if time() >= self._tidy_at:
                await self._database.write(traffic.forget_old_traffic, time(), self._keep_days)
                self._tidy_at = time() + _TIDY_SECONDS
            while self._unconfirmed or self._waiting:
                await self._write_some()
        except Exception as error:  # whatever the cause, serving goes on
            event("traffic counts wait", logging.WARNING, cause=type(error).__name__)

    async def _write_some(self) -> None:
        if not self._unconfirmed:
            self._number += 1
            self._unconfirmed = [self._pop(key) for key in list(islice(self._waiting, _MINUTES_A_WRITE))]
        baselines = {minute.version_id: baseline for baseline, minute in self._unconfirmed}
        minutes = [minute for _, minute in self._unconfirmed]
        await self._database.write(traffic.add_counts, self._id, self._number, minutes)
        self._unconfirmed = []
        rows: Counter[str] = Counter()
        for minute in minutes:
            rows[minute.version_id] += minute.counts.rows
        for version_id, baseline in baselines.items():
            await self._judge(version_id, baseline, rows[version_id])

    async def _judge(self, version_id: str, baseline: Baseline, new_rows: int) -> None:
        """Store the verdict on the last hour of all replicas, so that a scrape need load no version."""
        now = time()

        def last_hour_if_due(connection: Connection) -> Counts | None:
            last = traffic.last_verdict(connection, version_id)
            if last and now - last.judged_at < MINUTE and new_rows < last.rows / 10:
                return None
            windows = traffic.read_windows(connection, version_id, MINUTE, int(now - HOUR) // MINUTE * MINUTE)
            return added_up(counts for _, counts in windows)

        if counts := await self._database.read(last_hour_if_due):
            columns = (await asyncio.to_thread(judge_counts, baseline, counts))["columns"]
            drifted = [name for name, column in worst_first(columns) if column["drifted"]]
            await self._database.write(traffic.set_verdict, version_id, now, counts.rows, drifted)

    def _pop(self, key: tuple[str, int]) -> tuple[Baseline, MinuteCounts]:
        baseline, counts = self._waiting.pop(key)
        self._waiting_bytes -= _size(counts)
        return baseline, MinuteCounts(*key, counts)


def _size(counts: Counts) -> int:
    """With room for the objects and the hashes, so that it does not change as counts are added."""
    return counts.sums.nbytes + 1000 * (len(counts.ranges.T) + 1)
