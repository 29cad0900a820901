"""Copies of the datasets in the dataset store, bounded by bytes."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from time import time

from ...base.refs import is_id
from ...db.database import Database
from ...db.datasets import stored_ids
from ..bucket_store import MANIFEST, BucketStore
from .claims import Claims
from .files import DatasetFiles, bytes_under, delete, sync


@dataclass(frozen=True)
class DatasetCache:
    store: BucketStore
    files: DatasetFiles
    claims: Claims
    database: Database
    most_bytes: int

    def lock_for_reading(self, dataset_id: str, stack: ExitStack) -> Path | None:
        """The dataset's folder, downloaded if need be. It stays until the stack closes."""
        folder = self.files.lock_for_reading(dataset_id, stack) or self._fetch(dataset_id, stack)
        if folder is not None:
            os.utime(folder, (time(), time()))
        return folder

    def trim(self, room: int = 0) -> None:
        """Drop the copies of deleted datasets, and then those used longest ago until `room` more bytes fit."""
        copies = {}
        for folder in self.files.home.iterdir():
            with suppress(FileNotFoundError):  # another process is changing it
                copies[folder.name] = (folder.stat().st_mtime, bytes_under(folder))
        with self.database.reading() as connection:
            listed = stored_ids(connection, copies)
        excess = room + sum(size for _, size in copies.values()) - self.most_bytes
        for dataset_id in sorted(filter(is_id, copies), key=lambda each: (each in listed, copies[each])):
            if excess > 0 or dataset_id not in listed:
                with suppress(BlockingIOError), ExitStack() as stack:
                    stack.callback(self.claims.take(dataset_id, wait=False).settle)
                    excess -= copies[dataset_id][1] if self.files.remove(self.files.home / dataset_id) else 0

    def _fetch(self, dataset_id: str, stack: ExitStack) -> Path | None:
        claim = self.claims.take(dataset_id)
        try:
            if not (claim.folder / MANIFEST).exists():  # else it came while we waited for the claim
                self.store.fetch(dataset_id, claim.body, self.trim)
                self.files.require_wanted(
                    dataset_id
                )  # during a deletion, only some objects may have been listed
                sync(claim.body)
                delete(claim.folder)
                claim.body.rename(claim.folder)
            return self.files.lock_for_reading(dataset_id, stack)
        finally:
            claim.settle()
