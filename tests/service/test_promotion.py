"""Tags, the aliases that require them, and what a move reports."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from featurizers_server.base.settings import Settings
from featurizers_server.cli import app
from featurizers_server.db import aliases
from featurizers_server.db.database import Database, next_revision
from featurizers_server.db.migrate import open_database
from featurizers_server.db.tables import versions
from featurizers_server.db.versions import add_version, changed_shelves, shelves
from sqlalchemy import true, update
from typer.testing import CliRunner

import featurizers
from featurizers.client import Client, ServiceError
from featurizers.core.limits import DEFAULT_LIMITS
from featurizers.versions.runtime import Runtime
from tests.support.calls import ROWS, STEPS, answered, every_item, refused
from tests.support.server import unique

ARTIFACTS = [
    featurizers.fit(rows, steps).to_bytes()
    for rows, steps in [
        (ROWS, STEPS),
        (ROWS[::-1], STEPS),  # the same features
        (ROWS[:3], STEPS),  # the same names, and another scale
        (ROWS, STEPS[:1]),  # an input and its features fewer
    ]
]


@pytest.fixture
def name(server):
    name = unique()
    for artifact in ARTIFACTS:
        answered(server.http.post(f"/v1/featurizers/{name}/import", content=artifact), 201)
    return name


@pytest.fixture
def base(name):
    return f"/v1/featurizers/{name}"


def tag(http, ref, key, value="yes"):
    return answered(http.put(f"{ref}/tags/{key}", json={"value": value}))


def test_tags_show_filter_and_leave_the_version_as_it_was(server, name, base):
    http, key, odd = server.http, unique("model"), "s3://a=b&c <é>\n'; --"
    before = answered(http.get(f"{base}@1"))
    first = tag(http, f"{base}@1", key, odd)
    assert tag(http, f"{base}@1", key, odd) == first
    assert every_item(http, f"{base}@1/tags") == [first]
    assert answered(http.get(f"{base}@1")) == before | {"tags": {key: odd}}
    assert http.get(f"{base}@1/artifact").content == ARTIFACTS[0]
    tag(http, f"{base}@2", key, "other")
    for number in (2, 3):
        tag(http, f"{base}@{number}", "approved")

    def listed(*tags, path=f"{base}/versions", field="version"):
        return [each[field] for each in answered(http.get(path, params={"tag": tags}))["items"]]

    assert (listed(key), listed(f"{key}={odd}"), listed(f"{key}:other")) == ([1, 2], [1], [2])
    assert (listed(key, "approved"), listed("absent"), listed(f"{key}=")) == ([2], [], [])
    assert listed(key, path="/v1/featurizers", field="name") == [name]
    assert listed(f"{key}={odd}", "approved", path="/v1/featurizers", field="name") == []
    assert http.delete(f"{base}@1/tags/{key}").status_code == http.delete(f"{base}@2").status_code == 204
    assert (listed(key), answered(http.get(f"{base}@1"))) == ([], before)
    refused(http.delete(f"{base}@1/tags/{key}"), 404, "tag_not_found")


def test_bad_tags_and_too_many_are_refused(server, base):
    http = server.http
    for body in ({}, {"value": 7}, {"value": " "}, {"value": "a\0"}, {"value": "a" * 1001}):
        refused(http.put(f"{base}@1/tags/model", json=body), 422, "invalid_request")
    refused(http.put(f"{base}@1/tags/a=b", json={"value": "x"}), 422, "invalid_name")
    refused(http.put(f"{base}@latest/tags/model", json={"value": "x"}), 422, "version_required")
    refused(http.put(f"{base}@9/tags/model", json={"value": "x"}), 404, "version_not_found")
    refused(http.get(f"{base}/versions?tag=a=%00"), 422, "invalid_request")
    with ThreadPoolExecutor(13) as pool:
        replies = pool.map(lambda n: http.put(f"{base}@1/tags/k{n}", json={"value": "x"}), range(52))
        assert sorted(reply.status_code for reply in replies) == [200] * 50 + [422] * 2
    kept = every_item(http, f"{base}@1/tags", limit=20)
    assert (len(kept), tag(http, f"{base}@1", kept[0]["key"], "changed")["value"]) == (50, "changed")


def test_an_alias_keeps_its_required_tags_until_they_are_changed(server, base):
    http, alias = server.http, f"{base}/aliases/production"
    refused(http.put(alias, json={"version": 1, "require_tags": ["model"]}), 409, "missing_tags")
    refused(http.get(alias), 404, "alias_not_found")
    answered(http.put(alias, json={"version": 1}))
    answered(http.put(alias, json={"version": 2}))
    for key in ("model", "approved", "note"):
        tag(http, f"{base}@2", key)
    answered(http.put(alias, json={"version": 2, "require_tags": ["model", "approved"]}))
    tag(http, f"{base}@3", "model")
    assert "lacks: approved." in refused(http.put(alias, json={"version": 3}), 409, "missing_tags")["detail"]
    problem = refused(http.post(f"{alias}/rollback", json={"expected_version": 2}), 409, "missing_tags")
    assert "version 1 lacks: approved, model." in problem["detail"]
    assert answered(http.get(f"{base}@production"))["version"] == 2

    refused(http.delete(f"{base}@2/tags/model"), 409, "tag_in_use")
    assert http.delete(f"{base}@2/tags/note").status_code == 204
    tag(http, f"{base}@3", "approved")
    assert answered(http.put(alias, json={"version": 3}))["require_tags"] == ["approved", "model"]
    assert http.delete(f"{base}@2/tags/model").status_code == 204
    answered(http.put(alias, json={"version": 3, "require_tags": []}))
    for at in (3, 2):
        assert answered(http.post(f"{alias}/rollback", json={"expected_version": at}))["version"] == at - 1
    moves = [(each["action"], len(each["require_tags"])) for each in every_item(http, f"{alias}/history")]
    assert moves[1:6] == [("set", 0), ("require_tags", 2), ("set", 2), ("require_tags", 0), ("rollback", 0)]
    refused(http.put(alias, json={"version": 1, "require_tags": ["a b"]}), 422, "invalid_name")


def test_of_a_move_and_the_removal_of_its_tag_just_one_wins(server, base):
    http = server.http
    for number in range(1, 5):
        tag(http, f"{base}@{number}", "model")
        with ThreadPoolExecutor(2) as pool:
            body = {"version": number, "require_tags": ["model"]}
            move = pool.submit(http.put, f"{base}/aliases/production", json=body)
            removal = pool.submit(http.delete, f"{base}@{number}/tags/model")
        assert (move.result().status_code, removal.result().status_code) in [(200, 409), (409, 204)]


def test_a_move_says_whether_inputs_or_features_changed(server, base):
    http, alias = server.http, f"{base}/aliases/production"
    moves = [answered(http.put(alias, json={"version": number})) for number in (1, 2, 3, 4, 4)]
    moves.append(answered(http.post(f"{alias}/rollback", json={"expected_version": 4})))
    assert [each["inputs_changed"] for each in moves] == [None, False, False, True, False, True]
    assert [each["features_changed"] for each in moves] == [None, False, True, True, False, True]
    assert moves[3]["changes"]["features"] == {"added": 0, "removed": 2, "changed": 1, "reordered": False}


def test_a_rollback_from_a_damaged_version_is_answered(server, name, base):
    http, alias = server.http, f"{base}/aliases/production"
    database = Database(Settings(database_url=server.database_url))
    with database.writing() as connection:
        second = (versions.c.featurizer == name) & (versions.c.number == 2)
        connection.execute(update(versions).where(second).values(artifact=b"rubbish"))
    database.engine.dispose()
    for number in (1, 2):
        answered(http.put(alias, json={"version": number}))
    undone = answered(http.post(f"{alias}/rollback", json={"expected_version": 2}))
    assert (undone["version"], undone["features_changed"]) == (1, None)
    assert http.delete(f"{base}@2").status_code == 204


def test_a_stale_view_is_refused_though_the_version_is_the_same_again(server, name, base):
    with Client(server.url) as client:
        seen = [client.set_alias(name, "production", number) for number in (1, 2, 3, 2)][1]["move"]
        for stale in (
            lambda: client.rollback(name, "production", expected_version=2, expected_move=seen),
            lambda: client.set_alias(name, "production", 1, expected_move=seen),
        ):
            with pytest.raises(ServiceError, match="expected_move") as error:
                stale()
            assert error.value.code == "alias_conflict"
        refused(server.http.delete(f"{base}/aliases/production?expected_move={seen}"), 409, "alias_conflict")
        (current,) = client.aliases(name)
        assert current["move"] == client.alias_history(name, "production")[-1]["move"]
        assert client.rollback(name, "production", expected_move=current["move"])["version"] == 3


def test_a_move_and_the_replicas_refresh_do_the_same_work_among_any_number_of_versions(tmp_path):
    database, runtime = open_database(Settings(data_dir=tmp_path)), Runtime(ARTIFACTS[0], DEFAULT_LIMITS)

    def instructions(more_versions):
        """Of SQLite's virtual machine, which runs some for each row that it reads."""
        with database.writing() as connection:
            for _ in range(more_versions):
                add_version(connection, "many", runtime, None)
            aliases.set_alias(connection, "many", "production", 1, aliases.Seen(), None)
            known, revision, run = shelves(connection, true()), next_revision(connection), []
            connection.connection.set_progress_handler(lambda: run.append(1), 1)
            aliases.set_alias(connection, "many", "production", 2, aliases.Seen(), None)
            refreshed = changed_shelves(connection, known, revision)
            connection.connection.set_progress_handler(None, 1)
            assert refreshed == shelves(connection, true()) != known
        return len(run)

    few = instructions(3)
    assert instructions(200) < 1.1 * few
    database.engine.dispose()


def test_the_commands(server, name):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--url", server.url])
        assert result.exit_code == status, result.output
        return result.output

    run("tag", "set", f"{name}@1", "model", "[red]churn-7")
    run("alias", "set", name, "production", 1, "--require-tags", "model")
    assert "lacks: model" in run("alias", "set", name, "production", 4, status=1)
    assert "tag_in_use" in run("tag", "delete", f"{name}@1", "model", status=1)
    assert "model=[red]churn-7" in run("show", f"{name}@1")
    assert "[red]churn-7" in run("tag", "list", f"{name}@production")
    assert [each["version"] for each in json.loads(run("list", name, "--tag", "model", "--json"))] == [1]
    assert "features changed: 2 removed." in run("alias", "set", name, "production", 4, "--require-tags", "")
    run("alias", "rollback", name, "production", status=2)
    (alias,) = json.loads(run("alias", "list", name, "--json"))
    assert "version 1 (was 4)" in run("alias", "rollback", name, "production", "--expect-move", alias["move"])
