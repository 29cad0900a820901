"""What jobs, requests and commands do with datasets' files."""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from anyio import CapacityLimiter, to_thread
from sqlalchemy import exc

from featurizers.formats.datasets.dataset import StoredTable, open_dataset
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions

from ...base.problems import Problem
from ...base.refs import is_id
from ...base.settings import Settings
from ...db.database import Database
from ..bucket_store import BucketStore
from .cache import DatasetCache
from .claims import Claim, Claims
from .files import DatasetFiles, bytes_under
from .rereads import Rereads

_SWEEPING = threading.Lock()  # so that a sweep does not return while another is halfway through a claim
_OPENING = CapacityLimiter(32)  # an open may wait for a download, so it takes no thread from the database


class DataFolder:
    def __init__(self, settings: Settings, database: Database) -> None:
        root, url = settings.data_dir.resolve(), settings.dataset_store
        store = BucketStore(url.get_secret_value(), database, settings.job_lease_seconds) if url else None
        self.store, self.datasets, self.uploads = store, root / "datasets", root / "uploads"
        self._limits = settings.limits
        self._files = DatasetFiles(self.datasets, root / "cache" if store else self.datasets, database)
        self._claims = Claims(self.uploads, self._files, store)
        self._rereads = Rereads(root / "rereads", self._files)
        self._cache = None
        if store:
            self._cache = DatasetCache(
                store, self._files, self._claims, database, settings.dataset_cache_bytes
            )
        for folder in (self.datasets, self.uploads, root / "rereads", self._files.home):
            folder.mkdir(parents=True, exist_ok=True)

    def open(self, dataset_id: str, options: ReadOptions = DEFAULT_OPTIONS) -> StoredTable:
        """For a job that names the dataset, whose files stay as long as the job is active.

        A typed copy that `options` call for goes after the job, unless the job keeps it.
        """
        with self._reading(dataset_id) as folder:
            before = os.listdir(folder / "readings")
            table = self._open(folder, options)
            if table.reading not in before:
                self._rereads.mark_unused(table)
            return table

    def keep(self, table: StoredTable) -> None:
        """A version was fitted on this reading."""
        self._rereads.mark_used(table)

    async def open_for_request(self, dataset_id: str, options: ReadOptions) -> StoredTable:
        """The files stay until the request has been answered, even if the dataset is deleted meanwhile."""

        def begin() -> tuple[StoredTable, ExitStack]:
            with ExitStack() as stack:
                table = self._open(stack.enter_context(self._reading(dataset_id)), options)
                return table, stack.pop_all()

        def end(request: asyncio.Task[object]) -> None:
            reading.close()
            if self.store or self._claims.is_unsettled(dataset_id):
                request.get_loop().run_in_executor(None, self._after_reader)

        table, reading = await to_thread.run_sync(begin, limiter=_OPENING)
        request = asyncio.current_task()
        assert request is not None
        request.add_done_callback(end)
        return table

    def size_of(self, dataset_id: str) -> int:
        """The bytes of a dataset's files, without downloading them."""
        if here := self._files.existing(dataset_id):
            return bytes_under(here[0])
        return self.store.size_of(dataset_id) if self.store else 0

    def claim(self, dataset_id: str) -> Claim:
        return self._claims.take(dataset_id)

    def sweep(self) -> None:
        """Clear what no living process needs: here, and in the dataset store."""
        self._sweep_here()
        if self.store:
            self.store.sweep()

    def find_drafts(self) -> None:
        """Have the next sweep look at every dataset with a draft, whoever left it."""
        self._rereads.find_drafts()

    def move_to_store(self, dataset_id: str) -> bool:
        """Copy a dataset to the store, and remove it here. False if it is being read, and so stays here too."""
        assert self.store is not None
        self._rereads.clear(self.datasets / dataset_id)
        with self._reading(dataset_id) as folder, self.store.claiming(dataset_id):
            self.store.put(dataset_id, folder)
        return self._files.remove(self.datasets / dataset_id)

    def _open(self, folder: Path, options: ReadOptions) -> StoredTable:
        if options.given():
            self._rereads.expect_leftovers(folder.name)
        return open_dataset(folder, options, self._limits)

    @contextmanager
    def _reading(self, dataset_id: str) -> Iterator[Path]:
        assert is_id(dataset_id)
        try:
            with ExitStack() as stack:
                if (folder := (self._cache or self._files).lock_for_reading(dataset_id, stack)) is None:
                    raise FileNotFoundError(dataset_id)
                yield folder
        except FileNotFoundError:
            self._files.require_wanted(dataset_id)
            place = (
                "the dataset store. Run `featurizers datasets move` where its data folder is"
                if self.store
                else "this process's data folder. Replicas and workers must share one, or a --dataset-store"
            )
            detail = f"The files of dataset {dataset_id} are not in {place}. If they are lost, upload the data again."
            raise Problem("dataset_gone", detail) from None

    def _after_reader(self) -> None:
        with suppress(exc.SQLAlchemyError, OSError):  # the next sweep tries again
            self._sweep_here()

    def _sweep_here(self) -> None:
        with _SWEEPING:
            self._claims.sweep()
            self._rereads.sweep()
            if self._cache:
                self._cache.trim()
