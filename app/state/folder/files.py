"""Where a dataset's files are, and when they may be removed.

A reader shares a lock on the dataset's manifest, and whoever removes files needs that lock alone.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...db.database import Database
from ...db.datasets import has_dataset, require_dataset
from ...db.jobs import job_reading
from ..bucket_store import MANIFEST


class DatasetFiles:
    """New datasets are written under `home`, which is `datasets` unless there is a dataset store."""

    def __init__(self, datasets: Path, home: Path, database: Database) -> None:
        self.datasets, self.home, self._database = datasets, home, database

    def existing(self, dataset_id: str) -> list[Path]:
        roots = dict.fromkeys([self.datasets, self.home])
        return [root / dataset_id for root in roots if (root / dataset_id).exists()]

    def lock_for_reading(self, dataset_id: str, stack: ExitStack) -> Path | None:
        """The dataset's folder, if it is here. It stays until the stack closes."""
        for folder in self.existing(dataset_id):
            with suppress(FileNotFoundError):
                manifest = stack.enter_context((folder / MANIFEST).open("rb"))
                fcntl.flock(manifest, fcntl.LOCK_SH)
                if (folder / MANIFEST).exists() and os.fstat(manifest.fileno()).st_nlink:
                    return folder
        return None

    def require_wanted(self, dataset_id: str) -> None:
        """Refuse a dataset that is neither listed nor read by a job."""
        with self._database.reading() as connection:
            if not job_reading(connection, dataset_id):
                require_dataset(connection, dataset_id)

    def release(self, dataset_id: str) -> bool:
        """Remove the files of a dataset that is not listed. False while a job or a request still needs them."""
        if not (folders := self.existing(dataset_id)):
            return True
        with self._database.reading() as connection:
            listed, job = has_dataset(connection, dataset_id), job_reading(connection, dataset_id)
        return listed or (not job and all(map(self.remove, folders)))

    def remove(self, folder: Path) -> bool:
        """False if it is being read."""
        with self.unread(folder) as unread:
            if unread:
                (folder / MANIFEST).unlink(missing_ok=True)
                delete(folder)
            return unread

    @contextmanager
    def unread(self, folder: Path) -> Iterator[bool]:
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


def bytes_under(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def sync(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder, folder.parent]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def delete(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
