"""Bins placed without labels, rounding and thresholds."""

import math
from decimal import ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import KBinsDiscretizer

import featurizers
from featurizers.core.threads import single_threaded
from featurizers.steps import kind_names
from tests.support.tables import columns_of, fit_one, learned, transform_with_warnings, warning_codes

CANCER = load_breast_cancer()
NAN = math.nan
BINNERS = [
    {"kind": kind} | ({"edges": [19.5]} if kind == "bin_edges" else {})
    for kind in kind_names()
    if kind.startswith("bin_")
]
every_binner = pytest.mark.parametrize("step", BINNERS, ids=lambda step: step["kind"])


def fit_column(values, kind, **options):
    return fit_one({"x": values}, {"kind": kind, **options})


def through(featurizer, values):
    return featurizer.transform({"x": values})[:, 0].tolist()


@pytest.mark.parametrize(
    ("kind", "strategy"), [("bin_width", "uniform"), ("bin_quantile", "quantile"), ("bin_kmeans", "kmeans")]
)
@pytest.mark.parametrize("bunch", [CANCER, load_wine()], ids=["cancer", "wine"])
def test_bins_equal_scikit_learns(kind, strategy, bunch):
    peer = KBinsDiscretizer(6, encode="ordinal", strategy=strategy, quantile_method="linear")
    with single_threaded():
        peer.fit(bunch.data)
    featurizer = fit_one(columns_of(bunch), {"kind": kind, "bins": 6}, target="label")
    for found, expected in zip(learned(featurizer)["columns"].values(), peer.bin_edges_, strict=True):
        np.testing.assert_allclose(found["edges"], expected[1:-1], rtol=1e-9)
    moved = bunch.data * 1.0000123  # off the edges, where rounding decides
    np.testing.assert_array_equal(
        featurizer.transform(dict(zip(map(str, bunch.feature_names), moved.T, strict=True))),
        peer.transform(moved),
    )


def test_values_that_break_peers():
    assert through(fit_column([3, 3, 3, 8, 8, 8, 8], "bin_quantile", bins=4), [3, 8]) == [0, 1]
    tiny = [1e-9, 2e-9, 3e-9, 4e-9]
    assert through(fit_column(tiny, "bin_quantile", bins=4), tiny) == [0, 1, 2, 3]
    found, warnings = transform_with_warnings(fit_column([0, 1], "bin_width"), {"x": [0.3, 0.7, 25]})
    assert found[:, 0].tolist() == [3, 7, 9]
    assert warnings["out_of_range", "x"]["rows"] == [2]


