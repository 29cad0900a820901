"""The memory, chunked and Dask engines learn the same version. The cluster is two real worker processes."""

import os
import signal
import socket

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster

import featurizers
from featurizers.core.limits import DEFAULT_LIMITS
from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.dataset import store_dataset
from featurizers.formats.options import ReadOptions
from featurizers.spec import parse_spec
from featurizers.training import query
from featurizers.training.engines import dask
from featurizers.training.engines.dask import ClusterError, dask_engine
from featurizers.training.engines.local import LocalEngine
from featurizers.versions.artifact import dump_version
from tests.support.kinds import example_pipelines
from tests.support.server import Server
from tests.support.tables import EXAMPLES, customers

pytestmark = pytest.mark.xdist_group("dask")
PIPELINES = example_pipelines()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as started:
        yield started


@pytest.fixture(scope="module")
def engine(cluster):
    with dask_engine(cluster.scheduler_address) as connected:
        yield connected


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored") / "customers"
    return store_dataset(EXAMPLES / "customers.csv", folder, ReadOptions(), DEFAULT_LIMITS)


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 64)


def fitted(table, spec, engine, **options):
    return featurizers.load(dump_version(fit_version(table, parse_spec(spec), engine=engine, **options)))


@pytest.mark.parametrize("kind", PIPELINES)
def test_every_kind_has_one_fingerprint_on_every_engine(kind, stored, engine):
    spec = {"steps": PIPELINES[kind], "target": "outcome", "sample_rows": 200}
    in_memory = featurizers.fit(customers(), **spec)
    for other in (LocalEngine(0), engine):
        found = fitted(stored, spec, other)
        assert found.fingerprint == in_memory.fingerprint
        assert found.parameters == in_memory.parameters


def test_a_long_pipeline_is_stored_byte_for_byte_alike(stored, engine):
    steps = [
        {"kind": "outliers", "columns": ["income"], "action": "drop_training_rows"},
        {"kind": "impute"},
        {"kind": "bin_mdlp", "columns": ["age"], "encode": "one_hot"},
        {"kind": "pca", "columns": ["signal"], "components": 3},
        {"kind": "tfidf"},
        {"kind": "fmax", "columns": ["review"]},
    ]
    spec = {"steps": steps, "target": "outcome", "supervised_share": 0.5}
    engines = [LocalEngine(1 << 30), LocalEngine(5000), engine]
    assert len({fitted(stored, spec, each).to_bytes() for each in engines}) == 1


def test_a_refusal_on_a_worker_arrives_whole(stored, engine):
    spec = {"steps": [{"kind": "one_hot", "columns": ["income"]}]}
    with pytest.raises(featurizers.FeaturizerError, match="max_vocabulary") as caught:
        fitted(stored, spec, engine, limits=DEFAULT_LIMITS.model_copy(update={"max_vocabulary": 10}))
    assert caught.value.code == "limit_exceeded"


def test_a_worker_killed_in_the_middle_changes_nothing(cluster, engine, tmp_path):
    random = np.random.default_rng(0)
    pq.write_table(pa.table({"x": random.normal(size=2000)}), tmp_path / "x.parquet")
    table = store_dataset(tmp_path / "x.parquet", tmp_path / "stored", ReadOptions(), DEFAULT_LIMITS)
    spec, chunks, killed = {"steps": [{"kind": "standardize"}]}, 0, []

    def kill_one(share, doing):
        nonlocal chunks
        chunks += 1
        if chunks == 40:
            killed.append(next(iter(cluster.workers.values())).pid)
            os.kill(killed[0], signal.SIGKILL)

    found = fitted(table, spec, engine, progress=kill_one)
    assert killed
    assert found.to_bytes() == fitted(table, spec, LocalEngine(0)).to_bytes()


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(dask, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"{address} cannot be reached"), dask_engine(address):
            pass


def test_the_service_fits_on_the_cluster_and_fails_the_job_once_that_is_gone(
    cluster, engine, tmp_path, monkeypatch
):
    """It stops the cluster, so it comes last."""
    monkeypatch.undo()
    wine = EXAMPLES / "wine.csv"
    with Server(tmp_path, "--dask-scheduler", cluster.scheduler_address) as server:

        def fit():
            return server.http.post(
                "/v1/featurizers/wine/fit", files={"file": wine.read_bytes()}, data={"target": "cultivar"}
            )

        tasks_before = cluster.scheduler.n_tasks
        assert fit().json()["fingerprint"] == featurizers.fit(wine, target="cultivar").fingerprint
        assert cluster.scheduler.n_tasks > tasks_before
        engine._client.close()
        cluster.close()
        refused = fit()
        assert (refused.status_code, refused.json()["code"]) == (503, "cluster_unavailable")
        assert server.http.get("/v1/featurizers/wine").json()["latest_version"] == 1
