"""The data folder, and the clean-up of what failed uploads and fits leave in it.

    datasets/<id>/          a dataset's files
    cache/<id>/             with a dataset store: a copy of a dataset that is kept there
    uploads/<id>.body       a request's body or a download, while it is being read
    uploads/<id>.claim      there from before a dataset's files are written until its fate is settled
    rereads/<id>/           there while a dataset that was read with other options may have leftovers
    rereads/<id>/<reading>  a typed copy that a job made, and that no version uses yet

Only a dataset with a claim is ever removed, so a service pointed at the wrong database deletes nothing but copies.
A reader shares a lock on the dataset's manifest, and whoever removes files needs that lock alone.
"""

import asyncio
import fcntl
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import time

from anyio import CapacityLimiter, to_thread
from sqlalchemy import exc

from featurizers.formats.datasets.dataset import StoredTable, open_dataset
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions

from ..base.problems import Problem
from ..base.refs import is_id
from ..base.settings import Settings
from ..db.database import Database
from ..db.datasets import has_dataset, require_dataset, stored_ids
from ..db.jobs import job_reading
from .bucket_store import MANIFEST, BucketStore

_SWEEPING = threading.Lock()  # so that a sweep does not return while another is halfway through a claim
_OPENING = CapacityLimiter(32)  # an open may wait for a download, so it takes no thread from the database


