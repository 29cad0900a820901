"""A PostgreSQL that is frozen, held up or read-only, under a server with the default timeouts."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from tests.operations.calls import fit_offset, transform_zero
from tests.support.calls import answered, refused
from tests.support.postgres import Postgres
from tests.support.server import Server, wait_for

pytestmark = pytest.mark.xdist_group("silent database")

ALIAS = "/v1/featurizers/kept/aliases/production"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="module")
def started(postgres, tmp_path_factory):
    env = {"FEATURIZERS_DATABASE_URL": postgres.new_database()}
    with Server(tmp_path_factory.mktemp("server"), env=env) as server:
        for number in (1, 2):
            answered(fit_offset(server, "kept", number), 201)
        yield server
        assert "Traceback" not in server.logs()


@pytest.fixture
def server(started):
    """`production` is version 1, which is loaded."""
    wait_for(lambda: started.http.put(ALIAS, json={"version": 1}).is_success and state(started) == "ok")
    assert answered(transform_zero(started, "kept@production"))["data"] == [[-1]]
    return started


def state(server):
    return answered(server.http.get("/readyz"))["database"]


def version_after_pending_writes(server):
    wait_for(lambda: server.http.put(f"{ALIAS}-next", json={"version": 1}).is_success)
    return answered(server.http.get(ALIAS))["version"]


def test_while_it_is_frozen_calls_get_503_in_time_and_loaded_versions_serve(postgres, server):
    calls = [
        lambda: server.http.put(ALIAS, json={"version": 2}),
        lambda: server.http.get("/v1/jobs"),
        lambda: server.http.post("/v1/datasets", content=b"x\n1\n"),
        lambda: fit_offset(server, "kept", 3),
        lambda: transform_zero(server, "kept@2"),
    ] * 12  # more than there are connections or threads
    with ThreadPoolExecutor(len(calls)) as pool, postgres.frozen():
        began = time.monotonic()
        pending = [pool.submit(call) for call in calls]
        wait_for(lambda: state(server) == "unreachable")
        for rows in (1, 20_000):  # on the event loop, and in a thread
            reply = transform_zero(server, "kept@production", rows)
            assert (answered(reply)["data"][0], reply.headers["featurizer-stale"]) == ([-1], "true")
        for each in pending:
            refused(each.result(), 503, "database_unavailable")
        assert time.monotonic() - began < 15
    assert version_after_pending_writes(server) == 1
    assert answered(server.http.get("/v1/featurizers/kept"))["latest_version"] == 2
    assert answered(server.http.get("/v1/datasets"))["items"][2:] == []


def test_a_move_whose_client_gave_up_is_not_applied_when_the_database_wakes(postgres, server):
    with postgres.frozen():
        with pytest.raises(httpx.ReadTimeout):
            server.http.put(ALIAS, json={"version": 2}, timeout=1.5)
        time.sleep(0.1)
    assert version_after_pending_writes(server) == 1


def test_a_move_that_waits_for_a_lock_is_applied_only_if_its_client_waits_too(server):
    def move_while_locked(seconds):
        with ThreadPoolExecutor(1) as pool, psycopg.connect(server.database_url) as other:
            other.execute("SELECT * FROM registry FOR UPDATE")
            pool.submit(server.http.put, ALIAS, json={"version": 2}, timeout=seconds)
            time.sleep(1.5)
        return version_after_pending_writes(server)

    assert move_while_locked(1) == 1
    assert move_while_locked(60) == 2


def test_a_read_only_primary_shows_in_readyz_and_refuses_only_writes(server):
    def set_read_only(value):
        with psycopg.connect(server.database_url, autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            connection.execute("SELECT pg_reload_conf()")

    set_read_only("on")
    try:
        wait_for(lambda: state(server) == "read_only")
        for reply in (
            server.http.put(ALIAS, json={"version": 2}),
            server.http.post("/v1/datasets", content=b"x\n1\n"),
            fit_offset(server, "kept", 3),
        ):
            assert "read-only" in refused(reply, 503, "database_unavailable")["detail"]
        assert answered(server.http.get(ALIAS))["version"] == 1
        assert answered(transform_zero(server, "kept@2"))["data"] == [[-2]]
    finally:
        set_read_only("off")
    wait_for(lambda: state(server) == "ok")
    assert answered(server.http.put(ALIAS, json={"version": 2}))["version"] == 2
