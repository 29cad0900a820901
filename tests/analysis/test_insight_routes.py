"""Diff and drift over HTTP and on the command line give what the library gives."""

import json

import pytest
from featurizers_server.api.insight_models import Diff, Drift
from featurizers_server.cli import app
from typer.testing import CliRunner

import featurizers
from tests.support.server import unique

STEPS = [{"kind": "bin_quantile", "bins": 2, "encode": "one_hot"}]
TRAINING = [{"x": number + 0.5, "y": number % 7} for number in range(100)]
SCALED = [row | {"x": row["x"] * 1000} for row in TRAINING]
OLD, NEW = (featurizers.fit(rows, STEPS) for rows in (TRAINING, SCALED))


@pytest.fixture(scope="module")
def name(server):
    """A featurizer with those two versions, whose datasets are gone."""
    name = unique()
    for rows in (TRAINING, SCALED):
        fitted = server.http.post(f"/v1/featurizers/{name}/fit", json={"rows": rows, "steps": STEPS}).json()
        server.http.delete(f"/v1/datasets/{fitted['dataset']}").raise_for_status()
    return name


def test_diff_over_http(server, name):
    found = server.http.get(f"/v1/featurizers/{name}@2/diff", params={"against": f"{name}@1"}).json()
    Diff.model_validate(found)
    assert found == {
        "featurizer": name,
        "version": 2,
        "against": {"featurizer": name, "version": 1},
    } | NEW.diff(OLD)
    assert found["outputs"]["changed"] == ["x=0", "x=1"]


def test_drift_over_http_after_the_dataset_is_deleted(server, name):
    route = f"/v1/featurizers/{name}@1/drift"
    found = server.http.post(route, json={"rows": SCALED}).json()
    Drift.model_validate(found)
    assert found == {"featurizer": name, "version": 1} | OLD.drift(SCALED)
    assert found["drifted"] == ["x"]
    stored = server.http.post("/v1/datasets", json=SCALED).json()["id"]
    assert server.http.post(route, json={"dataset": stored}).json() == found
    drawn = server.http.post(f"{route}?histograms=1&delimiter=;", content="x;y\n1e6;1\n").json()["columns"]
    assert [sum(each["histogram"]["batch"]) for each in drawn.values() if "histogram" in each] == [1]


@pytest.mark.parametrize(
    ("route", "body", "status", "code"),
    [
        ("@2/diff", None, 422, "invalid_request"),
        ("@2/diff?against=nobody@1", None, 404, "featurizer_not_found"),
        ("/drift", TRAINING, 422, "version_required"),
        ("@1/drift", [], 422, "no_rows"),
        ("@1/drift", [{"x": 1}], 422, "absent_column"),
        ("@1/drift?format=records", TRAINING, 422, "invalid_request"),
        ("@1/drift?expect=abc", TRAINING, 409, "fingerprint_mismatch"),
    ],
)
def test_refusals(server, name, route, body, status, code):
    reply = server.http.request(
        "GET" if body is None else "POST", f"/v1/featurizers/{name}{route}", json=body
    )
    assert (reply.status_code, reply.json()["code"]) == (status, code)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_diff_command_on_a_file_and_a_ref(server, name, tmp_path):
    OLD.save(saved := tmp_path / "old.safetensors")
    assert json.loads(run("diff", saved, f"{name}@2", "--url", server.url, "--json").stdout) == NEW.diff(OLD)
    checked = run("diff", saved, f"{name}@2", "--url", server.url, "--check")
    assert checked.exit_code == 3 and "another meaning (2): x=0, x=1" in checked.stdout
    same = run("diff", saved, saved, "--check")
    assert (same.exit_code, same.stdout) == (0, "The versions are identical.\n")


def test_the_drift_command(tmp_path):
    OLD.save(saved := tmp_path / "old.safetensors")
    (batch := tmp_path / "batch.json").write_text(json.dumps(SCALED))
    plain = run("drift", saved, batch, "--json")
    assert (plain.exit_code, json.loads(plain.stdout)) == (0, OLD.drift(SCALED))
    checked = run("drift", saved, batch, "--check")
    assert checked.exit_code == 3 and checked.stdout.startswith("1 of 2 columns drifted")
    batch.write_text(json.dumps(TRAINING))
    assert run("drift", saved, batch, "--check").exit_code == 0
