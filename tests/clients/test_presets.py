"""The `preset` option, by every way in."""

import json
import pickle

import pandas as pd
import pytest
from featurizers_server.cli import app
from sklearn.base import clone
from typer.testing import CliRunner

import featurizers
from featurizers.sklearn import FeaturizerTransformer
from featurizers.spec import PRESETS
from tests.support.calls import answered, refused
from tests.support.server import unique
from tests.support.tables import EXAMPLES

WINE = EXAMPLES / "wine.csv"
STEPS = [{"kind": "standardize"}]


@pytest.fixture(scope="module")
def fitted():
    return {preset: featurizers.fit(WINE, target="cultivar", preset=preset) for preset in PRESETS}


def test_basic_is_the_default_and_a_preset_is_stored_as_its_steps(fitted):
    assert featurizers.fit(WINE, target="cultivar").fingerprint == fitted["basic"].fingerprint
    assert len({each.fingerprint for each in fitted.values()}) == 3
    for each in fitted.values():
        assert featurizers.fit(WINE, **each.spec).fingerprint == each.fingerprint


def test_a_preset_beside_steps_or_an_unknown_one_is_refused(server):
    with pytest.raises(featurizers.FeaturizerError, match="either `preset` or `steps`"):
        featurizers.fit(WINE, STEPS, preset="basic")
    spec = {"rows": [{"x": 1}], "preset": "tree"}
    problem = refused(server.http.post(f"/v1/featurizers/{unique()}/fit", json=spec), 422, "invalid_spec")
    assert problem["errors"][0]["pointer"] == "/preset"
    assert "'trees'" in problem["detail"]


def test_a_refit_keeps_the_steps_unless_it_names_a_preset(fitted, client):
    assert fitted["trees"].refit(WINE).fingerprint == fitted["trees"].fingerprint
    assert fitted["trees"].refit(WINE, preset="linear").fingerprint == fitted["linear"].fingerprint
    first = client.fit(name := unique(), WINE, target="cultivar", preset="trees")
    assert first.fingerprint == fitted["trees"].fingerprint
    assert client.fit(name, refit=first.ref, preset="linear").fingerprint == fitted["linear"].fingerprint


def test_a_form_field_names_the_preset(fitted, server):
    form = {"files": {"file": WINE.read_bytes()}, "data": {"target": "cultivar", "preset": "linear"}}
    version = answered(server.http.post(f"/v1/featurizers/{unique()}/fit", **form), 201)
    assert version["fingerprint"] == fitted["linear"].fingerprint


@pytest.mark.parametrize("preset", PRESETS)
def test_the_suggestion_is_what_a_fit_would_choose_with_a_reason_for_each_column(server, client, preset):
    path, asked = EXAMPLES / "customers.csv", {"target": "outcome", "preset": preset}
    address = f"/v1/datasets/{client.upload(path)['id']}/spec"
    found = answered(server.http.get(address, params={**asked, "ignore": "lat,lon"}))
    assert list(found["reasons"]) == list(pd.read_csv(path))
    assert "`ignore`" in found["reasons"]["lat"]
    assert "the target" in found["reasons"]["outcome"]
    expected = featurizers.fit(path, **asked, ignore=["lat", "lon"])
    assert client.fit(unique(), **found["spec"]).fingerprint == expected.fingerprint


def test_the_command_line_fits_and_compares_presets(fitted, tmp_path):
    def run(*words):
        result = CliRunner().invoke(
            app, [*map(str, words), "-t", "cultivar", "--json"], catch_exceptions=False
        )
        return json.loads(result.stdout)

    version = run("fit", WINE, "--preset", "trees", "-o", tmp_path / "v.safetensors")
    assert version["fingerprint"] == fitted["trees"].fingerprint
    reply = run("evaluate", WINE, "--preset", "linear,basic", "--folds", 2, "--time-by", "ash")
    linear, basic = reply["results"]
    assert (linear["candidate"], basic["candidate"], reply["time_by"]) == ("linear", "basic", "ash")
    assert linear["feature_count"] > basic["feature_count"]


def test_the_service_evaluates_presets_by_time(client):
    asked = {"candidates": {"trees": {"preset": "trees"}}, "folds": 2, "time_by": "ash"}
    asked["models"] = [{"kind": "boosting", "max_iter": 5}]
    remote, local = (
        client.evaluate(WINE, "cultivar", **asked),
        featurizers.evaluate(WINE, "cultivar", **asked),
    )
    assert remote["results"][0]["confusion"] == local["results"][0]["confusion"]
    assert remote["time_by"] == "ash"


def test_the_transformer_takes_a_preset_and_older_pickles_have_none(fitted):
    X = pd.read_csv(WINE)
    y = X.pop("cultivar")
    transformer = clone(FeaturizerTransformer(preset="linear")).fit(X, y)
    assert transformer.featurizer_.feature_names == fitted["linear"].feature_names
    del transformer.__dict__["preset"]
    assert clone(pickle.loads(pickle.dumps(transformer))).preset is None
