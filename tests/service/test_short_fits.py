"""A small fit does not wait for a long job."""

import time

import numpy as np
import pytest

from tests.support.calls import ASYNC, SPEC, answered, fit, job_when
from tests.support.server import EXAMPLES, Server, unique


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A server whose one job is an evaluation of many minutes."""
    with Server(tmp_path_factory.mktemp("busy"), "--short-fit-seconds=0.5") as server:
        candidates = {
            str(number): {"steps": [{"kind": "bin_width", "bins": number}]} for number in range(2, 12)
        }
        request = {"target": "cultivar", "candidates": candidates, "models": ["forest"], "folds": 45}
        request["dataset"] = upload(server.http, (EXAMPLES / "wine.csv").read_bytes())
        evaluation = answered(server.http.post("/v1/evaluations", json=request, headers=ASYNC), 202)["id"]
        job_when(server.http, evaluation, "running")
        yield server.http
        assert answered(server.http.post(f"/v1/jobs/{evaluation}/cancel"))["status"] == "cancelled"


def upload(http, content):
    return answered(http.post("/v1/datasets", content=content), 201)["id"]


def queue(http, name, spec):
    return answered(http.post(f"/v1/featurizers/{name}/fit", json=spec, headers=ASYNC), 202)["id"]


def status(http, job_id):
    return answered(http.get(f"/v1/jobs/{job_id}"))["status"]


def test_a_small_fit_passes_a_large_one_unless_they_share_a_featurizer(busy):
    name, large = unique(), upload(busy, b"x\n" + b"0.12345678901234\n" * 1_100_000)
    waiting = [queue(busy, name, {"dataset": large}), queue(busy, name, SPEC)]
    assert fit(busy)["version"] == 1
    time.sleep(0.5)
    assert [status(busy, each) for each in waiting] == ["queued", "queued"]
    answered(busy.post(f"/v1/jobs/{waiting[0]}/cancel"))
    assert job_when(busy, waiting[1], "succeeded")["result"]["version"] == 1


def test_a_long_fit_on_little_data_makes_way(busy):
    values = np.random.default_rng(0).random(100_000).tolist()
    rows = "".join(f"{x:.7f},c{number % 7}\n" for number, x in enumerate(values))
    steps = [{"kind": "bin_chimerge", "columns": ["x"], "keep": True, "name": f"s{n}"} for n in range(60)]
    slow = queue(busy, unique(), {"dataset": upload(busy, f"x,y\n{rows}"), "target": "y", "steps": steps})
    job_when(busy, slow, "running")
    assert fit(busy)["version"] == 1
    assert status(busy, slow) == "queued"
