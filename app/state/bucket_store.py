"""Datasets in a bucket: the files of a dataset's folder, as objects under <prefix>/<id>/."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import exc

from featurizers.errors import FeaturizerError
from featurizers.formats.sources.s3 import Bucket

from ..base.logs import event
from ..base.problems import CannotStart, Problem
from ..db import bucket_claims
from ..db.database import Database

MANIFEST = "dataset.json"  # written last, so a dataset that has it is whole


class BucketStore:
    def __init__(self, url: str, database: Database, lease_seconds: float) -> None:
        if find_spec("boto3") is None:
            raise CannotStart("A dataset store needs the S3 client: pip install 'featurizers[s3]'.")
        self._bucket = Bucket(url, "The dataset store")
        self._database, self._lease_seconds = database, lease_seconds

    @contextmanager
    def claiming(self, dataset_id: str) -> Iterator[None]:
        """Afterwards the dataset's objects stay only if the database lists it or a job reads it."""
        ended = threading.Event()

        def keep_renewing() -> None:
            while not ended.wait(self._lease_seconds / 3):
                with suppress(exc.SQLAlchemyError), self._database.writing() as connection:
                    bucket_claims.renew(connection, dataset_id, self._lease_seconds)

        with self._database.writing() as connection:
            bucket_claims.hold(connection, dataset_id, self._lease_seconds)
        threading.Thread(target=keep_renewing, name="bucket-claim", daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            with self._database.writing() as connection:
                bucket_claims.renew(connection, dataset_id, 0)
            self.settle(dataset_id)

    def put(self, dataset_id: str, folder: Path) -> None:
        prefix = self._prefix(dataset_id)
        names = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
        files = {
            prefix + name.as_posix(): folder / name
            for name in names
            if not any(part.startswith(".") for part in name.parts)  # a draft
        }
        manifest = {prefix + MANIFEST: files.pop(prefix + MANIFEST)}
        with _as_storage_problem():
            self._bucket.upload(files)
            self._bucket.upload(manifest)

    def fetch(self, dataset_id: str, folder: Path, make_room: Callable[[int], None]) -> None:
        """Raises `FileNotFoundError` if the store lacks the dataset."""
        prefix = self._prefix(dataset_id)
        with _as_storage_problem():
            listed = self._bucket.objects(prefix)
            if MANIFEST not in listed:
                raise FileNotFoundError(dataset_id)
            make_room(sum(each.size for each in listed.values()))
            names = (name for name in listed if not {"", ".."} & set(name.split("/")))
            self._bucket.download({prefix + name: folder / name for name in names})

    def size_of(self, dataset_id: str) -> int:
        with _as_storage_problem():
            return sum(each.size for each in self._bucket.objects(self._prefix(dataset_id)).values())

    def sweep(self) -> None:
        """Settle every claim that no living process holds."""
        with self._database.reading() as connection:
            expired = bucket_claims.expired(connection)
        for dataset_id in expired:
            if not self.settle(dataset_id):
                return

    def settle(self, dataset_id: str) -> bool:
        """False if the store failed. The claim then stays, for the next sweep."""
        with self._database.writing() as connection:
            if not bucket_claims.abandon(connection, dataset_id):
                return True
        try:
            self._remove(self._prefix(dataset_id))
        except FeaturizerError as error:
            event("objects are left in the store", logging.WARNING, dataset=dataset_id, reason=error.detail)
            return False
        with self._database.writing() as connection:
            bucket_claims.mark_removed(connection, dataset_id)
        return True

    def _remove(self, prefix: str) -> None:
        bucket = self._bucket
        with bucket.calling() as client:
            for name in bucket.objects(prefix):
                client.delete_object(Bucket=bucket.name, Key=prefix + name)
            # The parts of an upload that was killed are in no listing of objects, and are billed.
            # MinIO takes a `Prefix` here for a whole key, so we filter.
            for page in client.get_paginator("list_multipart_uploads").paginate(Bucket=bucket.name):
                for each in page.get("Uploads", ()):
                    if each["Key"].startswith(prefix):
                        client.abort_multipart_upload(
                            Bucket=bucket.name, Key=each["Key"], UploadId=each["UploadId"]
                        )

    def _prefix(self, dataset_id: str) -> str:
        return f"{self._bucket.prefix}{dataset_id}/"


@contextmanager
def _as_storage_problem() -> Iterator[None]:
    try:
        yield
    except FeaturizerError as error:
        if error.code == "path_not_found":
            raise FileNotFoundError from None
        raise Problem("storage_unavailable", error.detail) from None