@every_binner
@pytest.mark.parametrize("encode", ["ordinal", "one_hot", "midpoint", "mean"])
def test_an_unexpected_gap_is_missing_or_all_zeros(step, encode):
    table = {"x": np.arange(40.0), "y": np.arange(40) // 20}
    featurizer = fit_one(table, step | {"encode": encode}, target="y")
    found, warnings = transform_with_warnings(featurizer, [{"x": None}])
    np.testing.assert_array_equal(found, 0 if encode == "one_hot" else NAN)
    assert list(warnings) == [("unexpected_missing", "x")]


@every_binner
def test_values_near_the_limit_of_float64_keep_their_means(step):
    x = np.repeat([-1.7e308, -1.5e308, 1.5e308, 1.7e308], 10)
    featurizer = fit_one({"x": x, "y": x > 0}, step | {"encode": "mean"}, target="y")
    means = np.array(through(featurizer, x))
    for mean in set(means):
        # One bin for all has the mean 0, which either side gets only within the rounding of its values.
        assert mean / 1e300 == pytest.approx((x[means == mean] / 1e300).mean(), abs=np.spacing(1.7e8))
    error = np.abs(x / 1e300 - means / 1e300).mean()
    assert learned(featurizer, "x")["discretization_error"] / 1e300 == pytest.approx(error, abs=1e-6)


def test_encodings_and_what_is_learned():
    values, sent = [0, 1, 2, 10, None], [-5, 2, 4, 50, None]

    def encoded(**options):
        return fit_column(values, "bin_edges", edges=[2, 3, 5], **options)

    np.testing.assert_equal(through(encoded(), sent), [0, 1, 2, 3, NAN])
    np.testing.assert_equal(through(encoded(closed="right"), sent), [0, 0, 2, 3, NAN])
    np.testing.assert_equal(through(encoded(encode="midpoint"), sent), [1, 2.5, 4, 7.5, NAN])
    np.testing.assert_equal(through(encoded(encode="mean"), sent), [0.5, 2, 4, 10, NAN])
    one_hot = encoded(encode="one_hot")
    assert one_hot.feature_names == ["x=0", "x=1", "x=2", "x=3", "x=(missing)"]
    np.testing.assert_array_equal(one_hot.transform({"x": sent}), np.eye(5))
    found = learned(one_hot, "x")
    assert (found["edges"], found["counts"], found["discretization_error"]) == ([2, 3, 5], [2, 1, 0, 1], 0.25)


@pytest.mark.parametrize("edges", [[], [1, 1], [2, 1], [NAN]])
def test_given_edges_must_rise(edges):
    with pytest.raises(featurizers.FeaturizerError, match="/steps/0/edges"):
        fit_column([1, 2], "bin_edges", edges=edges)


def test_log_bins_have_equal_ratios():
    assert learned(fit_column([1, 1e4], "bin_width", bins=4, scale="log"), "x")["edges"] == [10, 100, 1000]
    with pytest.raises(featurizers.FeaturizerError, match="log1p"):
        fit_column([0, 1], "bin_width", scale="log")


def tied_table(seed, rows=40, columns=12):
    random = np.random.default_rng(seed)
    return {f"x{at}": np.round(random.exponential(0.4 + at / 4, rows)) * (-1) ** at for at in range(columns)}


@pytest.mark.parametrize("kind", ["bin_quantile", "bin_median_split", "bin_max_entropy", "bin_kmeans"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_ties_leave_no_empty_bin_in_any_row_order(kind, closed):
    table, step = tied_table(0), {"kind": kind, "closed": closed}
    found = learned(fit_one(table, step))["columns"]
    backward = learned(fit_one({name: column[::-1] for name, column in table.items()}, step))["columns"]
    for name in table:
        assert len(found[name]["counts"]) > 1
        assert min(found[name]["counts"]) > 0
        assert found[name]["edges"] == backward[name]["edges"]


@pytest.mark.parametrize("kind", ["width", "quantile", "median_split", "max_entropy", "kmeans"])
def test_a_constant_column_has_one_bin_and_a_warning(kind):
    featurizer = fit_column([0.1] * 3, f"bin_{kind}")
    assert (through(featurizer, [0.1, 7]), warning_codes(featurizer)) == ([0, 0], ["no_cuts"])


def test_median_split_takes_the_median_of_each_side():
    x = np.random.default_rng(0).lognormal(size=101)
    middle = np.median(x)
    expected = [np.median(x[x < middle]), middle, np.median(x[x >= middle])]
    assert learned(fit_column(x, "bin_median_split", depth=2), "x")["edges"] == pytest.approx(expected)


@pytest.mark.parametrize("bins", [1, 2, 3, 5])
def test_no_other_cuts_give_a_higher_entropy(bins):
    table = tied_table(bins, columns=20)
    found = learned(fit_one(table, {"kind": "bin_max_entropy", "bins": bins}))["columns"]
    for name, x in table.items():
        places = np.cumsum(np.unique(x, return_counts=True)[1])[:-1]
        every = [[0, *cuts, len(x)] for cuts in combinations(places, min(bins - 1, len(places)))]
        assert stats.entropy(found[name]["counts"]) == pytest.approx(
            stats.entropy(np.diff(every), axis=1).max()
        )


@pytest.mark.parametrize("zeros", [0, 3, 150])
def test_max_entropy_equals_a_plain_search_on_a_longer_column(zeros):
    x = np.concatenate([np.zeros(zeros), np.round(np.random.default_rng(zeros).normal(size=400) * 150)])
    places = np.concatenate([[0], np.cumsum(np.unique(x, return_counts=True)[1])])
    shares = (places - places[:, None]) / len(x)
    terms = np.where(shares > 0, -shares * np.log(np.where(shares > 0, shares, 1)), -np.inf)
    best = terms[0]
    for _ in range(8):
        best = (best[:, None] + terms).max(axis=0)
    counts = learned(fit_column(x, "bin_max_entropy", bins=9), "x")["counts"]
    assert stats.entropy(counts) == pytest.approx(best[-1], rel=1e-12)


def test_round_worked_example():
    values = [0.7, 0.9, 1.05, 0.25]
    assert through(fit_column(values, "round", multiplier=3), values) == [2, 2, 3, 0]


@pytest.mark.parametrize(
    ("mode", "rounding"), [("floor", ROUND_FLOOR), ("nearest", ROUND_HALF_EVEN), ("truncate", ROUND_DOWN)]
)
@pytest.mark.parametrize("multiplier", ["1", "100", "0.1", "0.7", "3"])
def test_round_equals_decimal_arithmetic(mode, rounding, multiplier):
    exact = [Decimal(each) / scale for each in range(-1200, 1200) for scale in (1, 1000)]
    values = np.array(exact, dtype=float)
    found = through(fit_column(values, "round", mode=mode, multiplier=float(multiplier)), values)
    assert found == [int((each * Decimal(multiplier)).to_integral_value(rounding)) for each in exact]


@pytest.mark.parametrize("base", [2, 3, 10])
def test_round_puts_each_power_in_its_own_magnitude(base):
    exponents = list(range(-300, 301))
    powers = np.array([Decimal(base) ** each for each in exponents], dtype=float)
    featurizer = fit_column([0, 1], "round", log_base=base)
    assert through(featurizer, powers) == exponents
    assert through(featurizer, powers * 0.999999) == [each - 1 for each in exponents]
    found, warnings = transform_with_warnings(featurizer, {"x": [0, -1, 1, None]})
    np.testing.assert_equal(found[:, 0], [NAN, NAN, 0, NAN])
    assert (warnings["non_finite", "x"]["rows"], warning_codes(featurizer)) == ([0, 1], ["non_finite"])


@pytest.mark.parametrize(("at", "threshold"), [("median", 6), ("mean", 8), ("midrange", 9.5), (3, 3)])
def test_threshold(at, threshold):
    featurizer = fit_column([5, 10, 2, None, 17, 6], "threshold", at=at)
    assert (learned(featurizer, "x"), featurizer.warnings) == ({"threshold": threshold}, [])
    np.testing.assert_equal(through(featurizer, [threshold - 1e-9, threshold, None]), [0, 1, NAN])


def test_a_threshold_that_parts_nothing_warns():
    assert warning_codes(fit_column([0, 0, 0, 4], "threshold")) == ["no_cuts"]
