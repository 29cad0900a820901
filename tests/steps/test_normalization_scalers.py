"""The steps that rescale each column or row."""

import math

import numpy as np
import pytest
from scipy import stats
from sklearn import preprocessing
from sklearn.datasets import load_breast_cancer, load_digits

import featurizers
from featurizers.steps import kind_names, step_class
from tests.support.tables import fit_one, learned, transform_with_warnings, warning_codes

CANCER = load_breast_cancer().data
NAN = math.nan


def fit_column(values, kind, **options):
    return fit_one({"x": values}, {"kind": kind, **options})


def scaled(values, kind, **options):
    return fit_column(values, kind, **options).transform({"x": values})[:, 0]


@pytest.mark.parametrize(
    ("step", "peer"),
    [
        ({"kind": "min_max"}, preprocessing.MinMaxScaler()),
        ({"kind": "min_max", "range": [-2, 3], "clip": True}, preprocessing.MinMaxScaler((-2, 3), clip=True)),
        ({"kind": "standardize"}, preprocessing.StandardScaler()),
        ({"kind": "standardize", "center": False}, preprocessing.StandardScaler(with_mean=False)),
        ({"kind": "center"}, preprocessing.StandardScaler(with_std=False)),
        ({"kind": "center", "at": "median"}, preprocessing.RobustScaler(with_scaling=False)),
        ({"kind": "robust_scale"}, preprocessing.RobustScaler()),
        ({"kind": "max_abs"}, preprocessing.MaxAbsScaler()),
        ({"kind": "log1p"}, preprocessing.FunctionTransformer(np.log1p)),
    ],
    ids=str,
)
def test_scalers_equal_scikit_learns_on_new_rows_with_gaps(step, peer):
    rows = np.hstack([CANCER, load_digits().data[: len(CANCER)]]) - 0.5
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = NAN
    found = fit_one({"x": rows[:400]}, step).transform({"x": rows[400:]})
    np.testing.assert_allclose(found, peer.fit(rows[:400]).transform(rows[400:]), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("norm", ["l2", "l1", "max"])
def test_unit_length_equals_scikit_learns(norm):
    rows = np.vstack([CANCER - 1, np.zeros(30)])
    featurizer = fit_column(rows, "unit_length", norm=norm)
    expected = preprocessing.normalize(rows, norm)
    for scale in (1, 1e300, 1e-300):
        np.testing.assert_allclose(featurizer.transform({"x": rows * scale}), expected, rtol=1e-13)


def test_worked_examples():
    values = [5, 10, 2, 17, 6]
    assert scaled(values, "min_max") == pytest.approx([0.2, 0.5333333333333333, 0, 1, 0.26666666666666666])
    expected = [-0.2, 0.1333333333333333, -0.4, 0.6, -0.13333333333333336]
    assert scaled(values, "mean_normalize") == pytest.approx(expected)
    assert scaled(values, "center", at="midrange", to=1).tolist() == [-3.5, 1.5, -6.5, 8.5, -2.5]
    assert scaled(values, "standardize", divide_by="variance") == pytest.approx((np.array(values) - 8) / 26.8)
    rows = [{"a": 2, "b": 1, "c": 3}, {"a": 3, "b": None, "c": 4}]
    np.testing.assert_allclose(
        fit_one(rows, {"kind": "unit_length"}).transform(rows),
        [[0.5345224838248488, 0.2672612419124244, 0.8017837257372732], [0.6, NAN, 0.8]],
    )


@pytest.mark.parametrize("kind", ["min_max", "mean_normalize", "standardize", "robust_scale"])
@pytest.mark.parametrize("values", [[0.1, 0.1, 0.1], [0.3, 0.1 + 0.2, 0.3]])
def test_a_constant_column_is_shifted_but_not_divided(kind, values):
    featurizer = fit_column(values, kind)
    assert featurizer.transform({"x": [values[0], values[0] + 2]})[:, 0] == pytest.approx([0, 2], abs=1e-15)
    assert warning_codes(featurizer) == ["constant_column"]


def test_values_that_break_peers():
    assert scaled([0.1, 0.1, 0.1], "standardize").tolist() == [0, 0, 0]
    assert scaled([1e-20, 2e-20, 3e-20], "min_max")[1] == pytest.approx(0.5)
    np.testing.assert_equal(scaled([2, None, 6], "standardize"), [-1, NAN, 1])


@pytest.mark.parametrize("kind", ["min_max", "mean_normalize", "standardize", "robust_scale", "max_abs"])
@pytest.mark.parametrize("unit", [1e-300, 1e-20, 1e300])
def test_the_unit_of_a_column_does_not_matter(kind, unit):
    np.testing.assert_allclose(scaled(CANCER[:, 0] * unit, kind), scaled(CANCER[:, 0], kind), atol=1e-13)


@pytest.mark.parametrize(
    "kind", [kind for kind, family in kind_names().items() if family in ("normalization", "discretization")]
)
def test_a_column_with_no_values_is_refused_by_name(kind):
    step = step_class(kind).example | {"columns": ["x"]} | ({"weights": {"x": 2}} if kind == "weight" else {})
    with pytest.raises(featurizers.FeaturizerError, match="'x' has no values"):
        fit_one({"x": [None, None], "y": ["a", "b"]}, step, target="y")


@pytest.mark.parametrize("method", ["yeo_johnson", "box_cox"])
def test_power_equals_scikit_learns(method):
    rows = CANCER[:, :6] - ([14, 0, 200, 0, 0.1, 0] if method == "yeo_johnson" else 0)
    peer = preprocessing.PowerTransformer(method.replace("_", "-"), standardize=False).fit(rows)
    featurizer = fit_column(rows, "power", method=method)
    lambdas = [each["lambda"] for each in learned(featurizer)["columns"].values()]
    np.testing.assert_allclose(lambdas, peer.lambdas_, atol=1e-5)
    np.testing.assert_allclose(featurizer.transform({"x": rows}), peer.transform(rows), rtol=1e-4)


@pytest.mark.parametrize(("method", "sign"), [("box_cox", 1), ("yeo_johnson", 1), ("yeo_johnson", -1)])
def test_power_keeps_apart_the_years_that_scipy_rounds_together(method, sign):
    years = sign * np.array([1990.0] * 9 + [1991, 1991, 1992, 1993, 1995, 2000, 2020])
    assert np.ptp((stats.boxcox if method == "box_cox" else stats.yeojohnson)(years)[0]) < 1e-12
    featurizer = fit_column(years, "power", method=method)
    assert (np.diff(featurizer.transform({"x": np.unique(years)})[:, 0]) > 0).all()
    assert warning_codes(featurizer) == ["lambda_limited"]


@pytest.mark.parametrize(
    ("step", "edge"), [({"kind": "log1p"}, -1), ({"kind": "power", "method": "box_cox"}, 0)]
)
def test_values_outside_the_domain_become_missing(step, edge):
    table = {"x": [edge, edge - 3, 1, 2, 9, None]}
    featurizer = fit_one(table, step)
    found, warnings = transform_with_warnings(featurizer, table)
    assert np.isnan(found[:, 0]).tolist() == [True, True, False, False, False, True]
    assert (warnings["non_finite", "x"]["rows"], warning_codes(featurizer)) == ([0, 1], ["non_finite"])
    np.testing.assert_array_equal(found[2:], fit_one({"x": [1, 2, 9]}, step).transform(table)[2:])


def test_power_on_columns_that_it_cannot_learn_from():
    assert learned(fit_column([4, 4], "power"), "x") == {"lambda": 1}
    with pytest.raises(featurizers.FeaturizerError, match="yeo_johnson"):
        fit_column([0, -1], "power", method="box_cox")
