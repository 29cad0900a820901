"""kill -9 of each kind of process, at points all through a fit and an upload."""

import os
import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import psutil
import pytest

from benchmarks import workload
from tests.operations.calls import (
    child_running,
    ended,
    fit_offset,
    large_table,
    queue_large_fit,
    transform_zero,
    upload_large,
    version_numbers,
)
from tests.support.server import Server, wait_for

LEASE = ("--job-lease-seconds", "1.5")


@pytest.fixture(scope="module")
def service(new_storage, tmp_path_factory):
    """A server with a large dataset, and what an undisturbed fit of it gives and takes."""
    with Server(tmp_path_factory.mktemp("crashes"), *LEASE, env=new_storage()) as server:
        fit_offset(server, "before", 7).raise_for_status()
        server.dataset = upload_large(server)
        began = time.monotonic()
        server.fingerprint = ended(server, queue_large_fit(server, "calm", server.dataset))["result"][
            "fingerprint"
        ]
        server.fit_seconds = time.monotonic() - began
        yield server


def assert_one_whole_version(server, name, job, fingerprint):
    assert ended(server, job)["result"]["fingerprint"] == fingerprint
    assert version_numbers(server, name) == [1]
    row = workload.make_table(1).to_pylist()
    assert len(server.http.post(f"/v1/featurizers/{name}@1/transform", json=row).json()["data"][0]) == 60


def kill_with_children(server):
    """Only the main process is signalled. Its children must go by themselves."""
    children = psutil.Process(server.process.pid).children(recursive=True)
    server.kill()

    def is_gone(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(is_gone, children)), 30)


@contextmanager
def sqlite_write_lock(server):
    """PostgreSQL takes its lock back from a process that freezes while it has it. SQLite cannot."""
    if not server.database_url.startswith("sqlite"):
        yield
        return
    with closing(sqlite3.connect(server.data_dir / "featurizers.db", timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("share", [0, 0.7])
def test_a_fit_outlives_its_server(service, share):
    name = f"server-{share}"
    job = queue_large_fit(service, name, service.dataset)
    child_running(service, job)
    time.sleep(share * service.fit_seconds)
    kill_with_children(service)
    service.start()
    assert_one_whole_version(service, name, job, service.fingerprint)
    assert transform_zero(service, "before@1").json()["data"] == [[-7]]


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_fit_outlives_its_child_process(service, share):
    name = f"child-{share}"
    job = queue_large_fit(service, name, service.dataset)
    child = child_running(service, job)
    time.sleep(share * service.fit_seconds)
    os.kill(child, signal.SIGKILL)
    assert_one_whole_version(service, name, job, service.fingerprint)


def test_a_job_whose_process_is_always_killed_fails_with_the_reason(service):
    job = queue_large_fit(service, "doomed", service.dataset)
    for attempt in (1, 2, 3):
        os.kill(child_running(service, job, attempt), signal.SIGKILL)
    error = ended(service, job)["error"]
    assert error["code"] == "worker_lost" and "signal 9" in error["detail"] and "memory" in error["detail"]
    assert version_numbers(service, "doomed") == []
    assert fit_offset(service, "after-doomed", 1).status_code == 201


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to cap another process")
def test_a_fit_that_runs_out_of_memory_fails_its_job_and_the_service_stays_up(service):
    job = fit_offset(service, "warm", 1, headers={"prefer": "respond-async"}).json()["id"]
    child = child_running(service, job)
    ended(service, job)
    cap = psutil.Process(child).memory_info().vms + (300 << 20)
    resource.prlimit(child, resource.RLIMIT_AS, (cap, cap))
    # A covariance of 10,000 features takes 800 MB.
    spec = {"rows": [{"v": [row, *range(9999)]} for row in range(3)], "steps": [{"kind": "whiten"}]}
    reply = service.http.post("/v1/featurizers/greedy/fit", json=spec)
    assert (reply.status_code, reply.json()["code"]) == (422, "out_of_memory")
    assert version_numbers(service, "greedy") == []
    assert transform_zero(service, "before@1").status_code == 200
    assert fit_offset(service, "after-greedy", 1).status_code == 201


@pytest.mark.parametrize("point", ["receiving", "reading"])
def test_an_upload_is_whole_or_gone_after_a_crash(service, point):
    folder = service.data_dir
    before = {item["id"] for item in service.http.get("/v1/datasets").json()["items"]}
    process = service.process

    def body():
        yield large_table()[: 4 << 20]
        if point == "receiving":
            process.wait(60)
        yield large_table()[4 << 20 :]

    def upload():
        with suppress(httpx.TransportError):
            return httpx.post(
                f"{service.url}/v1/datasets", content=body(), timeout=60, trust_env=False
            ).json()["id"]

    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(upload)
        reached = {
            "receiving": lambda: any(path.stat().st_size for path in folder.glob("uploads/*.body")),
            "reading": lambda: {path.name for path in folder.glob("datasets/*")} - before,
        }
        wait_for(reached[point], pause=0.002)
        kill_with_children(service)
    service.start()
    listed = {item["id"]: item["rows"] for item in service.http.get("/v1/datasets").json()["items"]}
    assert answer.result() in {None, *listed}
    assert {path.name for path in folder.glob("datasets/*")} == set(listed) >= before >= {service.dataset}
    assert not list(folder.glob("uploads/*"))
    for dataset in set(listed) - before:
        job = queue_large_fit(service, f"upload-{point}", dataset)
        assert_one_whole_version(service, f"upload-{point}", job, service.fingerprint)


def test_another_worker_takes_over_from_a_killed_one_and_from_a_frozen_one(service, new_storage, tmp_path):
    storage = new_storage()
    with (
        Server(tmp_path, "--no-fit-worker", env=storage) as server,
        Server(tmp_path, *LEASE, command="worker", env=storage) as first,
    ):
        dataset = upload_large(server)
        job = queue_large_fit(server, "killed", dataset)
        child_running(first, job)
        kill_with_children(first)
        first.start()
        assert_one_whole_version(server, "killed", job, service.fingerprint)

        job = queue_large_fit(server, "frozen", dataset)
        frozen = [child_running(first, job), first.process.pid]
        with sqlite_write_lock(server):
            for pid in frozen:
                os.kill(pid, signal.SIGSTOP)
        try:
            with Server(tmp_path, *LEASE, command="worker", env=storage):
                assert ended(server, job)["attempt"] == 2
        finally:
            for pid in frozen:
                os.kill(pid, signal.SIGCONT)
        assert fit_offset(server, "thawed", 1).status_code == 201  # so it is done with the job that it lost
        assert_one_whole_version(server, "frozen", job, service.fingerprint)


def test_serving_processes_go_with_their_parent_and_free_the_port(new_storage, tmp_path):
    with Server(tmp_path, "--workers", "2", "--no-fit-worker", env=new_storage()) as server:
        kill_with_children(server)
        assert server.start().http.get("/v1/featurizers").json()["items"] == []
