import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

import featurizers
from featurizers.errors import FitError
from featurizers.steps.columns._target_totals import folds_of
from featurizers.training import query
from tests.support.tables import assert_same_bits, fit_one, learned, transform_with_warnings

STEP = {"kind": "target_encode", "columns": ["shop", "zip"]}


def table(target, rows=600):
    random = np.random.default_rng(1)
    shop = random.zipf(1.6, rows) % 40
    signal = shop % 3 + random.normal(size=rows)
    targets = {
        "binary": np.where(signal > 1, "yes", "no"),
        "multiclass": np.digitize(signal, [0, 1, 2]) * 5,
        "numeric": signal,
        "far from zero": signal + 1e9,
    }
    shops = [None if each == 2 else f"s{each}" for each in shop]
    return pd.DataFrame({"shop": shops, "zip": random.integers(0, 9, rows), "y": targets[target]})


@pytest.mark.parametrize("smoothing", ["auto", 0, 7.5])
@pytest.mark.parametrize("target", ["binary", "multiclass", "numeric", "far from zero"])
def test_served_values_equal_scikit_learn(target, smoothing, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 128)
    frame = table(target)
    featurizer = fit_one(frame, STEP | {"smoothing": smoothing}, target="y")
    peer = TargetEncoder(smooth=smoothing).fit(frame[["shop", "zip"]], frame["y"])
    fresh = pd.concat([frame[["shop", "zip"]], pd.DataFrame({"shop": ["new", "s1"], "zip": [77, np.nan]})])
    found, warnings = transform_with_warnings(featurizer, fresh)
    np.testing.assert_allclose(found, peer.transform(fresh), rtol=1e-12, atol=1e-14)
    assert warnings["unseen_category", "shop"]["rows"] == [600]
    if target == "multiclass":
        assert featurizer.feature_names[:5] == ["shop:0", "shop:5", "shop:10", "shop:15", "zip:0"]


@pytest.mark.parametrize("target", ["binary", "multiclass", "numeric"])
def test_a_training_row_gets_the_mean_of_the_other_folds(target):
    frame = table(target)
    featurizer = fit_one(frame, STEP | {"smoothing": 3}, target="y", seed=4)
    found, _ = featurizers.load(featurizer.to_bytes()).training_set(frame)
    y = frame[["y"]] if target == "numeric" else pd.get_dummies(frame["y"], drop_first=target == "binary")
    folds, expected = folds_of(np.arange(len(frame)), 5, 4), []
    for name in ("shop", "zip"):
        levels = pd.factorize(frame[name])[0]
        others = (levels[:, None] == levels) & (folds[:, None] != folds)
        expected.append((others @ y.to_numpy(float) + 3 * y.mean().to_numpy()) / (others.sum(1)[:, None] + 3))
    np.testing.assert_allclose(found, np.hstack(expected), atol=1e-12)


@pytest.mark.parametrize("rows", [1500, 6000])
def test_random_labels_cannot_be_read_from_the_training_set(rows):
    ids = {
        "id": [f"u{row % 1500}" for row in range(rows)],
        "y": np.random.default_rng(0).integers(0, 2, rows),
    }
    featurizer = fit_one(ids, {"kind": "target_encode"}, target="y")
    features, y = featurizer.training_set(ids)
    assert roc_auc_score(y, features[:, 0]) == pytest.approx(0.5, abs=0.025)
    assert roc_auc_score(y, featurizer.transform(ids)[:, 0]) > 0.75


def test_later_steps_are_fitted_on_the_training_values():
    frame = table("numeric")
    frame.loc[::7, "y"] = None
    alone, _ = fit_one(frame, STEP, target="y").training_set(frame)
    steps = [STEP, {"kind": "filter_rows", "where": "not is_missing(y)"}, {"kind": "standardize"}]
    scaled = featurizers.fit(frame, steps, "y")
    assert learned(scaled, "shop")["std"] == pytest.approx(alone[:, 0].std(), rel=1e-12)
    np.testing.assert_allclose(scaled.training_set(frame)[0].std(axis=0), 1)


def test_an_evaluation_trains_on_out_of_fold_values():
    """A model that saw each id's own label would lean on the id, and all but ignore `x`."""
    random = np.random.default_rng(0)
    x = random.normal(size=900)
    rows = {"id": [f"u{row}" for row in range(900)], "x": x, "y": x + random.normal(0, 0.3, 900)}
    steps = [{"kind": "target_encode", "columns": ["id"]}, {"kind": "passthrough", "columns": ["x"]}]
    (result,) = featurizers.evaluate(rows, target="y", candidates={"encoded": steps}, folds=3)["results"]
    assert result["r2"] > 0.85


def test_one_step_a_column_gives_the_same_training_set():
    frame = table("multiclass")
    apart = featurizers.fit(frame, [STEP | {"columns": [name]} for name in STEP["columns"]], "y")
    assert_same_bits(apart.training_set(frame)[0], fit_one(frame, STEP, target="y").training_set(frame)[0])


def test_a_huge_or_constant_target_stays_finite():
    shops = ["a", "a", "b", "b"]
    for y in ([1.7e308, 1.7e308, -1.7e308, -1.7e308], [0.1] * 4, [0] * 4):
        featurizer = fit_one(
            {"shop": shops, "y": y}, {"kind": "target_encode"}, target="y", task="regression"
        )
        np.testing.assert_allclose(featurizer.transform({"shop": shops})[:, 0], y)


def test_one_class_is_refused():
    with pytest.raises(FitError, match="always 'a'"):
        fit_one({"shop": ["p", "q"], "y": ["a", "a"]}, {"kind": "target_encode"}, target="y")
