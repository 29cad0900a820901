"""Two replicas, one of them with two serving processes, on one database."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from sqlalchemy import create_engine, text

from tests.operations.calls import fit_offset, transform_zero, version_numbers
from tests.support.server import Server


@pytest.fixture(scope="module")
def replicas(new_storage, tmp_path_factory):
    """They start together on an empty database."""
    storage, folder = new_storage(), tmp_path_factory.mktemp("replicas")
    both = [Server(folder, env=storage), Server(folder, "--workers", "2", env=storage)]
    with ExitStack() as stack:
        for replica in both:
            stack.callback(replica.close)
            replica.start(wait=False)
        for replica in both:
            replica.wait_until_ready()
        yield both


def test_replicas_that_start_together_migrate_once(replicas):
    assert sum(replica.logs().count("database migrated") for replica in replicas) == 1


def test_twelve_racing_fits_get_versions_one_to_twelve(replicas):
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda index: fit_offset(replicas[index % 2], "race", index), range(12)))
    numbers = [reply.raise_for_status().json()["version"] for reply in replies]
    assert sorted(numbers) == version_numbers(replicas[0], "race") == list(range(1, 13))
    for index, number in enumerate(numbers):
        assert transform_zero(replicas[(index + 1) % 2], f"race@{number}").json()["data"] == [[-index]]


def test_once_a_move_is_answered_no_replica_gives_the_old_version_and_no_reply_mixes_two(replicas):
    versions = range(1, 9)
    for number in versions:
        fit_offset(replicas[0], "moving", number).raise_for_status()
    alias = "/v1/featurizers/moving/aliases/production"
    replicas[0].http.put(alias, json={"version": 1}).raise_for_status()
    promised, done, deadline = [1], threading.Event(), time.monotonic() + 60

    def load(replica):
        seen = set()
        with httpx.Client(base_url=replica.url, trust_env=False, timeout=60) as http:
            while not done.is_set() and time.monotonic() < deadline:
                at_least = promised[0]
                reply = http.post("/v1/featurizers/moving@production/transform", json=[{"x": 0}] * 20)
                number = reply.json()["version"]
                assert number >= at_least
                assert (reply.json()["data"], reply.headers["featurizer-version"]) == (
                    [[-number]] * 20,
                    str(number),
                )
                seen.add(number)
        return seen

    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load, replica) for replica in replicas * 2]
        try:
            for number in versions[1:]:
                replicas[number % 2].http.put(alias, json={"version": number}).raise_for_status()
                promised[0] = number
                for replica in replicas:
                    assert transform_zero(replica, "moving@production").json()["version"] == number
        finally:
            done.set()
    assert len(set.union(*(each.result() for each in loads))) > 2


def test_of_racing_moves_that_expect_one_version_just_one_wins(replicas):
    for number in range(1, 6):
        fit_offset(replicas[0], "contest", number).raise_for_status()
    alias = "/v1/featurizers/contest/aliases/production"
    replicas[0].http.put(alias, json={"version": 1}).raise_for_status()

    def move(number):
        return (
            replicas[number % 2].http.put(alias, json={"version": number, "expected_version": 1}).status_code
        )

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(move, range(2, 6))) == [200, 409, 409, 409]


def test_a_delete_is_known_everywhere_once_it_is_answered(replicas):
    fit_offset(replicas[0], "deleted", 1).raise_for_status()
    assert transform_zero(replicas[1], "deleted@1").status_code == 200
    replicas[0].http.delete("/v1/featurizers/deleted@1").raise_for_status()
    assert transform_zero(replicas[1], "deleted@1").status_code == 410


def test_a_damaged_version_harms_no_other_and_verify_names_it(replicas):
    for number in (1, 2):
        fit_offset(replicas[0], "damaged", number).raise_for_status()
    engine = create_engine(replicas[0].database_url.replace("postgresql:", "postgresql+psycopg:"))
    which = "featurizer = 'damaged' AND number = 1"
    with engine.begin() as connection:
        artifact = bytearray(connection.scalar(text(f"SELECT artifact FROM versions WHERE {which}")))
        artifact[-100] ^= 1
        connection.execute(
            text(f"UPDATE versions SET artifact = :data WHERE {which}"), {"data": bytes(artifact)}
        )
    engine.dispose()
    for replica in replicas:
        assert transform_zero(replica, "damaged@1").json()["code"] == "damaged_version"
        assert transform_zero(replica, "damaged@2").json()["data"] == [[-2]]
        assert version_numbers(replica, "damaged") == [1, 2]
    verified = replicas[0].run("verify")
    assert verified.returncode == 1
    assert [line.split()[1] for line in verified.stdout.splitlines() if line.startswith("FAILED")] == [
        "damaged@1"
    ]
