"""What earlier releases stored still opens, whole, and gives what it gave. Never edit a fixture to pass this."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import featurizers
from featurizers.steps import kind_names
from tests.support.server import Server
from tests.support.tables import dense

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/artifacts.json"))
ARTIFACTS = {folder: json.loads((folder / "artifacts.json").read_text()) for folder in FOLDERS}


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


def test_every_kind_has_a_frozen_artifact():
    assert {kind for each in ARTIFACTS.values() for kind in each["kinds"]} == set(kind_names())


@pytest.mark.parametrize(
    ("folder", "kind"),
    [(folder, kind) for folder, each in ARTIFACTS.items() for kind in each["kinds"]],
    ids=lambda value: getattr(value, "name", value),
)
def test_an_artifact_gives_its_recorded_features(folder, kind):
    recorded = ARTIFACTS[folder]["kinds"][kind]
    featurizer = featurizers.load(folder / "artifacts" / f"{kind}.safetensors")
    assert (featurizer.fingerprint, featurizer.feature_names) == (recorded["fingerprint"], recorded["names"])
    found = dense(featurizer.transform(ARTIFACTS[folder]["rows"]))
    np.testing.assert_allclose(found, np.array(recorded["features"], dtype=float), rtol=1e-9, atol=1e-9)
    assert featurizer.parameters["steps"][0]["kind"] == kind


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_database_and_its_data_folder_open_and_go_on(folder, tmp_path):
    recorded = json.loads((folder / "service.json").read_text())
    shutil.copytree(folder / "data", tmp_path / "data")
    with Server(
        tmp_path, env={"FEATURIZERS_DATABASE_URL": f"sqlite:///{tmp_path}/data/featurizers.db"}
    ) as server:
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
