"""Smoothed probabilities against published values and scikit-learn's naive Bayes."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.naive_bayes import CategoricalNB

from tests.support.tables import fit_one, learned, transform_with_warnings, warning_codes

METHODS = ["laplace", "ele", "tiny", "good_turing"]


def fit(table, target=None, **step):
    return fit_one(table, {"kind": "probability", **step}, target=target)


def test_good_turing_equals_nltk_and_edger():
    reference = json.loads(Path(__file__).with_name("good_turing.json").read_text())
    kinds = {
        f"k{r}_{at}": r for r, n in zip(reference["r"], reference["n_r"], strict=True) for at in range(n)
    }
    values = [kind for kind, count in kinds.items() for _ in range(count)]
    featurizer = fit({"x": values}, columns=["x"], method="good_turing", unseen_kinds=4)
    found = featurizer.transform({"x": [*(f"k{r}_0" for r in reference["r"]), "new"]})[:, 0]
    np.testing.assert_allclose(found, [*reference["probability"], reference["unseen_mass"] / 4], rtol=1e-12)
    assert learned(featurizer, "x")["unseen_mass"] == reference["unseen_mass"]


@pytest.mark.parametrize("values", [list("abc"), list("aabbb")])
def test_good_turing_never_gives_zero(values):
    featurizer = fit({"x": values}, method="good_turing")
    assert warning_codes(featurizer) == ["no_good_turing"]
    rows = {"x": ["a", "z"]}
    assert featurizer.transform(rows).tolist() == fit({"x": values}).transform(rows).tolist()


@pytest.mark.parametrize("method,alpha", [("laplace", 1), ("ele", 0.5), ("tiny", 1e-6)])
def test_per_class_equals_categorical_naive_bayes(method, alpha):
    digits = load_digits()
    pixel = digits.data[:, 20].astype(int)
    model = CategoricalNB(alpha=alpha, min_categories=17 + 2).fit(pixel[:, None], digits.target)
    table = {"x": pixel, "digit": digits.target}
    featurizer = fit(table, "digit", columns=["x"], method=method, unseen_kinds=2, per_class=True, log=True)
    assert featurizer.feature_names == [f"x:{digit}" for digit in range(10)]
    np.testing.assert_allclose(featurizer.transform({"x": np.arange(19)}), model.feature_log_prob_[0].T)


def test_missing_is_not_counted_and_unseen_is_reported():
    found, warnings = transform_with_warnings(fit({"x": ["a", None, "a", "b"]}), {"x": ["a", None, "z"]})
    np.testing.assert_allclose(found[:, 0], [3 / 6, np.nan, 1 / 6])
    assert warnings["unseen_category", "x"]["rows"] == [2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("per_class", [False, True])
def test_joint_probabilities_add_up_to_one(method, per_class):
    random = np.random.default_rng(0)
    table = {name: [f"v{value}" for value in random.geometric(0.4, 80)] for name in "ab"}
    pairs = itertools.product({*table["a"], "new"}, {*table["b"], "new"})
    rows = [{"a": a, "b": b} for a, b in pairs]
    step = {"method": method, "joint": True, "per_class": per_class}
    found, logs = (
        fit(table | {"y": list("pq") * 40}, "y", **step, log=log).transform(rows) for log in (False, True)
    )
    np.testing.assert_allclose(found.sum(axis=0), [1] * (1 + per_class))
    np.testing.assert_allclose(logs, np.log(found))


def test_unseen_pairs_share_the_mass_by_their_parts():
    table = {"a": list("xxxxxxyyz"), "b": list("ppppppqqr")}
    featurizer = fit(table, joint=True)
    assert featurizer.feature_names == ["probability:joint"]
    assert learned(featurizer)["unseen_mass"] == pytest.approx(1 / 13)
    seen, common, rare, gap = featurizer.transform({"a": list("xxzx"), "b": [*"pqq", None]})[:, 0]
    assert seen == pytest.approx(7 / 13)
    assert (common, rare) == pytest.approx(np.array([7 * 3, 2 * 3]) / (169 - 49 - 9 - 4) / 13)
    assert np.isnan(gap)
