"""Datasets in a bucket: the cache, crashes, outages, and the move from a folder."""

import subprocess
import sys

import numpy as np
import pytest

from app.base.problems import Problem
from app.base.refs import new_id
from app.base.settings import Settings
from app.db import bucket_claims, datasets
from app.db.migrate import open_database
from app.state.folder import DataFolder
from featurizers.formats.datasets.dataset import store_dataset
from tests.support.calls import ROWS, address, answered, every_item, fit, refused
from tests.support.server import Server, wait_for

pytestmark = pytest.mark.xdist_group("sources")

CSV = "x\n" + "\n".join(map(str, np.random.default_rng(0).random(1000)))
# Dies after its objects are written, and before the database lists them.
KILLED_UPLOAD = """
import os, sys
from app.base.settings import Settings
from app.db.database import Database
from app.state.folder import DataFolder
from featurizers.formats.datasets.dataset import store_dataset
settings = Settings(data_dir=sys.argv[1], database_url=sys.argv[2], dataset_store=sys.argv[3], job_lease_seconds=1)
claim = DataFolder(settings, Database(settings)).claim(sys.argv[4])
claim.body.write_text("x\\n1\\n")
store_dataset(claim.body, claim.folder)
claim.flush()
os.kill(os.getpid(), 9)
"""


class Replica:
    """A data folder of its own, with the database and the bucket of all the others."""

    def __init__(self, folder, bucket, **settings):
        self.url, self.store = f"sqlite:///{folder.parent}/shared.db", f"s3://{bucket}/store"
        settings = Settings(data_dir=folder, database_url=self.url, dataset_store=self.store, **settings)
        self.database, self.cache = open_database(settings), folder / "cache"
        self.folder = DataFolder(settings, self.database)

    def begin_upload(self):
        claim = self.folder.claim(new_id())
        claim.body.write_text(CSV)
        table = store_dataset(claim.body, claim.folder).document()
        claim.flush()
        return claim, table

    def finish_upload(self, claim, table):
        try:
            with self.database.writing() as connection:
                return datasets.add_dataset(connection, claim.id, None, table)["id"]
        finally:
            claim.settle()

    def cached(self):
        return {path.name for path in self.cache.iterdir()}


def test_the_cache_keeps_what_was_used_last_within_its_bound(s3, tmp_path):
    bucket = s3.new_bucket()
    first = Replica(tmp_path / "first", bucket)
    a, b, c = (first.finish_upload(*first.begin_upload()) for _ in range(3))
    size = sum(path.stat().st_size for path in (first.cache / a).rglob("*") if path.is_file())
    second = Replica(tmp_path / "second", bucket, dataset_cache_bytes=int(2.5 * size))
    assert (second.folder.size_of(a), second.cached()) == (size, set())
    for dataset_id in (a, b, a, c):
        assert second.folder.open(dataset_id).rows == 1000
    assert second.cached() == {a, c}
    with first.database.writing() as connection:
        datasets.delete_dataset(connection, a, in_bucket=True)
    second.folder.sweep()
    assert second.cached() == {c}
    assert {key.split("/")[1] for key in s3.keys(bucket)} == {b, c}


def test_another_replica_clears_a_killed_upload_and_nothing_else(s3, tmp_path):
    bucket, dead = s3.new_bucket({f"store/{new_id()}/source": b"of another database"}), new_id()
    living, sweeper = (
        Replica(tmp_path / name, bucket, job_lease_seconds=1) for name in ("living", "sweeper")
    )
    unfinished = living.begin_upload()
    others = s3.keys(bucket)
    subprocess.run([sys.executable, "-c", KILLED_UPLOAD, tmp_path / "dead", living.url, living.store, dead])
    assert len(s3.keys(bucket, f"store/{dead}/")) == 4
    s3.client.create_multipart_upload(Bucket=bucket, Key=f"store/{dead}/source")
    wait_for(lambda: sweeper.folder.sweep() or s3.keys(bucket) == others, 20, pause=0.2)
    assert "Uploads" not in s3.client.list_multipart_uploads(Bucket=bucket, Prefix=f"store/{dead}/source")
    assert sweeper.folder.open(living.finish_upload(*unfinished)).rows == 1000


def test_an_upload_that_was_given_up_for_dead_is_never_listed(s3, tmp_path):
    bucket = s3.new_bucket()
    replica = Replica(tmp_path / "replica", bucket)
    claim, table = replica.begin_upload()
    with replica.database.writing() as connection:
        bucket_claims.renew(connection, claim.id, 0)
    replica.folder.sweep()
    with pytest.raises(Problem, match="Send it again"):
        replica.finish_upload(claim, table)
    assert (s3.keys(bucket), replica.cached()) == ([], set())


def test_a_move_from_the_folder_and_an_outage_of_the_store(minio, tmp_path):
    bucket = minio.new_bucket()
    with Server(tmp_path, "--dataset-cache-bytes=0", env=minio.env) as server:
        http, cache = server.http, server.data_dir / "cache"
        old = fit(http)
        expected = answered(http.get(f"{address(old)}/training-set"))["data"]
        server.env["FEATURIZERS_DATASET_STORE"] = f"s3://{bucket}"
        server.restart()
        assert answered(http.get(f"{address(old)}/training-set"))["data"] == expected
        moved = server.run("datasets", "move")
        assert (moved.returncode, moved.stdout.splitlines()[-1]) == (0, "1 of 1 datasets were moved."), (
            moved.stderr
        )
        assert not list((server.data_dir / "datasets").iterdir())
        assert answered(http.get(f"{address(old)}/training-set"))["data"] == expected

        # Rows that come with a fit stay in the store only if it succeeds.
        stored = minio.keys(bucket)
        failing = {"rows": ROWS, "steps": [{"kind": "standardize", "columns": ["city"]}]}
        assert http.post("/v1/featurizers/failing/fit", json=failing).status_code == 422
        wait_for(lambda: minio.keys(bucket) == stored and not list(cache.iterdir()), 10)
        assert minio.keys(bucket, fit(http)["dataset"])

        minio.stop()
        try:
            detail = refused(http.post("/v1/datasets", json=ROWS), 503, "storage_unavailable")["detail"]
            assert "The dataset store cannot be reached" in detail
            assert answered(http.post(f"{address(old)}/transform", json=ROWS))["data"] == expected
        finally:
            minio.start()
        assert len(every_item(http, "/v1/datasets")) == 2
