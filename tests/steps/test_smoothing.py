"""Series filters against pandas and SciPy, and the smoothers across rows against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import featurizers
from featurizers.errors import FitError
from tests.support.tables import assert_same_bits, fit_one, learned, transform_with_warnings

METHODS = ["mean", "median", "gaussian", "exponential"]


def error(found, truth):
    return np.mean((found - truth) ** 2)


def by_pandas(series, method, window):
    series = pd.Series(series)
    rolling = series.rolling(window, center=True, min_periods=1)
    if method == "exponential":
        smooth = series.ewm(span=window).mean()
    elif method == "gaussian":
        smooth = series.rolling(window, center=True, min_periods=1, win_type="gaussian").mean(std=window / 4)
    else:
        smooth = getattr(rolling, method)()
    return smooth.where(series.notna()).to_numpy()


@pytest.mark.parametrize(
    "method,window",
    [(method, size) for method in METHODS for size in (1, 4, 5, 61) if (method, size) != ("gaussian", 4)],
)
def test_smooth_series_equals_pandas(method, window):
    rows = np.random.default_rng(0).normal(size=(3, 25))
    rows[1, [0, 7, 8, 24]] = np.nan
    featurizer = fit_one({"v": rows}, {"kind": "smooth_series", "method": method, "window": window})
    found = featurizer.transform({"v": rows})
    np.testing.assert_allclose(found, [by_pandas(row, method, window) for row in rows], atol=1e-12)
    assert_same_bits(featurizer.transform({"v": rows[:1]}), found[:1])


@pytest.mark.parametrize("method", METHODS)
def test_smoothing_lowers_the_error_on_a_noisy_signal(method):
    random = np.random.default_rng(0)
    truth = np.sin(np.linspace(0, 6, 100) + random.uniform(0, 6, (30, 1)))
    noisy = truth + random.normal(0, 0.3, truth.shape)
    featurizer = fit_one({"v": noisy}, {"kind": "smooth_series", "method": method, "window": 5})
    assert error(featurizer.transform({"v": noisy}), truth) < 0.4 * error(noisy, truth)


@pytest.mark.parametrize("method", METHODS)
def test_vectors_of_varying_length_are_smoothed_for_a_later_summary(method):
    rows = [[1.0, 9, 2, 7, 3], [4.0], [], [5.0, None, 1], [8.0, 1, 1]]
    steps = [
        {"kind": "smooth_series", "columns": ["v"], "method": method},
        {"kind": "describe", "columns": ["v"], "stats": ["sum"]},
    ]
    expected = [[np.nansum(by_pandas(np.array(row, dtype=float), method, 3))] for row in rows]
    np.testing.assert_allclose(featurizers.fit({"v": rows}, steps=steps).transform({"v": rows}), expected)


def test_each_vector_is_a_series_and_plain_columns_go_in_the_order_given():
    row = {"a": 0, "b": 6, "c": 3, "u": [0, 2], "v": [10, 20]}
    featurizer = fit_one([row], {"kind": "smooth_series", "columns": ["a", "c", "b", "u", "v"]})
    assert featurizer.transform([row]).tolist() == [[1.5, 4.5, 3, 1, 1, 15, 15]]


@pytest.mark.parametrize(
    "forward,back,order", [([1], [1, -0.7], 1), ([1], [1, 0, 0, -0.6], 3), ([1, 0, 0.5], [1], 10)]
)
def test_decorrelation_removes_a_planted_echo(forward, back, order):
    clean = np.random.default_rng(0).normal(size=(120, 200))
    heard = lfilter(forward, back, clean) + 50
    featurizer = fit_one({"v": heard[:100]}, {"kind": "decorrelate_series", "order": order})
    found = featurizer.transform({"v": heard[100:]})
    assert error(found - 50, clean[100:]) < 0.02 * error(heard - 50, clean)


def test_the_filter_is_least_squares_within_rows_and_around_gaps():
    random = np.random.default_rng(0)
    rows = [np.cumsum(random.normal(size=length)) for length in random.integers(1, 15, 40)]
    rows[0][-1] = np.nan
    mean = np.nanmean(np.concatenate(rows))
    runs = np.array([row[at : at + 3] for row in rows for at in range(len(row) - 2)]) - mean
    runs = runs[~np.isnan(runs).any(axis=1)]
    expected = LinearRegression(fit_intercept=False).fit(runs[:, [1, 0]], runs[:, 2]).coef_
    steps = [
        {"kind": "decorrelate_series", "columns": ["v"], "order": 2},
        {"kind": "describe", "columns": ["v"]},
    ]
    featurizer = featurizers.fit({"v": [row.tolist() for row in rows]}, steps=steps)
    np.testing.assert_allclose(learned(featurizer, "v", step=0)["coefficients"], expected)


def test_a_series_shorter_than_the_filter_is_refused():
    with pytest.raises(FitError, match="Lower `order`"):
        fit_one({"v": [[1, 2], [3, 5]]}, {"kind": "decorrelate_series", "order": 2})


def test_smooth_imputed_equals_a_ridge_regression_for_each_column():
    rows = np.random.default_rng(0).permutation(load_wine().data)
    scaler = StandardScaler().fit(rows[:120])
    training, unseen = scaler.transform(rows[:120]), scaler.transform(rows[120:])
    predicted = [
        Ridge(120e-6).fit(np.delete(training, at, 1), training[:, at]).predict(np.delete(unseen, at, 1))
        for at in range(13)
    ]
    expected = 0.7 * rows[120:] + 0.3 * scaler.inverse_transform(np.transpose(predicted))
    featurizer = fit_one({"v": rows[:120]}, {"kind": "smooth_imputed", "blend": 0.3})
    np.testing.assert_allclose(featurizer.transform({"v": rows[120:]}), expected, rtol=1e-9)
    first = learned(featurizer, "v:0")
    np.testing.assert_allclose(
        rows[120:] @ first["coefficients"] + first["intercept"],
        predicted[0] * scaler.scale_[0] + scaler.mean_[0],
    )


def test_smooth_imputed_lowers_the_error_of_sensors_that_share_a_signal():
    random = np.random.default_rng(0)
    truth = random.normal(size=(400, 1)) * [1, 2, -1, 1.5, 1]
    noisy = truth + random.normal(0, 0.3, truth.shape)
    found = fit_one({"v": noisy[:300]}, {"kind": "smooth_imputed"}).transform({"v": noisy[300:]})
    assert error(found, truth[300:]) < 0.5 * error(noisy, truth)


@pytest.mark.parametrize("metric", ["euclidean", "haversine"])
def test_smooth_neighbors_equals_scikit_learn(metric):
    random = np.random.default_rng(0)
    places, values = random.uniform([-90, -180], [90, 180], (400, 2)), random.normal(size=(400, 2))
    step = {"kind": "smooth_neighbors", "by": ["place"], "metric": metric, "blend": 0.8, "k": 4}
    featurizer = fit_one({"v": values[:250], "place": places[:250]}, step)
    model = KNeighborsRegressor(4, metric=metric).fit(np.radians(places[:250]), values[:250])
    expected = 0.2 * values[250:] + 0.8 * model.predict(np.radians(places[250:]))
    found = featurizer.transform({"v": values[250:], "place": places[250:]})
    np.testing.assert_allclose(found, np.hstack([expected, places[250:]]), atol=1e-12)


def test_smooth_neighbors_lowers_the_error_over_time():
    random = np.random.default_rng(0)
    seconds = random.permutation(900)
    truth = np.sin(seconds / 100)
    table = pd.DataFrame({"at": pd.to_datetime(1.7e9 + seconds, unit="s"), "x": random.normal(truth, 0.3)})
    found = fit_one(table[:600], {"kind": "smooth_neighbors", "by": "at"}).transform(table[600:])
    assert error(found[:, 0], truth[600:]) < 0.4 * error(table["x"], truth)


@pytest.mark.parametrize("grid", [None, 60])
def test_a_large_batch_finds_the_neighbours_that_small_ones_do(grid):
    random = np.random.default_rng(0)
    places = random.normal(size=(3200, 2)) if grid is None else random.integers(0, grid, (3200, 2)) * 1.0
    table = {"x": random.normal(size=3200), "place": places}
    step = {"kind": "smooth_neighbors", "by": ["place"]}
    featurizer = fit_one({name: column[200:] for name, column in table.items()}, step)
    places[:2, 0], places[70] = (np.nan, -1e308), (1e9, 0)

    def transform(rows):
        return featurizer.transform({name: column[rows] for name, column in table.items()})

    assert_same_bits(
        transform(slice(400)), np.vstack([transform(slice(at, at + 50)) for at in range(0, 400, 50)])
    )


def test_tied_neighbours_all_count_in_any_order():
    rows = [{"day": day, "x": x} for day, x in [(1, 0), (1, 2), (3, 4), (3, 10), (9, 99)]]
    step = {"kind": "smooth_neighbors", "by": ["day"], "k": 1, "blend": 1}
    for ordered in (rows, rows[::-1]):
        assert fit_one(ordered, step).transform({"day": [1, 2], "x": [0, 0]})[:, 1].tolist() == [1, 4]


def test_a_missing_or_impossible_place_gives_missing():
    table = {"x": [1, 2, 3], "lat": [0, 10, 20], "lon": [0, 5, 9]}
    step = {"kind": "smooth_neighbors", "by": ["lat", "lon"], "metric": "haversine"}
    found, warnings = transform_with_warnings(fit_one(table, step), table | {"lat": [None, 120, 0]})
    np.testing.assert_array_equal(found[:, 0], [np.nan, np.nan, 2.5])
    assert warnings["non_finite", "x"]["rows"] == [1]
    with pytest.raises(FitError, match="latitude"):
        fit_one(table | {"lat": [0, 120, 0]}, step)
