"""What the routes work with: one `Service` a process, and one `Call` a request."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread

from featurizers.core.notices import Notice
from featurizers.formats.datasets.dataset import StoredTable
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions

from ..base.problems import Problem, database_unavailable
from ..base.settings import Settings
from ..db.database import Database
from ..db.datasets import require_dataset
from ..db.keys import Caller, Scope
from ..db.versions import StoredVersion
from .catalog import Catalog
from .folder import DataFolder
from .loaded import Loaded, VersionCache
from .memory import Budget, Share
from .metrics import Metrics
from .traffic.sampling import Served
from .traffic.watcher import Traffic

P = ParamSpec("P")
T = TypeVar("T")

_RANKS: dict[Scope, int] = {"transform": 0, "read": 1, "write": 2}


class Service:
    def __init__(
        self, settings: Settings, metrics_folder: Path | None, job_queued: threading.Event | None
    ) -> None:
        self.settings, self.limits = settings, settings.limits
        self.database = Database(settings)
        self.folder = DataFolder(settings, self.database)
        self.catalog = Catalog(settings)
        self.cache = VersionCache(self.database, settings.cache_bytes)
        self.metrics = Metrics(metrics_folder)
        self.traffic = Traffic(settings, self.database)
        self.job_queued = job_queued or threading.Event()  # wakes a worker in this process
        self.budget = Budget(settings.max_inflight_bytes)
        self._ingesting = CapacityLimiter(4)

    async def compute(self, work: Callable[P, T], *args: P.args, **named: P.kwargs) -> T:
        """Run CPU work off the event loop."""
        return await self.budget.run(partial(work, *args, **named))

    async def ingest(self, work: Callable[[], T]) -> T:
        """Read an upload. That can take minutes, so it has threads of its own."""
        return await to_thread.run_sync(work, limiter=self._ingesting)

    async def open_dataset(self, dataset_id: str, options: ReadOptions = DEFAULT_OPTIONS) -> StoredTable:
        await self.database.read(require_dataset, dataset_id)
        return await self.folder.open_for_request(dataset_id, options)


class Call:
    """One request. The gateway makes its log line, metrics and `Featurizer-*` headers from this."""

    caller: Caller
    memory = Share(Budget(0))  # the gateway gives each call its own, unless it is answered at once
    stored: StoredVersion | None = None  # the first version that was resolved
    route: str | None = None
    code: str | None = None  # of the problem, if there was one
    rows: int | None = None  # set by transforms alone
    notices: Sequence[Notice] = ()
    served: Served | None = None  # a sample of a transform's own rows
    status = 0  # once the reply has begun

    def __init__(self, service: Service, request_id: str, headers: dict[bytes, bytes]) -> None:
        self.service, self.request_id, self.headers = service, request_id, headers

    def require(self, scope: Scope) -> None:
        if _RANKS[self.caller.scope] < _RANKS[scope]:
            detail = f"This call needs a key with the {scope} scope, and this key has {self.caller.scope}."
            raise Problem("insufficient_scope", detail)
        self.memory.writes |= scope == "write"

    def find(self, ref: str) -> StoredVersion:
        """The version that a ref means now, without loading it."""
        stored = self.service.catalog.find(ref)
        self.stored = self.stored or stored
        return stored

    async def resolve(self, ref: str) -> tuple[StoredVersion, Loaded]:
        """The version that a ref means now, and its runtime as `loaded.runtime`."""
        stored, cache = self.find(ref), self.service.cache
        loaded = cache.peek(stored)
        if loaded is None and self.service.catalog.stale:
            raise database_unavailable()
        return stored, loaded or await cache.get(stored)

    def transformed(self, rows: int, notices: Sequence[Notice]) -> None:
        """Count this request as a transform by the version that it resolved."""
        self.rows, self.notices = rows, notices
