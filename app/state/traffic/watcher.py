"""One serving process's watch on its traffic. Samples are counted in rounds, in bulk and in a thread."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from time import time
from typing import TYPE_CHECKING, Any

from anyio import to_thread

from featurizers.compare.drift import ignored_columns
from featurizers.core.limits import MIB
from featurizers.formats.rows.reader import OpenRows
from featurizers.versions.record import Cells
from featurizers.versions.version import Version

from ...base.logs import log
from ...base.settings import Settings
from ...db.database import Database
from ...db.versions import StoredVersion
from ..loaded import Loaded
from .report import Span, read_series, report_on
from .sampling import Sampler, Served
from .writer import Writer

if TYPE_CHECKING:
    from ..service import Call

ROUND_SECONDS = 20
HELD_BYTES = 32 * MIB  # of samples. At half of this a round ends early, and beyond it rows are only numbered.
_FLUSH_SECONDS = 3  # the longest that a report or a shutdown waits for the database


class Traffic:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._watching, self._keep_days = not settings.no_watch_traffic, settings.keep_traffic_days
        self._database, self._writer = database, Writer(database, settings.keep_traffic_days)
        self._samplers: dict[str, Sampler] = {}  # by the version's id
        self._held_bytes = 0
        self._filling, self._counting = asyncio.Event(), asyncio.Lock()

    def watch(self, call: "Call", loaded: Loaded, opened: OpenRows, body_bytes: int = 0) -> OpenRows:
        """A request's own rows, to be read from what this returns. Any thread may call it."""
        if not self._watching or call.stored is None:
            return opened
        sampler = self._samplers.get(call.stored.id) or self._new_sampler(call.stored, loaded)
        served = call.served = Served(sampler)
        return served.sample(opened, body_bytes)

    def add(self, version: StoredVersion, served: Served, rows: int) -> None:
        """The request succeeded. Call this on the event loop."""
        sampler = self._samplers.setdefault(version.id, served.sampler)
        sampler.rows += rows
        sampler.load += served.load
        if served.samples and self._held_bytes < HELD_BYTES:
            sampler.samples += served.samples
            self._count_held(sum(size for _, _, size in served.samples))

    def add_record(self, version: StoredVersion, loaded: Loaded, cells: Cells, body_bytes: int) -> None:
        """In place of `watch` and `add`, for a record that had no frame. Call it on the event loop."""
        if self._watching:
            sampler = self._samplers.get(version.id) or self._new_sampler(version, loaded)
            sampler.rows += 1
            if sampler.records_to_pass:  # most of a busy process's records: even a call would show
                sampler.records_to_pass -= 1
            elif self._held_bytes < HELD_BYTES:
                sampler.keep_record(cells, body_bytes)
                self._count_held(body_bytes + sampler.record_bytes)

    def _new_sampler(self, version: StoredVersion, loaded: Loaded) -> Sampler:
        return self._samplers.setdefault(version.id, Sampler(loaded.runtime))

    def _count_held(self, size: int) -> None:
        self._held_bytes += size
        if self._held_bytes > HELD_BYTES // 2:
            self._filling.set()

    async def report(
        self,
        stored: StoredVersion,
        version: Version,
        since: str = "1h",
        ignore: Iterable[str] = (),
        histograms: int = 0,
    ) -> dict[str, Any]:
        """It has all that this process served, and what the others have written."""
        span, ignored = Span.of(since, time(), self._keep_days), ignored_columns(version, ignore)
        await self.flush()
        series = await self._database.read(read_series, stored.id, span)
        found = await to_thread.run_sync(
            report_on, version, span, series, ignored, histograms, self._watching
        )
        return {"featurizer": stored.name, "version": stored.number} | found

    async def flush(self) -> None:
        await asyncio.shield(self._end_round())
        await asyncio.wait([self._writer.write_soon()], timeout=_FLUSH_SECONDS)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        rounds = asyncio.create_task(self._run_rounds())
        yield
        rounds.cancel()
        await self.flush()

    async def _run_rounds(self) -> None:
        while True:
            self._writer.write_soon()  # not awaited: counting goes on while the database hangs
            with suppress(TimeoutError):
                await asyncio.wait_for(self._filling.wait(), ROUND_SECONDS)
            await asyncio.shield(self._end_round())

    async def _end_round(self) -> None:
        async with self._counting:
            now, samplers = time(), list(self._samplers.items())
            ended = [(key, each, *each.end_round()) for key, each in samplers if each.rows]
            self._samplers = {key: self._samplers[key] for key, *_ in ended}
            self._held_bytes = 0
            self._filling.clear()
            for version_id, sampler, rows, samples in ended:
                try:
                    counts = await asyncio.to_thread(sampler.count_rows, rows, samples)
                except Exception:  # one version's fault must not end the watch on all
                    log.exception("traffic could not be counted")
                else:
                    self._writer.add(version_id, now, sampler.baseline, counts)
