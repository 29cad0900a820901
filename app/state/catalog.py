"""A serving process's copy of the versions, aliases and keys, so that a transform runs no SQL.

A copy is good for `FRESH_SECONDS` from before its query began, and every change waits that long after its
commit before it is reported. So whoever has heard of a change finds it on every replica.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from sqlalchemy import exc, select

from featurizers.errors import nearest_hint

from ..base.logs import event
from ..base.problems import Problem, database_unavailable
from ..base.refs import split_ref
from ..base.settings import Settings
from ..db.database import FRESH_SECONDS, Database
from ..db.keys import Caller, digest_of, list_keys
from ..db.tables import registry
from ..db.versions import Shelf, StoredVersion, changed_shelves, no_such_featurizer

# A database that does not answer gets this many short waits before the copy is served as stale. They are counted,
# not timed, so that a stall of our own process is not blamed on it.
_WAITS, _WAIT_SECONDS = 25, 0.03
_IDLE_SECONDS = 1.0


async def until_everywhere() -> None:
    """Wait, after a commit, until no replica can still trust an older copy."""
    await asyncio.sleep(FRESH_SECONDS + 0.002)  # the loop's timers are coarse


class _Changes(NamedTuple):
    revision: int
    whole: bool
    shelves: dict[str, Shelf]
    callers: dict[str, Caller | None]


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self.refresh_after = 0.0  # on the monotonic clock; until then, `refresh` has nothing to do
        self.stale = self.read_only = False
        self.callers: dict[str, Caller | None] = {}  # by the key's digest; None for a revoked one
        self.shelves: dict[str, Shelf] = {}
        # A connection and a thread of its own, so that no slow request delays a poll.
        self._database, self._thread = Database(settings), ThreadPoolExecutor(1, "catalog")
        self._fixed_callers: dict[str, Caller | None] = {}
        if settings.api_key is not None:
            digest = digest_of(settings.api_key.get_secret_value().strip().encode())
            self._fixed_callers[digest] = Caller("FEATURIZERS_API_KEY", "write")
        self._revision = -1
        self._found: dict[str, StoredVersion] = {}
        self._good_until = self._poll_began = 0.0
        self._polling: asyncio.Task[None] | None = None
        self._apply(self._read_changes())

    def find(self, ref: str) -> StoredVersion:
        stored = self._found.get(ref)
        if stored is None:
            name, selector = split_ref(ref)
            try:
                stored = self._found[ref] = self.shelf(name).find(selector)
            except Problem as problem:
                raise database_unavailable() if self.stale and problem.status == 404 else problem from None
        return stored

    def shelf(self, name: str) -> Shelf:
        if name not in self.shelves:
            hint = nearest_hint(name, self.shelves)
            raise database_unavailable() if self.stale else no_such_featurizer(name, hint)
        return self.shelves[name]

    async def refresh(self) -> None:
        """Return once the copy is good for a request that arrived just now, or is known to be stale."""
        arrived = monotonic()
        polling = self._poll()  # begun before the copy runs out, so that steady traffic never waits
        self.refresh_after = self._good_until
        while arrived >= self._good_until:
            for _ in range(_WAITS):
                if polling.done() or (self.stale and monotonic() > self._poll_began + _WAIT_SECONDS):
                    break
                await asyncio.wait([polling], timeout=_WAIT_SECONDS)
            if not polling.done():
                self._set_stale(True, "no answer")
                self.refresh_after = monotonic() + FRESH_SECONDS
                return
            if arrived >= self._good_until:
                polling = self._poll()

    async def follow(self) -> None:
        """Keep an idle process's copy recent, in case the database goes away, and see whether it takes writes."""
        while True:
            await asyncio.sleep(_IDLE_SECONDS)
            await self.refresh()
            if not self.stale:
                with suppress(exc.SQLAlchemyError):
                    self.read_only = await self._database.read(self._database.is_read_only)

    def _poll(self) -> asyncio.Task[None]:
        if self._polling is None or self._polling.done():
            self._poll_began = monotonic()
            self._polling = asyncio.create_task(self._update(self._poll_began))
        return self._polling

    async def _update(self, began: float) -> None:
        try:
            self._apply(await asyncio.get_running_loop().run_in_executor(self._thread, self._read_changes))
        except Exception as error:  # whatever the cause, the last copy is served and marked
            self._set_stale(True, type(error).__name__)
        else:
            self._set_stale(False)
        self._good_until, self.refresh_after = began + FRESH_SECONDS, began + FRESH_SECONDS * 0.7

    def _set_stale(self, stale: bool, cause: str | None = None) -> None:
        if stale != self.stale:
            event(
                "database unreachable" if stale else "database reachable again", logging.WARNING, cause=cause
            )
        self.stale = stale

    def _read_changes(self) -> _Changes | None:
        with self._database.reading() as connection:
            revision = connection.execute(select(registry.c.revision)).scalar_one()
            if revision == self._revision and not self.stale:
                return None
            whole = self.stale or revision < self._revision  # a backup may have been restored
            changed = changed_shelves(connection, self.shelves, -1 if whole else self._revision)
            keys = list_keys(connection)
        callers = {key.digest: None if key.revoked_at else Caller(key.name, key.scope) for key in keys}
        return _Changes(revision, whole, changed, callers)

    def _apply(self, changes: _Changes | None) -> None:
        if changes is not None:
            self._revision, self._found = changes.revision, {}
            self.shelves = changes.shelves if changes.whole else self.shelves | changes.shelves
            self.callers = changes.callers | self._fixed_callers
