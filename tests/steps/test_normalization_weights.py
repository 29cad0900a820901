"""Weights given, learned and calibrated, and the steps that keep a sparse block sparse."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import chi2

import featurizers
from tests.support.tables import customers, dense, fit_one, learned, warning_codes

DIGITS = load_digits()
either_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])


def scores_of(rows, target, **options):
    featurizer = fit_one({"x": rows, "y": target}, {"kind": "weight_by_target", **options}, target="y")
    return np.array([each["score"] for each in learned(featurizer)["columns"].values()])


def test_the_most_exact_key_gives_the_weight():
    table = {"a1": [1], "a2": [1], "ab": [1], "b": [1], "v": np.ones((1, 2))}
    weights = {"a*": 2, "a[12]": 3, "a1": 4, "v": 5, "v:1": 6}
    assert fit_one(table, {"kind": "weight", "weights": weights}).transform(table).tolist() == [
        [4, 3, 2, 5, 6]
    ]
    step = {"kind": "weight", "columns": ["a1", "b"], "weights": {"b": -1}}
    assert fit_one(table, step).transform(table).tolist() == [[1, -1]]


@pytest.mark.parametrize("columns", [None, ["income"]])
def test_a_misspelt_weight_is_refused(columns):
    with pytest.raises(featurizers.FeaturizerError, match=r"'incme'.*'income'"):
        fit_one({"income": [1]}, {"kind": "weight", "columns": columns, "weights": {"incme": 2}})


@either_form
@pytest.mark.parametrize("load", [load_diabetes, load_breast_cancer], ids=["regression", "two classes"])
def test_correlation_is_pearsons_over_each_columns_own_rows(load, form):
    rows, target = load(return_X_y=True)
    rows[np.random.default_rng(0).random(rows.shape) < 0.2] = np.nan
    rows[::3, 0] = 0
    expected = [abs(stats.pearsonr(x[x == x], target[x == x]).statistic) for x in rows.T]
    np.testing.assert_allclose(scores_of(form(rows), target), expected, rtol=1e-9)


@either_form
def test_correlation_with_many_classes_follows_from_the_analysis_of_variance(form):
    rows, target = load_wine(return_X_y=True)
    f = stats.f_oneway(*(rows[target == each] for each in range(3))).statistic
    expected = [*np.sqrt(2 * f / (2 * f + len(rows) - 3)), 0]
    with_constant = np.column_stack([rows, np.full(len(rows), 0.1)])
    np.testing.assert_allclose(scores_of(form(with_constant), target), expected, rtol=1e-9)


@either_form
def test_chi2_equals_scikit_learns(form):
    expected = np.nan_to_num(chi2(DIGITS.data, DIGITS.target)[0])
    np.testing.assert_allclose(scores_of(form(DIGITS.data), DIGITS.target, score="chi2"), expected)


def test_tfidf_weighted_by_chi2_stays_sparse():
    rows = [row for row in customers() if row["review"] and row["outcome"]]
    steps = [
        {"kind": "tfidf", "columns": ["review"]},
        {"kind": "weight_by_target", "columns": ["review"], "score": "chi2", "exponent": 0.25},
    ]
    found = featurizers.fit(rows, steps=steps, target="outcome").transform(rows)
    tfidf = TfidfVectorizer().fit_transform([row["review"] for row in rows])
    weights = chi2(tfidf, [row["outcome"] for row in rows])[0] ** 0.25
    assert found.nnz == tfidf.nnz
    np.testing.assert_allclose(found.toarray(), tfidf.toarray() * weights)


@pytest.mark.parametrize(
    ("x", "y", "score", "message"),
    [([-1, 2], ["a", "b"], "chi2", "negative"), ([1, 2], ["a", "a"], "correlation", "one class")],
)
def test_scores_that_mean_nothing_are_refused(x, y, score, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        scores_of(x, y, score=score)


@pytest.mark.parametrize(
    "step",
    [
        {"kind": "max_abs"},
        {"kind": "log1p"},
        {"kind": "standardize", "center": False},
        {"kind": "unit_length"},
        {"kind": "weight", "weights": {"x": 2, "x:9": -1}},
    ],
    ids=lambda step: step["kind"],
)
def test_a_sparse_block_stays_sparse_and_gives_what_a_dense_one_does(step):
    rows = DIGITS.data[:200].copy()
    rows[3, 20] = np.nan
    tables = {"x": sparse.csr_array(rows)}, {"x": rows}
    found, expected = (fit_one(table, step | {"columns": ["x"]}).transform(table) for table in tables)
    assert found.nnz == np.count_nonzero(rows)
    np.testing.assert_allclose(dense(found), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [("standardize", "`center`"), ("center", "max_abs"), ("min_max", "max_abs"), ("power", "log1p")],
)
def test_a_step_that_would_fill_a_sparse_block_names_the_way_round(kind, advice):
    with pytest.raises(featurizers.FeaturizerError, match=advice):
        fit_one({"x": sparse.csr_array(np.eye(3))}, {"kind": kind, "columns": ["x"]})


def test_calibration_undoes_a_cameras_gains():
    random = np.random.default_rng(0)
    gains, dark, scenes = random.uniform(0.5, 1.5, 64), random.uniform(0, 3, 64), DIGITS.data[:50]
    table = {"x": scenes * gains + dark}
    step = {"kind": "calibrate", "reference": list(10 * gains + dark), "dark": list(dark)}
    np.testing.assert_allclose(fit_one(table, step).transform(table), scenes * gains.mean(), atol=1e-12)


def test_calibration_by_the_training_mean_leaves_a_dead_pixel_alone():
    table = {"a": [1, 3], "b": [5, 7], "dead": [0, 0]}
    featurizer = fit_one(table, {"kind": "calibrate"})
    assert featurizer.transform([{"a": 2, "b": 6, "dead": 9}]).tolist() == [[4, 4, 9]]
    assert learned(featurizer, "a") == {"dark": 0, "weight": 2}
    assert warning_codes(featurizer) == ["constant_column"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"reference": [1]}, "1 values"), ({"dark": [0] * 3}, "3 values"), ({"dark": 9}, "above")],
)
def test_calibration_refusals(options, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        fit_one({"a": [1], "b": [2]}, {"kind": "calibrate", **options})
