"""Versions loaded for work, in a cache bounded by bytes."""

import asyncio
import logging
from collections import OrderedDict
from typing import Any

from anyio import to_thread

from featurizers.core.limits import Limits
from featurizers.errors import InvalidArtifact
from featurizers.formats.writers import Names
from featurizers.versions.runtime import Runtime

from ..base.logs import event
from ..base.problems import Problem
from ..db.database import Database
from ..db.versions import Entry, artifact_of

# Lowering a limit must not stop a version that was stored under the old one.
_NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, 1 << 62))


def load_stored(database: Database, entry: Entry) -> Runtime:
    """Loading checks the checksum, and replays the version's own test rows."""
    with database.reading() as connection:
        artifact = artifact_of(connection, entry)
    try:
        runtime = Runtime(artifact, _NO_LIMITS)
        if runtime.fingerprint != entry.fingerprint:
            raise InvalidArtifact("Its fingerprint is not the one that was recorded.")
    except InvalidArtifact as error:
        event("version cannot be loaded", logging.ERROR, ref=entry.ref, code=error.code)
        detail = f"{entry.ref} cannot be loaded. {error.detail} Other versions are not affected."
        raise Problem("damaged_version", detail) from None
    return runtime


class Loaded:
    """A version's runtime, with what its replies share."""

    def __init__(self, entry: Entry, runtime: Runtime) -> None:
        self.runtime = runtime
        self.names = Names(runtime.feature_names)
        self.head: dict[str, Any] = {"featurizer": entry.name, "version": entry.number}
        # An estimate: the file, its decoded arrays and look-up tables, and the objects of each feature.
        self.bytes = 4 * len(runtime.artifact) + 500 * runtime.plan.width + 50_000
        self.seconds_per_byte = float("inf")  # of the last small transform's body


class VersionCache:
    def __init__(self, database: Database, most_bytes: int) -> None:
        self.bytes = 0
        self._database, self._most_bytes = database, most_bytes
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()
        self._loading: dict[str, asyncio.Task[Loaded]] = {}

    def peek(self, entry: Entry) -> Loaded | None:
        loaded = self._loaded.get(entry.id)
        if loaded is not None:
            self._loaded.move_to_end(entry.id)
        return loaded

    async def get(self, entry: Entry) -> Loaded:
        """Requests that arrive together share one load."""
        if (loaded := self.peek(entry)) is not None:
            return loaded
        if entry.id not in self._loading:
            self._loading[entry.id] = asyncio.create_task(self._load(entry))
        return await asyncio.shield(self._loading[entry.id])

    async def _load(self, entry: Entry) -> Loaded:
        try:
            loaded = await to_thread.run_sync(lambda: Loaded(entry, load_stored(self._database, entry)))
        finally:
            del self._loading[entry.id]
        self._loaded[entry.id] = loaded
        self.bytes += loaded.bytes
        while self.bytes > self._most_bytes and len(self._loaded) > 1:
            self.bytes -= self._loaded.popitem(last=False)[1].bytes
        return loaded
