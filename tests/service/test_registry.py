"""Versions and aliases."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from featurizers_server.base.settings import Settings
from featurizers_server.db.database import Database
from featurizers_server.db.tables import versions
from sqlalchemy import update

import featurizers
from tests.support.calls import ROWS, SPEC, address, answered, every_item, fit, refused
from tests.support.server import unique


@pytest.fixture
def base(server):
    """The address of a featurizer with three versions."""
    name = unique()
    for seed in range(3):
        fit(server.http, name, **SPEC, description=f"run {seed}")
    return f"/v1/featurizers/{name}"


def served(http, ref):
    return answered(http.post(f"{ref}/transform", json=ROWS))["version"]


def test_lists_page_through_everything(server, base):
    http = server.http
    listed = every_item(http, f"{base}/versions", limit=2)
    assert [(each["version"], each["description"]) for each in listed] == [
        (1, "run 0"),
        (2, "run 1"),
        (3, "run 2"),
    ]
    for path in ("/v1/featurizers", "/v1/datasets", "/v1/jobs"):
        assert every_item(http, path, limit=2 if path == "/v1/featurizers" else 20) == every_item(http, path)
    summary = answered(http.get(base))
    assert (summary["latest_version"], summary["version_count"]) == (3, 3)
    assert summary in every_item(http, "/v1/featurizers")
    for query in ("limit=0", "limit=x", "cursor=%00", f"cursor={'9' * 30}"):
        refused(http.get(f"/v1/jobs?{query}"), 422, "invalid_request")


def test_an_alias_moves_by_compare_and_set(server, base):
    http, alias = server.http, f"{base}/aliases/production"
    assert answered(http.put(alias, json={"version": 1, "expected_version": 0}))["previous_version"] is None
    assert served(http, f"{base}@production") == 1
    with ThreadPoolExecutor(2) as pool:
        replies = list(
            pool.map(lambda to: http.put(alias, json={"version": to, "expected_version": 1}), (2, 3))
        )
    won, lost = sorted(replies, key=lambda reply: reply.status_code)
    refused(lost, 409, "alias_conflict")
    assert served(http, f"{base}@production") == answered(won)["version"]
    assert answered(http.get(f"{base}@production"))["aliases"] == ["production"]
    assert [each["alias"] for each in every_item(http, f"{base}/aliases")] == ["production"]
    refused(http.put(alias, json={"version": 9}), 404, "version_not_found")
    refused(http.put(f"{base}/aliases/latest", json={"version": 1}), 422, "invalid_name")
    for body in ({"version": 1, "expected": 2}, {"version": True}, {"version": 2**40}, {}):
        assert refused(http.put(alias, json=body), 422, "invalid_request")["errors"][0]["pointer"]


def test_rollback_walks_back_and_never_undoes_itself(server, base):
    http, alias = server.http, f"{base}/aliases/production"

    def roll_back(expected):
        return http.post(f"{alias}/rollback", json={"expected_version": expected})

    for version in (1, 2, 3, 3):
        answered(http.put(alias, json={"version": version}))
    refused(http.post(f"{alias}/rollback"), 422, "invalid_request")
    assert answered(roll_back(3))["version"] == served(http, f"{base}@production") == 2
    refused(roll_back(3), 409, "alias_conflict")
    assert answered(roll_back(2))["version"] == 1
    refused(roll_back(1), 409, "nothing_to_roll_back")
    assert http.delete(alias).status_code == 204
    refused(http.get(f"{base}@production"), 404, "alias_not_found")
    moves = [(each["action"], each["version"]) for each in every_item(http, f"{alias}/history", limit=4)]
    assert moves == [("set", 1), ("set", 2), ("set", 3), ("rollback", 2), ("rollback", 1), ("delete", None)]


def test_a_deleted_number_is_gone_for_good(server, base):
    http, alias = server.http, f"{base}/aliases/production"
    answered(http.put(alias, json={"version": 3}))
    assert served(http, f"{base}@3") == 3
    refused(http.delete(f"{base}@3"), 409, "version_in_use")
    for ref in (base, f"{base}@latest"):
        refused(http.delete(ref), 422, "version_required")
    answered(http.put(alias, json={"version": 1}))
    assert http.delete(f"{base}@3").status_code == 204
    for reply in (
        http.post(f"{base}@3/transform", json=ROWS),
        http.delete(f"{base}@3"),
        http.put(alias, json={"version": 3}),
    ):
        refused(reply, 410, "version_deleted")
    refused(http.post(f"{alias}/rollback", json={"expected_version": 1}), 409, "nothing_to_roll_back")
    assert served(http, f"{base}@latest") == 2
    assert answered(http.post(f"{base}/fit", json=SPEC), 201)["version"] == 4


def test_an_exported_file_loads_and_imports_with_the_same_bits(server):
    http, version = server.http, fit(server.http)
    artifact = http.get(f"{address(version)}/artifact").content
    local = featurizers.load(artifact)
    assert answered(http.get(f"{address(version)}/parameters"))["steps"] == local.parameters["steps"]
    path = f"/v1/featurizers/{unique()}/import"
    for number, body in enumerate(({"content": artifact}, {"files": {"file": artifact}}), 1):
        imported = answered(http.post(path, **body), 201)
        assert (imported["version"], imported["fingerprint"]) == (number, version["fingerprint"])
        assert (
            answered(http.post(f"{address(imported)}/transform", json=ROWS))["data"]
            == local.transform(ROWS).tolist()
        )
    for damaged in (b"", artifact[:-9], artifact[:-9] + b"123456789"):
        refused(http.post(path, content=damaged), 422, "invalid_artifact")


def test_a_damaged_version_is_named_and_harms_no_other(server, base):
    name = base.rpartition("/")[2]
    database = Database(Settings(database_url=server.database_url))
    with database.writing() as connection:
        second = (versions.c.featurizer == name) & (versions.c.number == 2)
        connection.execute(update(versions).where(second).values(artifact=b"rubbish"))
    database.engine.dispose()
    refused(server.http.post(f"{base}@2/transform", json=ROWS), 409, "damaged_version")
    assert (served(server.http, f"{base}@1"), served(server.http, f"{base}@3")) == (1, 3)
    verified = server.run("verify")
    assert verified.returncode == 1
    assert f"FAILED  {name}@2" in verified.stdout
    assert f"ok      {name}@3" in verified.stdout
    assert server.http.delete(f"{base}@2").status_code == 204
