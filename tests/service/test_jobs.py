"""Jobs and limits, on a server whose worker is a process of its own."""

import os
import signal
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.support.calls import ASYNC, ROWS, SPEC, STEPS, address, answered, fit, job_when, refused
from tests.support.server import Server, unique

LIMITS = {
    "FEATURIZERS_MAX_QUEUED_JOBS": "2",
    "FEATURIZERS_MAX_UPLOAD_BYTES": "2000",
    "FEATURIZERS_MAX_DOCUMENT_BYTES": "3000",
    "FEATURIZERS_MAX_REPLY_CELLS": "30",
    "FEATURIZERS_CACHE_BYTES": "1",
}


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("jobs"), "--no-fit-worker", "--max-transform-bytes", 1000, env=LIMITS
    ) as server:
        yield server


def worker_of(front, *flags):
    return Server(front.folder, *flags, env=front.storage, command="worker")


def queue(http, name=None, **spec):
    return answered(
        http.post(f"/v1/featurizers/{name or unique()}/fit", json=spec or SPEC, headers=ASYNC), 202
    )["id"]


def freeze_child(worker):
    """Stands for a long fit: the worker's child takes its next job and does not finish it."""
    (child,) = (
        each
        for each in psutil.Process(worker.process.pid).children()
        if "spawn_main" in " ".join(each.cmdline())
    )
    os.kill(child.pid, signal.SIGSTOP)
    return child


def test_the_queue_is_bounded_and_a_cancelled_job_stores_nothing(front):
    http = front.http
    dataset = answered(http.post("/v1/datasets", json=ROWS), 201)["id"]
    queued = [queue(http, dataset=dataset), queue(http)]
    full = http.post("/v1/featurizers/x/fit", json=SPEC, headers=ASYNC)
    assert "max_queued_jobs" in refused(full, 429, "queue_full")["detail"]
    assert full.headers["retry-after"]
    refused(http.delete(f"/v1/datasets/{dataset}"), 409, "dataset_in_use")
    for job_id in (*queued, queued[0]):
        assert answered(http.post(f"/v1/jobs/{job_id}/cancel"))["status"] == "cancelled"
    assert http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert [*(front.data_dir / "datasets").iterdir(), *(front.data_dir / "uploads").iterdir()] == []


def test_a_job_outlives_its_connection_and_a_running_one_can_be_cancelled(front):
    http, path, key = front.http, f"/v1/featurizers/{unique()}/fit", {"Idempotency-Key": unique()}
    while True:
        with suppress(httpx.ReadTimeout):
            repeat = http.post(path, json=SPEC, headers=key, timeout=1)
            break
    refused(repeat, 409, "request_in_flight")

    with worker_of(front, "--shutdown-seconds", 0) as worker:
        job_when(http, repeat.headers["location"].rpartition("/")[2], "succeeded")
        assert answered(http.post(path, json=SPEC, headers=key), 201)["version"] == 1

        child, name = freeze_child(worker), unique()
        job_id = job_when(http, queue(http, name), "running")["id"]
        answered(http.post(f"/v1/jobs/{job_id}/cancel"))
        child.wait(30)
        assert fit(http, name)["version"] == 1

        child = freeze_child(worker)
        job_id = job_when(http, queue(http), "running")["id"]
        assert worker.stop() == 0
    assert not child.is_running()
    assert answered(http.get(f"/v1/jobs/{job_id}"))["status"] == "queued"
    answered(http.post(f"/v1/jobs/{job_id}/cancel"))


@pytest.mark.parametrize(
    ("setting", "value", "code"),
    [("max_job_seconds", 0.01, "job_timeout"), ("max_job_memory_bytes", 1_000_000, "out_of_memory")],
)
def test_a_job_over_a_limit_fails_with_its_reason(front, setting, value, code):
    with worker_of(front, f"--{setting.replace('_', '-')}", value):
        assert setting in refused(front.http.post("/v1/featurizers/x/fit", json=SPEC), 422, code)["detail"]
    refused(front.http.get("/v1/featurizers/x"), 404, "featurizer_not_found")


def test_each_limit_names_its_setting(front, server):
    http, artifact = (
        front.http,
        server.http.get(address(fit(server.http, rows=ROWS, steps=STEPS[:1])) + "/artifact").content,
    )
    transform, other = (
        address(answered(http.post(f"/v1/featurizers/{unique()}/import", content=artifact), 201))
        + "/transform"
        for _ in range(2)
    )
    csv = b"age\n" + b"1\n" * 2000
    for setting, status, reply in [
        ("max_upload_bytes", 413, http.post("/v1/datasets", content=csv)),
        ("max_upload_bytes", 413, http.post("/v1/datasets", content=iter([csv]))),
        ("max_upload_bytes", 413, http.post("/v1/featurizers/x/fit", files={"file": csv})),
        ("max_document_bytes", 413, http.post("/v1/featurizers/x/fit", json={"rows": ROWS * 50})),
        ("max_transform_bytes", 413, http.post(transform, content=csv)),
        ("max_transform_bytes", 413, http.post(transform, content=iter([csv]))),
        ("max_reply_cells", 422, http.post(transform, json=[{"age": 1}] * 31)),
        ("max_reply_cells", 422, http.post(transform, content=csv[:200])),
    ]:
        assert setting in answered(reply, status)["detail"]
    # The cache has room for one version, so each of these loads its own again.
    for path in (transform, other, transform):
        assert answered(http.post(path, json=[{"age": 30}]))["data"] == [[0.25]]
    assert http.post(transform, content=csv[:200], headers={"accept": "text/csv"}).status_code == 200
