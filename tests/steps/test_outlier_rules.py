"""The per-column rules and their actions."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer

import featurizers
from featurizers.errors import InvalidSpec
from tests.support.tables import fit_one, learned, warning_codes

AREA = load_breast_cancer().data[:, 3]
Q1, MEDIAN, Q3 = np.quantile(AREA, [0.25, 0.5, 0.75])
MAD = stats.median_abs_deviation(AREA, scale="normal")
SMALL = {"x": [1, 2, 3, 4, 5, 1000, None], "y": [10, 20, 30, 40, 50, 60, 30], "label": list("abababa")}


def fences(values, **step):
    column = learned(fit_one({"x": values}, {"kind": "outliers", **step}), "x")
    return [column["lower"], column["upper"]]


@pytest.mark.parametrize(
    "step,expected",
    [
        ({}, [Q1 - 1.5 * stats.iqr(AREA), Q3 + 1.5 * stats.iqr(AREA)]),
        ({"threshold": 3}, [Q1 - 3 * stats.iqr(AREA), Q3 + 3 * stats.iqr(AREA)]),
        ({"rule": "zscore"}, [AREA.mean() - 3 * AREA.std(), AREA.mean() + 3 * AREA.std()]),
        ({"rule": "mad"}, [MEDIAN - 3.5 * MAD, MEDIAN + 3.5 * MAD]),
        ({"rule": "quantile", "threshold": 0.05}, np.quantile(AREA, [0.05, 0.95])),
        ({"kind": "winsorize"}, np.quantile(AREA, [0.01, 0.99])),
        ({"rule": "bounds", "bounds": [0, 900]}, [0, 900]),
    ],
)
def test_fences_equal_scipy(step, expected):
    np.testing.assert_allclose(fences(AREA, **step), expected, rtol=1e-12)


@pytest.mark.parametrize("family", [stats.norm(), stats.t(4)])
def test_extreme_value_fences_have_about_the_chance_asked_for(family):
    lower, upper = fences(family.rvs(5000, random_state=0), rule="extreme_value")
    assert 0.0004 < family.cdf(lower) < 0.0025
    assert 0.0004 < family.sf(upper) < 0.0025


@pytest.mark.parametrize(
    "action,expected",
    [
        ("flag", [[-9, 1], [0, 0], [99, 1], [np.nan, np.nan]]),
        ("clip", [[0], [0], [10], [np.nan]]),
        ("missing", [[np.nan], [0], [np.nan], [np.nan]]),
        ("drop_training_rows", [[-9], [0], [99], [np.nan]]),
    ],
)
def test_actions(action, expected):
    step = {"kind": "outliers", "columns": ["x"], "bounds": [0, 10], "action": action}
    np.testing.assert_array_equal(fit_one(SMALL, step).transform({"x": [-9, 0, 99, None]}), expected)


def test_a_kept_input_is_not_given_twice():
    assert fit_one({"x": AREA}, {"kind": "outliers", "keep": True}).feature_names == ["x", "x_outlier"]


def test_an_open_side_is_null():
    assert fences(AREA, bounds=[0, None]) == [0, None]


@pytest.mark.parametrize(
    "rule,values",
    [
        ("iqr", [0] * 20 + [5]),
        ("mad", [0] * 11 + list(range(10))),
        ("zscore", [0.1] * 3),
        ("iqr", [0.3, 0.1 + 0.2] * 5),
        ("extreme_value", [1, 2, 3]),
    ],
)
def test_a_column_without_spread_flags_nothing_and_warns(rule, values):
    featurizer = fit_one({"x": values}, {"kind": "outliers", "rule": rule})
    assert set(warning_codes(featurizer)) == {"no_tail" if rule == "extreme_value" else "zero_spread"}
    assert featurizer.transform({"x": [-1e9, 1e9]})[:, 1].tolist() == [0, 0]


def test_dropping_changes_later_statistics_and_the_training_set_but_no_transform():
    steps = [{"kind": "outliers", "columns": ["x"], "action": "drop_training_rows"}, {"kind": "standardize"}]
    featurizer = featurizers.fit(SMALL, steps=steps, target="label")
    assert (learned(featurizer, "x")["mean"], learned(featurizer, "y")["mean"]) == (3, 30)
    assert [step["rows"] for step in featurizer.parameters["steps"]] == [7, 6]
    everything = featurizer.transform(SMALL)
    assert everything[5, 0] == pytest.approx(997 / np.sqrt(2))
    features, labels = featurizer.training_set(SMALL)
    np.testing.assert_array_equal(features, np.delete(everything, 5, axis=0))
    assert labels.tolist() == list("ababaa")


@pytest.mark.parametrize(
    "step",
    [
        {"rule": "bounds"},
        {"rule": "iqr", "bounds": [0, 1]},
        {"bounds": [2, 1]},
        {"bounds": [None, None]},
        {"bounds": [0, 1], "threshold": 2},
        {"rule": "quantile", "threshold": 0.99},
        {"rule": ["iqr"]},
        {"kind": "winsorize", "quantiles": [1, 99]},
    ],
)
def test_contradictory_parameters_are_refused(step):
    with pytest.raises(InvalidSpec):
        fences(AREA, **step)
