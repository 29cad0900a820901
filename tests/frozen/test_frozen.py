"""What earlier releases stored still opens, whole, and gives what it gave. Never edit a fixture to pass this."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featurizers
from featurizers.steps import kind_names
from tests.support.postgres import Postgres
from tests.support.server import Server, wait_for
from tests.support.tables import dense, transform_with_warnings

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/artifacts.json"))
ARTIFACTS = {folder: json.loads((folder / "artifacts.json").read_text()) for folder in FOLDERS}
SERVICES = sorted(path.parent for path in Path(__file__).parent.rglob("service.json"))
PICKLES = sorted(path.parent for path in Path(__file__).parent.glob("*/pickles.json"))


def assert_still_holds(found, recorded, where=""):
    """Replies may gain keys, and numbers may move by 1e-9."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_still_holds(found[key], value, f"{where}/{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            assert_still_holds(*pair, f"{where}/{index}")
    else:
        assert found == (
            pytest.approx(recorded, rel=1e-9, abs=1e-9) if isinstance(recorded, float) else recorded
        ), where


def assert_close(found, recorded):
    np.testing.assert_allclose(dense(found), np.array(recorded, dtype=float), rtol=1e-9, atol=1e-9)


def assert_same_answers(featurizer, rows, recorded):
    assert (featurizer.fingerprint, featurizer.feature_names) == (recorded["fingerprint"], recorded["names"])
    features, notices = transform_with_warnings(featurizer, rows)
    assert_close(features, recorded["features"])
    for warning in recorded.get("warnings", []):
        assert notices[warning["code"], warning["column"]]["rows"] == warning["rows"]


def test_every_kind_has_a_frozen_artifact():
    frozen = {name.partition("-")[0] for each in ARTIFACTS.values() for name in each["kinds"]}
    assert frozen == set(kind_names())


@pytest.mark.parametrize(
    ("folder", "kind"),
    [(folder, kind) for folder, each in ARTIFACTS.items() for kind in each["kinds"]],
    ids=lambda value: getattr(value, "name", value),
)
def test_an_artifact_gives_its_recorded_features(folder, kind):
    recorded = ARTIFACTS[folder]["kinds"][kind]
    featurizer = featurizers.load(folder / "artifacts" / f"{kind}.safetensors")
    assert_same_answers(featurizer, ARTIFACTS[folder]["rows"], recorded)
    assert featurizer.parameters["steps"][0]["kind"] == kind.partition("-")[0]


@pytest.mark.parametrize("folder", PICKLES, ids=lambda folder: folder.name)
def test_pickles_give_their_recorded_features(folder):
    recorded = json.loads((folder / "pickles.json").read_text())
    featurizer = pickle.loads((folder / "featurizer.pickle").read_bytes())
    assert_same_answers(featurizer, recorded["rows"], recorded["featurizer"])
    transformer = pickle.loads((folder / "transformer.pickle").read_bytes())
    rows = pd.DataFrame(recorded["rows"])[transformer.feature_names_in_]
    assert_close(transformer.transform(rows), recorded["transformer"])
    assert transformer.get_params()["ignore"] == ["review"]


@pytest.fixture
def database_url(folder, tmp_path):
    shutil.copytree(folder / "data", tmp_path / "data")
    if not (dump := folder / "data" / "featurizers.sql").exists():
        yield f"sqlite:///{tmp_path}/data/featurizers.db"
        return
    with Postgres() as postgres:
        yield postgres.restore(dump.read_bytes())


@pytest.mark.parametrize("folder", SERVICES, ids=lambda folder: folder.name)
def test_a_database_and_its_data_folder_open_and_go_on(folder, database_url, tmp_path):
    recorded = json.loads((folder / "service.json").read_text())
    with Server(tmp_path, env={"FEATURIZERS_DATABASE_URL": database_url}) as server:
        http = server.http
        assert http.get("/v1/featurizers").status_code == 401
        http.headers["authorization"] = f"Bearer {recorded['key']}"
        for call in recorded["calls"]:
            assert_still_holds(http.request(**call["request"]).json(), call["reply"], call["request"]["url"])
        assert server.run("verify").returncode == 0
        assert http.get("/v1/featurizers/wine@3").status_code == 410
        rollback = http.post("/v1/featurizers/wine/aliases/production/rollback", json={"expected_version": 2})
        assert rollback.json()["version"] == 1
        refit = http.post("/v1/featurizers/wine/fit", json={"from": "wine@2", "dataset": recorded["wine"]})
        assert (refit.json()["version"], refit.json()["features_added"]) == (4, [])
        if job := recorded.get("queued_job"):
            wait_for(lambda: http.get(f"/v1/jobs/{job}").json()["status"] not in ("queued", "running"))
            assert http.get(f"/v1/jobs/{job}").json()["result"]["featurizer"] == "queued"
