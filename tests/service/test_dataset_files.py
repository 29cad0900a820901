"""A dataset's files outlast its readers, and fits leave nothing in its folder that no version uses."""

import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.calls import ASYNC, address, answered, fit, job_when, refused
from tests.support.server import unique, wait_for

ROWS = 400_000
RECORDS = [{"age": 20, "city": "Oslo"}, {"age": 30, "city": "Rome"}] * 50


@pytest.fixture
def dataset(server):
    values = np.random.default_rng(0).random(ROWS)
    pq.write_table(
        pa.table({"x": values, "n": np.arange(ROWS) % 7, "id": np.arange(ROWS)}), sink := io.BytesIO()
    )
    return answered(server.http.post("/v1/datasets", content=sink.getvalue()), 201)["id"]


def test_a_download_that_has_begun_outlasts_the_deletion(server, dataset):
    steps = [
        {"kind": "standardize", "columns": ["x"]},
        {"kind": "bin_width", "columns": ["n", "id"], "bins": 9},
    ]
    version, folder = fit(server.http, dataset=dataset, steps=steps), server.data_dir / "datasets" / dataset
    url = f"{server.url}{address(version)}/training-set"
    with httpx.stream("GET", url, headers={"accept": "text/csv"}, timeout=60, trust_env=False) as download:
        assert server.http.delete(f"/v1/datasets/{dataset}").status_code == 204
        assert folder.exists(), "the reply was too short to be held up by its reader"
        later = server.http.post(f"{address(version)}/transform", json={"dataset": dataset})
        refused(later, 404, "dataset_not_found")
        assert download.read().count(b"\n") == ROWS + 1
    wait_for(lambda: not folder.exists(), 10)


def test_only_a_fit_that_succeeds_keeps_its_typed_copy(server, dataset):
    http, readings = server.http, server.data_dir / "datasets" / dataset / "readings"
    fit(http, dataset=dataset, types={"n": "category"}, steps=[{"kind": "one_hot", "columns": ["n"]}])
    kept = set(readings.iterdir())
    assert len(kept) == 2

    failing = {"dataset": dataset, "missing": [3], "steps": [{"kind": "standardize", "columns": ["nothing"]}]}
    assert http.post(f"/v1/featurizers/{unique()}/fit", json=failing).status_code == 422
    assert set(readings.iterdir()) == kept

    slow = {"dataset": dataset, "types": {"x": "text", "id": "text"}}
    job = answered(http.post(f"/v1/featurizers/{unique()}/fit", json=slow, headers=ASYNC), 202)
    wait_for(lambda: list(readings.glob(".*")), pause=0.005)
    answered(http.post(f"/v1/jobs/{job['id']}/cancel"))
    job_when(http, job["id"], "cancelled")
    wait_for(lambda: set(readings.iterdir()) == kept, 20)


def test_transforms_that_race_a_deletion_finish_or_get_404(server):
    path = f"{address(fit(server.http))}/transform"

    def transform_until_refused(dataset):
        while (reply := server.http.post(path, json={"dataset": dataset})).status_code == 200:
            assert len(reply.json()["data"]) == len(RECORDS)
        refused(reply, 404, "dataset_not_found")

    with ThreadPoolExecutor(6) as pool:
        for _ in range(8):
            dataset = answered(server.http.post("/v1/datasets", json=RECORDS), 201)["id"]
            racing = pool.map(transform_until_refused, [dataset] * 6)
            assert server.http.delete(f"/v1/datasets/{dataset}").status_code == 204
            list(racing)
            wait_for(lambda dataset=dataset: not (server.data_dir / "datasets" / dataset).exists(), 10)
