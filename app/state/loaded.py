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
from ..db.versions import StoredVersion, artifact_of

# Lowering a limit must not stop a version that was stored under the old one.
_NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, 1 << 62))


def load_stored(database: Database, stored: StoredVersion) -> Runtime:
    """Loading checks the checksum, and replays the version's own test rows."""
    with database.reading() as connection:
        artifact = artifact_of(connection, stored)
    try:
        runtime = Runtime(artifact, _NO_LIMITS)
        if runtime.fingerprint != stored.fingerprint:
            raise InvalidArtifact("Its fingerprint is not the one that was recorded.")
    except InvalidArtifact as error:
        event("version cannot be loaded", logging.ERROR, ref=stored.ref, code=error.code)
        detail = f"{stored.ref} cannot be loaded. {error.detail} Other versions are not affected."
        raise Problem("damaged_version", detail) from None
    return runtime


class Loaded:
    """A version's runtime, with what its replies share."""

    def __init__(self, stored: StoredVersion, runtime: Runtime) -> None:
        self.runtime = runtime
        self.names = Names(runtime.feature_names)
        self.head: dict[str, Any] = {"featurizer": stored.name, "version": stored.number}
        # An estimate: the file, its decoded arrays and look-up tables, and the objects of each feature.
        self.bytes = 4 * len(runtime.artifact) + 500 * runtime.plan.width + 50_000
        self.seconds_per_byte = float("inf")  # of the last small transform's body


class VersionCache:
    def __init__(self, database: Database, most_bytes: int) -> None:
        self.bytes = 0
        self._database, self._most_bytes = database, most_bytes
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()
        self._loading: dict[str, asyncio.Task[Loaded]] = {}

    def peek(self, stored: StoredVersion) -> Loaded | None:
        loaded = self._loaded.get(stored.id)
        if loaded is not None:
            self._loaded.move_to_end(stored.id)
        return loaded

    async def get(self, stored: StoredVersion) -> Loaded:
        """Requests that arrive together share one load."""
        if (loaded := self.peek(stored)) is not None:
            return loaded
        if stored.id not in self._loading:
            self._loading[stored.id] = asyncio.create_task(self._load(stored))
        return await asyncio.shield(self._loading[stored.id])

    async def _load(self, stored: StoredVersion) -> Loaded:
        try:
            loaded = await to_thread.run_sync(lambda: Loaded(stored, load_stored(self._database, stored)))
        finally:
            del self._loading[stored.id]
        self._loaded[stored.id] = loaded
        self.bytes += loaded.bytes
        while self.bytes > self._most_bytes and len(self._loaded) > 1:
            self.bytes -= self._loaded.popitem(last=False)[1].bytes
        return loaded
