"""The right to write or remove one dataset's files. It is a file lock, so it ends with its process."""

import fcntl
import os
from contextlib import ExitStack, suppress
from pathlib import Path

from ...base.refs import is_id
from ..bucket_store import BucketStore
from .files import DatasetFiles, delete, sync


class Claim:
    def __init__(self, path: Path, descriptor: int, files: DatasetFiles, store: BucketStore | None) -> None:
        self.id, self.folder, self.body = path.stem, files.home / path.stem, path.with_suffix(".body")
        self._path, self._descriptor, self._files, self._store = path, descriptor, files, store
        self._in_store = ExitStack()

    def flush(self) -> None:
        """Put the dataset's files on disk, and in the store, before the database says that they are there."""
        sync(self.folder)
        if self._store:
            self._in_store.enter_context(self._store.claiming(self.id))
            self._store.put(self.id, self.folder)

    def settle(self) -> None:
        """Keep the files if the database lists them, leave them to whoever reads them, or remove them."""
        with self._in_store:
            try:
                delete(self.body)
                if self._files.release(self.id):
                    self._path.unlink()
            finally:
                os.close(self._descriptor)


class Claims:
    def __init__(self, uploads: Path, files: DatasetFiles, store: BucketStore | None) -> None:
        self._uploads, self._files, self._store = uploads, files, store

    def take(self, dataset_id: str, *, wait: bool = True) -> Claim:
        """Without `wait`, a claim that is held raises `BlockingIOError`."""
        path = self._path(dataset_id)
        while True:
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o644)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except OSError:
                os.close(descriptor)
                raise
            if os.fstat(descriptor).st_nlink:  # else the last holder settled it while we waited
                return Claim(path, descriptor, self._files, self._store)
            os.close(descriptor)

    def is_unsettled(self, dataset_id: str) -> bool:
        return self._path(dataset_id).exists()

    def sweep(self) -> None:
        """Settle every claim that no living process holds."""
        for path in self._uploads.glob("*.claim"):
            if is_id(path.stem):
                with suppress(BlockingIOError):
                    self.take(path.stem, wait=False).settle()

    def _path(self, dataset_id: str) -> Path:
        return self._uploads / f"{dataset_id}.claim"
