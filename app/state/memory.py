"""A serving process's memory and threads, shared out among its requests.

A request reserves memory before it uses it, by estimate. What it has reserved also decides which threads it
gets, so that small work never queues behind large work.
"""

import asyncio
import math
import os
from collections.abc import Callable
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import TypeVar

from anyio import CapacityLimiter, from_thread, to_thread
from starlette.requests import ClientDisconnect

from featurizers.core.limits import MIB

from ..base.problems import Problem

T = TypeVar("T")

WAIT_SECONDS = 5.0
LARGE_BYTES = 32 * MIB
_LARGE_SECONDS = 0.5  # of CPU time
_TURN_SECONDS = 0.005  # of CPU time, after which work lets the event loop go round once
_QUIET_SECONDS = 10
_UNCOUNTED_BYTES = 8 * MIB  # that running work may take without asking: the number of threads bounds it


class Budget:
    """Changed only on the event loop."""

    def __init__(self, total: int) -> None:
        self.total, self.used = total, 0
        self.waiting = 0  # the part of `used` that is held by requests which wait for more
        self.quiet_from = 0.0  # on the monotonic clock; until then, freed memory is likely to be used again
        self.small_threads = asyncio.Semaphore(16)
        self.large_threads = asyncio.Semaphore(max(4, min(os.cpu_count() or 1, 16)))
        self.threads = CapacityLimiter(math.inf)  # apart from those that wait for the database

    async def run(self, work: Callable[[], T]) -> T:
        """CPU work off the event loop, on behalf of the current request if there is one."""
        share = current_share.get(None)
        return await (share if share and not share.ended else Share(self)).run(work)


class Share:
    """What one request holds, as named parts in bytes. A part that is named again replaces its last size."""

    def __init__(self, budget: Budget, client_left: Callable[[], bool] = bool) -> None:
        self.held, self.large, self.ended = 0, False, False
        self.writes = False  # then it is never stopped half-way
        self._budget, self._client_left = budget, client_left
        self._parts: dict[str, int] = {}
        self._threads: asyncio.Semaphore | None = None  # the one that it has a place in now
        self._in_turn = asyncio.Lock()
        self._began = self._turn_began = 0.0  # in its thread's CPU time
        self._granted = 0  # as asked for, which can be more than is counted

    async def reserve(self, wait_seconds: float = WAIT_SECONDS, **parts: int) -> None:
        """Wait for room, or refuse the request."""
        budget = self._budget
        self._parts |= parts
        wanted = sum(self._parts.values())
        if self._take(wanted):
            return
        # Requests that each hold a part could wait for one another. The one that would close the ring gives way.
        if self.held and not self._fits(wanted, beside=budget.waiting):
            raise self._overloaded()
        held, deadline, pause = self.held, monotonic() + wait_seconds, 0.01
        budget.waiting += held
        try:
            while not self._take(wanted):
                self._stop_if_abandoned()
                if monotonic() >= deadline:
                    raise self._overloaded()
                await asyncio.sleep(pause := min(pause * 1.5, 0.2))
        finally:
            budget.waiting -= held

    def need(self, **parts: int) -> None:
        """`reserve`, for work inside `run`. This is also where that work stops if its client has left."""
        if self._threads is None:  # work on the event loop is small
            return
        self._stop_if_abandoned()
        self._parts |= parts
        now = thread_time()
        # The loop needs the interpreter after each system call, and would wait for every busy thread each time.
        turn_is_over = now - self._turn_began > _TURN_SECONDS
        if turn_is_over or sum(self._parts.values()) > self._granted + _UNCOUNTED_BYTES:
            self.large |= now - self._began > _LARGE_SECONDS
            self._turn_began = now
            from_thread.run(self._reserve_without_a_thread)

    def can_spare(self, size: int) -> bool:
        """Whether there is room for memory that would only save time."""
        return self._budget.used + size <= self._budget.total // 2

    def keep_for_reply(self, size: int) -> None:
        """Give back all but a finished reply. To wait for room would be to hold it uncounted."""
        self.release()
        if size > MIB and not self._take(size) and not self.writes:
            raise self._overloaded()

    def release(self) -> None:
        if self.held and not self.writes:
            self._budget.quiet_from = monotonic() + _QUIET_SECONDS
        self._budget.used -= self.held
        self.held, self._granted, self.large, self._parts = 0, 0, False, {}

    async def run(self, work: Callable[[], T]) -> T:
        def timed() -> T:
            self._began = self._turn_began = thread_time()
            return work()

        async with self._in_turn:
            try:
                await self._take_thread()
                return await to_thread.run_sync(timed, limiter=self._budget.threads)
            finally:
                self._give_thread()

    def _fits(self, wanted: int, beside: int) -> bool:
        """Large requests leave an eighth to the others. None counts for more than it could get alone."""
        total = self._budget.total
        return beside + self._counted(wanted) <= (total - total // 8 if self.large else total)

    def _counted(self, wanted: int) -> int:
        return min(wanted, self._budget.total * 3 // 4)

    def _take(self, wanted: int) -> bool:
        self.large |= wanted > LARGE_BYTES
        if (more := self._counted(wanted) - self.held) > 0 and not self.ended:
            if not self._fits(wanted, beside=self._budget.used - self.held):
                return False
            self.held += more
            self._budget.used += more
        self._granted = max(self._granted, wanted)
        return True

    async def _reserve_without_a_thread(self) -> None:
        """Others get this request's place while it waits, and it may come back as large work."""
        was_small, wanted = self._threads is self._budget.small_threads, sum(self._parts.values())
        has_room = wanted <= self._granted + _UNCOUNTED_BYTES or self._take(wanted)
        if has_room and not (was_small and self.large):
            return
        self._give_thread()
        await self.reserve()
        await self._take_thread()

    async def _take_thread(self) -> None:
        threads = self._budget.large_threads if self.large else self._budget.small_threads
        await threads.acquire()
        self._threads = threads
        self._stop_if_abandoned()

    def _give_thread(self) -> None:
        if self._threads is not None:
            self._threads.release()
            self._threads = None

    def _stop_if_abandoned(self) -> None:
        if self._client_left() and not self.writes:
            raise ClientDisconnect

    def _overloaded(self) -> Problem:
        detail = (
            f"Other requests hold the {self._budget.total:,} bytes that a serving process has for them (setting "
            "max_inflight_bytes, FEATURIZERS_MAX_INFLIGHT_BYTES). Send this one again shortly, or in smaller parts."
        )
        return Problem("overloaded", detail)


current_share: ContextVar[Share] = ContextVar("current_share")