class DataFolder:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._limits, self._cache_bytes = (
            database,
            settings.limits,
            settings.dataset_cache_bytes,
        )
        root, url = settings.data_dir.resolve(), settings.dataset_store
        self.store = (
            BucketStore(url.get_secret_value(), database, settings.job_lease_seconds) if url else None
        )
        self.datasets, self.uploads, self._rereads = root / "datasets", root / "uploads", root / "rereads"
        self._home = root / "cache" if self.store else self.datasets  # of new datasets
        for folder in (self.datasets, self.uploads, self._rereads, self._home):
            folder.mkdir(parents=True, exist_ok=True)

    def open(self, dataset_id: str, options: ReadOptions = DEFAULT_OPTIONS) -> StoredTable:
        """For a job that names the dataset, whose files stay as long as the job is active.

        A typed copy that `options` call for goes after the job, unless the job keeps it.
        """
        with self._reading(dataset_id) as folder:
            before = os.listdir(folder / "readings")
            table = self._open(folder, options)
            if table.reading not in before:
                (self._rereads / dataset_id / table.reading).touch()
            return table

    def keep(self, table: StoredTable) -> None:
        """A version was fitted on this reading."""
        (self._rereads / table.folder.name / table.reading).unlink(missing_ok=True)

    async def open_for_request(self, dataset_id: str, options: ReadOptions) -> StoredTable:
        """The files stay until the request has been answered, even if the dataset is deleted meanwhile."""

        def begin() -> tuple[StoredTable, ExitStack]:
            with ExitStack() as stack:
                table = self._open(stack.enter_context(self._reading(dataset_id)), options)
                return table, stack.pop_all()

        def end(request: asyncio.Task[object]) -> None:
            reading.close()
            if self.store or (self.uploads / f"{dataset_id}.claim").exists():
                request.get_loop().run_in_executor(None, self._after_reader)

        table, reading = await to_thread.run_sync(begin, limiter=_OPENING)
        request = asyncio.current_task()
        assert request is not None
        request.add_done_callback(end)
        return table

    def claim(self, dataset_id: str, *, wait: bool = True) -> "Claim":
        """The lock goes when its process does. Without `wait`, a held one raises `BlockingIOError`."""
        path = self.uploads / f"{dataset_id}.claim"
        while True:
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o644)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except OSError:
                os.close(descriptor)
                raise
            if os.fstat(descriptor).st_nlink:  # else the last holder settled it while we waited
                return Claim(self, dataset_id, path, descriptor, self._home / dataset_id)
            os.close(descriptor)

    def sweep(self) -> None:
        """Clear what no living process needs: here, and in the dataset store."""
        self._sweep_here()
        if self.store:
            self.store.sweep()

    def find_drafts(self) -> None:
        """Have the next sweep look at every dataset with a draft, whoever left it."""
        for draft in self.datasets.glob("*/readings/.*"):
            (self._rereads / draft.parents[1].name).mkdir(exist_ok=True)

    def move_to_store(self, dataset_id: str) -> bool:
        """Copy a dataset to the store, and remove it here. False if it is being read, and so stays here too."""
        assert self.store is not None
        with self._unread(self.datasets / dataset_id) as unread:
            if unread:
                self._clear_leftovers(self.datasets / dataset_id)
        with self._reading(dataset_id) as folder, self.store.claiming(dataset_id):
            self.store.put(dataset_id, folder)
        return self._remove(self.datasets / dataset_id)

    def release_files(self, dataset_id: str) -> bool:
        """Remove the files of a dataset that is not listed. False while a job or a request still needs them."""
        folders = [
            folder for folder in {self.datasets / dataset_id, self._home / dataset_id} if folder.exists()
        ]
        if not folders:
            return True
        with self._database.reading() as connection:
            listed, job = has_dataset(connection, dataset_id), job_reading(connection, dataset_id)
        return listed or (not job and all(map(self._remove, folders)))

    def _open(self, folder: Path, options: ReadOptions) -> StoredTable:
        if options.given():
            (self._rereads / folder.name).mkdir(exist_ok=True)
        return open_dataset(folder, options, self._limits)

    @contextmanager
    def _reading(self, dataset_id: str) -> Iterator[Path]:
        assert is_id(dataset_id)
        try:
            with ExitStack() as stack:
                yield self._lock_here(dataset_id, stack) or self._fetch(dataset_id, stack)
        except FileNotFoundError:
            self._require(dataset_id)
            place = (
                "the dataset store. Run `featurizers datasets move` where its data folder is"
                if self.store
                else "this process's data folder. Replicas and workers must share one, or a --dataset-store"
            )
            detail = f"The files of dataset {dataset_id} are not in {place}. If they are lost, upload the data again."
            raise Problem("dataset_gone", detail) from None

    def _lock_here(self, dataset_id: str, stack: ExitStack) -> Path | None:
        for folder in (self.datasets / dataset_id, self._home / dataset_id):
            with suppress(FileNotFoundError):
                manifest = stack.enter_context((folder / MANIFEST).open("rb"))
                fcntl.flock(manifest, fcntl.LOCK_SH)
                if (folder / MANIFEST).exists() and os.fstat(manifest.fileno()).st_nlink:
                    if self.store:
                        os.utime(folder, (time(), time()))  # the cache drops what was used longest ago
                    return folder
        return None

    def _fetch(self, dataset_id: str, stack: ExitStack) -> Path:
        if self.store is None:
            raise FileNotFoundError(dataset_id)
        claim = self.claim(dataset_id)
        try:
            if not (claim.folder / MANIFEST).exists():  # else it came while we waited for the claim
                self.store.fetch(dataset_id, claim.body, self._trim_cache)
                self._require(dataset_id)  # during a deletion, only some objects may have been listed
                _sync(claim.body)
                _delete(claim.folder)
                claim.body.rename(claim.folder)
            if (folder := self._lock_here(dataset_id, stack)) is None:
                raise FileNotFoundError(dataset_id)
            return folder
        finally:
            claim.settle()

    def _require(self, dataset_id: str) -> None:
        with self._database.reading() as connection:
            if not job_reading(connection, dataset_id):
                require_dataset(connection, dataset_id)

    def _after_reader(self) -> None:
        with suppress(exc.SQLAlchemyError, OSError):  # the next sweep tries again
            self._sweep_here()

    def _sweep_here(self) -> None:
        with _SWEEPING:
            for path in self.uploads.glob("*.claim"):
                if is_id(path.stem):
                    with suppress(BlockingIOError):
                        self.claim(path.stem, wait=False).settle()
            for path in self._rereads.iterdir():
                own = self.datasets / path.name
                folder = own if own.exists() else self._home / path.name
                with self._unread(folder) as unread:
                    if unread:
                        self._clear_leftovers(folder)
            if self.store:
                self._trim_cache(0)

    def _clear_leftovers(self, folder: Path) -> None:
        unused = [folder / "readings" / mark.name for mark in self._rereads.glob(f"{folder.name}/*")]
        for reading in unused:
            with suppress(FileNotFoundError):  # as a draft, so that no kill leaves half a reading
                reading.rename(reading.with_name(f".{reading.name}"))
        for path in [*folder.glob("readings/.*"), self._rereads / folder.name]:
            _delete(path)

    def _trim_cache(self, room: int) -> None:
        """Drop the copies of deleted datasets, and then others until `room` more bytes fit."""
        copies = {}
        for folder in self._home.iterdir():
            with suppress(FileNotFoundError):  # another process is changing it
                size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                copies[folder.name] = (folder.stat().st_mtime, size)
        with self._database.reading() as connection:
            listed = stored_ids(connection, copies)
        excess = room + sum(size for _, size in copies.values()) - self._cache_bytes
        for dataset_id in sorted(filter(is_id, copies), key=lambda each: (each in listed, copies[each])):
            if excess > 0 or dataset_id not in listed:
                with suppress(BlockingIOError), ExitStack() as stack:
                    stack.callback(self.claim(dataset_id, wait=False).settle)
                    excess -= copies[dataset_id][1] if self._remove(self._home / dataset_id) else 0

    def _remove(self, folder: Path) -> bool:
        with self._unread(folder) as unread:
            if unread:
                (folder / MANIFEST).unlink(missing_ok=True)
                _delete(folder)
            return unread

    @contextmanager
    def _unread(self, folder: Path) -> Iterator[bool]:
        """Whether no request and no job reads the dataset. If so, none can begin during the block."""
        with ExitStack() as stack:
            try:
                with suppress(FileNotFoundError):  # without its manifest, nobody can have opened it
                    manifest = stack.enter_context((folder / MANIFEST).open("r+b"))
                    fcntl.flock(manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                unread = False
            else:
                with self._database.reading() as connection:
                    unread = job_reading(connection, folder.name) is None
            yield unread


class Claim:
    def __init__(self, data: DataFolder, dataset_id: str, path: Path, descriptor: int, folder: Path) -> None:
        self.id, self.folder, self.body = dataset_id, folder, path.with_suffix(".body")
        self._data, self._path, self._descriptor = data, path, descriptor
        self._in_store = ExitStack()

    def flush(self) -> None:
        """Put the dataset's files on disk, and in the store, before the database says that they are there."""
        _sync(self.folder)
        if store := self._data.store:
            self._in_store.enter_context(store.claiming(self.id))
            store.put(self.id, self.folder)

    def settle(self) -> None:
        """Keep the files if the database lists them, leave them to whoever reads them, or remove them."""
        with self._in_store:
            try:
                _delete(self.body)
                if self._data.release_files(self.id):
                    self._path.unlink()
            finally:
                os.close(self._descriptor)


def _sync(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder, folder.parent]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _delete(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
