"""The data folder, and the clean-up of what a failed upload leaves in it.

    datasets/<id>/        a dataset's files
    uploads/<id>.body     a request's body while it is being read
    uploads/<id>.claim    there from before a dataset's files are written until its fate is settled

Only files with a claim are ever removed, so a service pointed at the wrong database deletes nothing.
"""

import fcntl
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from featurizers.formats.datasets.dataset import StoredTable, open_dataset
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions

from ..base.problems import Problem
from ..base.refs import is_id
from ..base.settings import Settings
from ..db.database import Database
from ..db.datasets import has_dataset
from ..db.jobs import job_reading

_SWEEPING = threading.Lock()  # so that a sweep does not return while another is halfway through a claim


class DataFolder:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._limits = database, settings.limits
        root = settings.data_dir.resolve()
        self.datasets, self.uploads = root / "datasets", root / "uploads"
        for folder in (self.datasets, self.uploads):
            folder.mkdir(parents=True, exist_ok=True)

    def open(self, dataset_id: str, options: ReadOptions = DEFAULT_OPTIONS) -> StoredTable:
        """A dataset that the database is known to list, or that a job brought."""
        assert is_id(dataset_id)
        try:
            return open_dataset(self.datasets / dataset_id, options, self._limits)
        except FileNotFoundError:
            detail = (
                f"The files of dataset {dataset_id} are not in this process's data folder. Replicas and workers "
                "must share one. If the files are lost, upload the data again."
            )
            raise Problem("dataset_gone", detail) from None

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
                return Claim(self._database, dataset_id, path, descriptor, self.datasets / dataset_id)
            os.close(descriptor)

    def sweep(self) -> None:
        """Settle every claim that no living process holds."""
        with _SWEEPING:
            for path in self.uploads.glob("*.claim"):
                if is_id(path.stem):
                    with suppress(BlockingIOError):
                        self.claim(path.stem, wait=False).settle()


class Claim:
    def __init__(
        self, database: Database, dataset_id: str, path: Path, descriptor: int, folder: Path
    ) -> None:
        self.id, self.folder, self.body = dataset_id, folder, path.with_suffix(".body")
        self._database, self._path, self._descriptor = database, path, descriptor

    def flush(self) -> None:
        """Put the dataset's files on disk before the database says that they are there."""
        for path in [*self.folder.rglob("*"), self.folder, self.folder.parent]:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def settle(self) -> None:
        """Keep the files if the database lists them, leave them to a job that reads them, or remove them."""
        try:
            self.body.unlink(missing_ok=True)
            if self.folder.exists():
                with self._database.reading() as connection:
                    listed, job = has_dataset(connection, self.id), job_reading(connection, self.id)
                if job and not listed:
                    return
                if not listed:
                    shutil.rmtree(self.folder)
            self._path.unlink()
        finally:
            os.close(self._descriptor)
