"""Claims jobs and watches over them. The work is in a child, which can be killed and can run out of memory."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic, sleep
from typing import Any

import psutil
from sqlalchemy import Connection, exc

from ..base.logs import event, log, request_id
from ..base.problems import Problem
from ..base.settings import Settings
from ..db import jobs
from ..db.database import Database
from ..state.folder import DataFolder
from . import child

_IDLE_SECONDS = 0.2
_WATCH_SECONDS = 0.05
_RENEW_SECONDS = 0.5  # also how soon progress shows and a cancel is noticed
_RETRY_SECONDS = 1.0  # after an error
_BUSY_SECONDS = 1.0  # a job that is younger will probably end before another process could start
_SPARE_KEPT_SECONDS = 60
_SMALL_DATA_BYTES = 16 << 20
_KEPT_BYTES = 512 << 20  # a child that holds more after a job is replaced

Ending = Callable[[Connection, jobs.Attempt], None]


class Worker:
    def __init__(
        self, settings: Settings, database: Database, job_queued: threading.Event | None = None
    ) -> None:
        self.settings, self.database, self.folder = settings, database, DataFolder(settings, database)
        self.job_queued = job_queued or threading.Event()
        self.stop_by = inf  # on the monotonic clock
        slots = [_Slot(self) for _ in range(settings.concurrent_jobs)]
        spare = [_SpareSlot(self, slots)] if settings.short_fit_seconds else []
        self._threads = [
            threading.Thread(target=slot.work, name="jobs", daemon=True) for slot in slots + spare
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, grace_seconds: float) -> None:
        """Take no more jobs. One that is still running after the grace goes back to the queue."""
        self.stop_by = monotonic() + grace_seconds
        self.job_queued.set()
        for thread in self._threads:
            thread.join(max(self.stop_by + 3 - monotonic(), 0))
        for process in multiprocessing.active_children():  # of a thread that waits for a silent database
            process.kill()


class _Child:
    def __init__(self, settings: Settings) -> None:
        # Not daemonic, or joblib could not start processes of its own.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=child.main, args=(settings, theirs), name="featurizers-job")
        self.process.start()
        theirs.close()

    def memory(self, *, with_children: bool) -> int:
        total = 0
        with suppress(psutil.Error):
            process = psutil.Process(self.process.pid)
            for each in [process, *(process.children(recursive=True) if with_children else ())]:
                total += each.memory_info().rss
        return total

    def kill(self) -> None:
        assert self.process.pid is not None
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()  # it may not have its group yet
        self.process.join()
        self.pipe.close()


class _Slot:
    """One job at a time, in one child."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._settings, self._database = worker, worker.settings, worker.database
        self._child: _Child | None = None
        self.busy_since = inf

    def work(self) -> None:
        worker = self._worker
        while worker.stop_by == inf:
            try:
                if attempt := self._claim():
                    self.busy_since = monotonic()
                    self._run(attempt, self._living_child())
            except exc.SQLAlchemyError:
                # `Database` logs it. A job that we held is taken up when its lease ends.
                sleep(_RETRY_SECONDS)
            except Exception as error:
                log.error("the worker failed and carries on", exc_info=error)
                self._retire()
                sleep(_RETRY_SECONDS)
            self.busy_since = inf
        self._retire()

    def _living_child(self) -> _Child:
        if self._child is None or not self._child.process.is_alive():
            self._retire()
            self._child = _Child(self._settings)
        return self._child

    def _claim(self) -> jobs.Attempt | None:
        """A job, or None after a short wait for one."""
        self._worker.job_queued.clear()
        self._living_child()  # it warms up while we wait
        with self._database.reading() as connection:
            has_work = jobs.has_work(connection)
        if not has_work:
            self._worker.job_queued.wait(_IDLE_SECONDS)
            return None
        with self._database.writing() as connection:
            return jobs.claim(connection, self._settings.job_lease_seconds)

    def _must_make_way(self, seconds_at_work: float) -> bool:
        return False

    def _run(self, attempt: jobs.Attempt, running: _Child) -> None:
        request_id.set(attempt.request_id)
        began, about = monotonic(), {"job": attempt.id, "kind": attempt.kind, "attempt": attempt.attempt}
        event("job started", logging.INFO, **about, child_pid=running.process.pid)
        outcome, ending = self._watch(attempt, running)
        event("job ended", logging.INFO, **about, outcome=outcome, seconds=round(monotonic() - began, 3))
        if self._child is not None and running.memory(with_children=False) > _KEPT_BYTES:
            self._retire()
        if ending is not None:
            with self._database.writing() as connection:
                ending(connection, attempt)
        self._worker.folder.sweep()

    def _watch(self, attempt: jobs.Attempt, running: _Child) -> tuple[str, Ending | None]:
        """The outcome, and what to record of it. A child that is still at work has been killed by then."""
        began = renewed = monotonic()
        lease, progress, stage = self._settings.job_lease_seconds, 0.0, None
        making_way, at_work_since = False, inf  # a new child warms up first
        try:
            running.pipe.send(attempt)
            while True:
                if running.pipe.poll(_WATCH_SECONDS):
                    kind, *details = running.pipe.recv()
                    if kind != "progress":
                        return self._reported(kind, details)
                    progress, stage = max(progress, details[0]), details[1]
                    at_work_since = min(at_work_since, monotonic())
                if problem := self._over_limit(running, monotonic() - began):
                    self._retire()
                    return problem.code, partial(jobs.fail, problem=problem)
                if monotonic() > self._worker.stop_by or making_way:
                    self._retire()
                    return "handed back", jobs.hand_back
                if monotonic() > renewed + min(_RENEW_SECONDS, lease / 3):
                    with suppress(exc.SQLAlchemyError), self._database.writing() as connection:
                        ours = jobs.renew(connection, attempt, lease, progress, stage)
                        if not ours and jobs.get_status(connection, attempt.id) != "succeeded":
                            break
                    with suppress(exc.SQLAlchemyError):
                        making_way = self._must_make_way(monotonic() - at_work_since)
                    renewed = monotonic()
        except (EOFError, OSError):
            self._retire()
            code = running.process.exitcode or 0
            reason = (
                f"its process was killed by signal {-code}" if code < 0 else f"its process exited with {code}"
            )
            return "lost", partial(jobs.lose, reason=reason)
        self._retire()
        return "cancelled or taken over", None

    def _reported(self, kind: str, details: list[Any]) -> tuple[str, Ending | None]:
        if kind == "failed":
            problem = Problem.of_document(details[0])
            return problem.code, partial(jobs.fail, problem=problem)
        return kind, partial(jobs.lose, reason=details[0]) if kind == "lost" else None

    def _over_limit(self, running: _Child, seconds: float) -> Problem | None:
        most_seconds, most_bytes = self._settings.max_job_seconds, self._settings.max_job_memory_bytes
        if seconds > most_seconds:
            code, limit, amount = "job_timeout", "max_job_seconds", f"time limit of {most_seconds:g} seconds"
        elif most_bytes is not None and running.memory(with_children=True) > most_bytes:
            code, limit, amount = (
                "out_of_memory",
                "max_job_memory_bytes",
                f"memory limit of {most_bytes:,} bytes",
            )
        else:
            return None
        detail = f"The job went over its {amount} (setting {limit}, FEATURIZERS_{limit.upper()})."
        return Problem(code, f"{detail} Raise it, or lower `sample_rows` or the number of features.")

    def _retire(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child = None


class _SpareSlot(_Slot):
    """Runs fits on small datasets while every other slot is busy, so that they do not wait for hours.

    A small dataset can still make a long fit. That one goes back to the queue once another needs the slot.
    """

    def __init__(self, worker: Worker, others: list[_Slot]) -> None:
        super().__init__(worker)
        self._others, self._last_used = others, 0.0
        self._large: set[str] = set()  # waiting jobs, so that each is measured once

    def _claim(self) -> jobs.Attempt | None:
        all_busy = all(monotonic() - slot.busy_since > _BUSY_SECONDS for slot in self._others)
        if all_busy and (job_id := self._next_small_fit()):
            self._last_used = monotonic()
            with self._database.writing() as connection:
                return jobs.claim_untried(connection, job_id, self._settings.job_lease_seconds)
        if monotonic() - self._last_used > _SPARE_KEPT_SECONDS:
            self._retire()
        sleep(_IDLE_SECONDS)
        return None

    def _must_make_way(self, seconds_at_work: float) -> bool:
        overdue = seconds_at_work > self._settings.short_fit_seconds
        all_busy = all(slot.busy_since < inf for slot in self._others)
        return overdue and all_busy and self._next_small_fit() is not None

    def _next_small_fit(self) -> str | None:
        with self._database.reading() as connection:
            waiting = jobs.untried_fits(connection)
        self._large &= waiting.keys()
        for job_id, datasets in waiting.items():
            if job_id not in self._large:
                try:
                    if sum(map(self._worker.folder.size_of, datasets)) <= _SMALL_DATA_BYTES:
                        return job_id
                except FileNotFoundError:  # another job is writing there
                    continue
                except Problem:  # the dataset store is away, so the job waits for its turn
                    pass
                self._large.add(job_id)
        return None
