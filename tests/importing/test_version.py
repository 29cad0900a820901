"""An imported version is a version like any other."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import featurizers
from featurizers.client import Client
from tests.export.conftest import runtime, runtimes  # noqa: F401
from tests.importing.peer import NUMBERS, answered, fresh_rows, labels, table, typical
from tests.support.runtimes import assert_exported
from tests.support.server import unique

TABLE, FRESH = table(), fresh_rows()


def records(frame):
    return frame.drop(columns="joined").astype(object).where(frame.notna(), None).to_dict("records")


@cache
def pair():
    fitted = typical().fit(TABLE, labels(TABLE))
    return fitted, featurizers.from_sklearn(fitted, TABLE)


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(10, random_state=0)], ids=str)
def test_a_model_predicts_the_same_behind_the_version_and_the_service(model, client, server):
    whole = make_pipeline(typical(), model).fit(TABLE, labels(TABLE))
    featurizer = featurizers.from_sklearn(whole[:-1], TABLE)
    positions, expected = answered(whole[:-1], FRESH)
    rows = FRESH.iloc[positions[np.isfinite(expected).all(axis=1)]]  # a linear model takes no gaps
    remote = client.import_version(unique(), featurizer)
    reply = server.http.post(f"/v1/featurizers/{remote.ref}/transform", json=records(rows))
    uploaded = server.http.post(
        f"/v1/featurizers/{remote.ref}/transform",
        content=rows.to_parquet(),
        headers={"accept": "application/json"},
    )
    for features in (
        featurizer.transform(rows),
        remote.transform(rows),
        reply.json()["data"],
        uploaded.json()["data"],
    ):
        np.testing.assert_allclose(model.predict_proba(features), whole.predict_proba(rows), atol=1e-9)
        assert model.predict(features).tolist() == whole.predict(rows).tolist()


def test_the_pages_show_it(client, server):
    name = unique()
    for featurizer in (others("word"), pair()[1]):
        ref = client.import_version(name, featurizer).ref
        page = server.http.get(f"/ui/featurizers/{ref}", follow_redirects=True)
        assert page.status_code == 200 and featurizer.feature_names[0] in page.text
    for view in ("spec", "diff", "heatmap", "drift", "traffic"):
        assert server.http.get(f"/ui/featurizers/{ref}/{view}").status_code == 200
    assert server.http.get(f"/v1/featurizers/{ref}/diff", params={"against": f"{name}@1"}).json()["outputs"][
        "added"
    ]


def test_the_service_says_why_it_has_no_refit_or_training_set(client, server):
    remote = client.import_version(name := unique(), pair()[1])
    replies = [
        server.http.get(f"/v1/featurizers/{remote.ref}/training-set"),
        server.http.post(f"/v1/featurizers/{name}/fit", json={"from": remote.ref, "rows": records(TABLE)}),
    ]
    assert [(each.status_code, each.json()["code"]) for each in replies] == [(422, "imported_version")] * 2


def test_refit_needs_new_steps_and_there_is_no_training_set():
    featurizer = featurizers.load(pair()[1].to_bytes())
    for call in (featurizer.refit, featurizer.training_set):
        with pytest.raises(featurizers.FeaturizerError, match="imported from scikit-learn") as raised:
            call(TABLE)
        assert raised.value.code == "imported_version"
    fresh = featurizer.refit(TABLE, steps=[{"kind": "standardize", "columns": ["age"]}])
    assert fresh.training_set(TABLE)[0].shape == (len(TABLE), 1)


def test_a_diff_names_the_features_that_a_new_fit_moved():
    old = make_column_transformer((pre.StandardScaler(), NUMBERS), (pre.OneHotEncoder(), ["plan"])).fit(TABLE)
    moved = TABLE.assign(age=TABLE["age"] + 1)
    before, after = (
        featurizers.from_sklearn(old, TABLE),
        featurizers.from_sklearn(clone(old).fit(moved), moved),
    )
    assert after.diff(before)["outputs"]["changed"] == ["standardscaler__age"]
    assert featurizers.from_sklearn(old, TABLE).diff(before)["identical"]


def test_a_diff_sees_another_way_to_split_text():
    versions = [
        featurizers.from_sklearn(
            TfidfVectorizer(vocabulary=["cafe"], use_idf=False, **options).fit(["cafe"]), ["cafe"]
        )
        for options in ({}, {"strip_accents": "ascii"})
    ]
    assert versions[1].diff(versions[0])["outputs"]["changed"] == ["cafe"]


def test_it_warns_and_finds_drift_by_the_sample():
    featurizer = pair()[1]
    with pytest.warns(featurizers.FeaturizerWarning, match="'Lima'"):
        featurizer.transform(TABLE.head(1).assign(city="Lima"))
    assert featurizer.drift(TABLE.assign(income=TABLE["income"] * 50))["drifted"] == ["income"]


@cache
def others(analyzer=None):
    """The steps that `typical` lacks."""
    branches = [
        (make_pipeline(pre.MinMaxScaler(clip=True), pre.Normalizer(), pre.PolynomialFeatures()), NUMBERS),
        (make_pipeline(pre.PowerTransformer(), pre.RobustScaler(), PCA(2, whiten=True)), NUMBERS),
        (
            make_pipeline(SimpleImputer(missing_values=0), pre.SplineTransformer(extrapolation="continue")),
            ["visits"],
        ),
        (
            pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
            ["city", "plan", "member"],
        ),
    ]
    if analyzer:
        stop_words = ["the"] if analyzer == "word" else None
        text = TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2), max_features=25, stop_words=stop_words)
        branches += [(text, "note"), (make_pipeline(clone(text), pre.Binarizer()), "note")]
    return featurizers.from_sklearn(make_column_transformer(*branches).fit(TABLE), TABLE)


@pytest.mark.xdist_group("exports")
def test_exports_give_its_values(runtime):  # noqa: F811
    rows = FRESH[FRESH["city"].ne("") & FRESH["plan"].ne("")] if runtime.name == "onnx" else FRESH  # its gap
    for featurizer in (pair()[1], others()):
        assert_exported(runtime, featurizer, records(rows))


@pytest.mark.xdist_group("exports")
@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
def test_text_exports_where_any_text_does(runtime, analyzer):  # noqa: F811
    if runtime.name in ("duckdb", "postgres"):
        assert_exported(runtime, others(analyzer), records(FRESH))
    else:
        with pytest.raises(featurizers.FeaturizerError, match=r"The step 'tfidfvectorizer' \(tfidf\) cannot"):
            runtime.export(others(analyzer))


def test_it_loads_and_transforms_without_scikit_learn(tmp_path):
    others("word").save(tmp_path / "version")
    code = (
        "import sys, featurizers; version = featurizers.load(sys.argv[1]); "
        "version.transform(version.input_schema['examples']); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "version"], check=True, timeout=120)
