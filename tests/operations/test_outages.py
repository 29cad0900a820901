"""A database that goes away, and a disk that fills."""

import shutil
import subprocess
from pathlib import Path

import pytest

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
from tests.support import server as servers
from tests.support.postgres import Postgres
from tests.support.server import Server, wait_for


def test_without_postgres_loaded_versions_serve_writes_get_503_and_all_recovers(tmp_path):
    with (
        Postgres() as postgres,
        Server(
            tmp_path, "--job-lease-seconds", "2", env={"FEATURIZERS_DATABASE_URL": postgres.new_database()}
        ) as server,
    ):
        alias = "/v1/featurizers/kept/aliases/production"
        for number in (1, 2):
            fit_offset(server, "kept", number).raise_for_status()
        server.http.put(alias, json={"version": 1}).raise_for_status()
        assert "featurizer-stale" not in transform_zero(server, "kept@production").headers
        job = queue_large_fit(server, "interrupted", upload_large(server))
        child_running(server, job)

        postgres.stop()
        wait_for(
            lambda: (
                transform_zero(server, "kept@production").raise_for_status().headers.get("featurizer-stale")
            )
        )
        assert transform_zero(server, "kept@1").json()["data"] == [[-1]]
        refused = [
            fit_offset(server, "kept", 3),
            server.http.put(alias, json={"version": 2}),
            server.http.post("/v1/datasets", content=b"x\n1\n"),
            transform_zero(server, "kept@2"),
        ]
        assert {(each.status_code, each.json()["code"]) for each in refused} == {
            (503, "database_unavailable")
        }
        assert server.http.get("/readyz").json() == {"status": "ready", "database": "unreachable"}

        postgres.start()
        wait_for(lambda: "featurizer-stale" not in transform_zero(server, "kept@production").headers)
        assert fit_offset(server, "kept", 3).json()["version"] == 3
        assert transform_zero(server, "kept@2").json()["data"] == [[-2]]
        assert ended(server, job)["status"] == "succeeded"
        assert version_numbers(server, "interrupted") == [1]


@pytest.fixture
def small_disk(monkeypatch, new_storage):
    """Storage whose data folder is a file system of 8 MiB that only the server's processes see."""
    storage = new_storage()
    mount = f'mount -t tmpfs -o size=8m tmpfs "{storage["FEATURIZERS_DATA_DIR"]}"'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*unshare, mount], capture_output=True).returncode:
        pytest.skip("a private mount cannot be made here")
    monkeypatch.setattr(servers, "COMMAND", [*unshare, f'{mount} && exec "$@"', "sh", *servers.COMMAND])
    return storage


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(small_disk, tmp_path):
    with Server(tmp_path, env=small_disk) as server:
        fit_offset(server, "kept", 1).raise_for_status()
        too_large = server.http.post("/v1/datasets", content=large_table()[: 9 << 20])
        assert (too_large.status_code, too_large.json()["code"]) == (507, "storage_full")
        assert fit_offset(server, "kept", 2).status_code == 201

        filler = Path(f"/proc/{server.process.pid}/root{server.data_dir}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(9 << 20))
        refused = fit_offset(server, "kept", 3)
        assert refused.status_code == 507 and "disk is full" in refused.json()["detail"]
        assert transform_zero(server, "kept@2").json()["data"] == [[-2]]

        filler.unlink()
        assert fit_offset(server, "kept", 3).json()["version"] == 3
        assert len(server.http.get("/v1/datasets").json()["items"]) == 3
