from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import featurizers
from featurizers.errors import FitError, InvalidSpec
from tests.support.tables import fit_one, learned

# The information value that optbinning 1.0.0 reaches on `case(seed)`: the better of OptimalBinning's ascending
# and descending trends, with max_n_bins and min_bin_size as given, and min_prebin_size no larger than that.
OPTBINNING = {
    0: 1.091124,
    1: 0.046372,
    2: 0.350862,
    3: 0.088623,
    4: 0.231346,
    5: 3.129581,
    6: 0.268246,
    7: 0.731265,
    8: 0.219232,
    9: 0.332972,
    10: 0.006499,
    11: 0.896698,
    12: 3.829525,
    13: 0.359969,
    14: 0.815073,
    15: 0.133775,
    16: 0.354621,
    17: 0.021371,
    18: 1.225744,
    19: 5.053666,
    20: 0.545589,
}


def case(seed):
    random, rows = np.random.default_rng(seed), [300, 1000, 5000, 20000][seed % 4]
    x = [
        random.normal(size=rows),
        random.lognormal(size=rows).round(1),
        random.poisson(3, rows) * 1.0,
        np.where(random.random(rows) < 0.6, 0, random.exponential(size=rows)),
        random.uniform(-2, 2, rows),
    ][seed % 5]
    z = (x - x.mean()) / x.std()
    logit = [z, -0.3 * z - 2, z * z - 1, 0 * z - 1, np.sin(3 * z) + z / 2 - 3, 4 * z, -2.0 * (z > 1)][
        seed % 7
    ]
    y = (random.random(rows) < 1 / (1 + np.exp(-logit))).astype(int)
    if seed % 3 == 0:
        x[random.random(rows) < 0.1 + 0.1 * y] = np.nan
    limits = {"max_bins": [8, 3, 5, 20, 6, 2][seed % 6], "min_share": [0.05, 0.1, 0.02][seed // 2 % 3]}
    return {"x": x, "y": y}, {"kind": "bin_monotonic", **limits}


def counted(bins, y):
    """Rows by bin and class, with gaps in the bin -1."""
    return pd.crosstab(np.nan_to_num(bins, nan=-1), np.asarray(y))


def weights_and_value(counts):
    shares = counts.add(0.5 * (counts == 0).any(axis=1), axis=0) / counts.sum()
    weights = np.log(shares[0] / shares[1])
    return weights, ((shares[0] - shares[1]) * weights).sum()


def keeps_limits(counts, step):
    inside = counts.drop(index=-1, errors="ignore")
    steps = np.diff(inside[1] / inside.sum(axis=1))
    large = inside.sum(axis=1).min() / counts.to_numpy().sum() >= step["min_share"]
    monotonic = (steps > 0).all() or (steps < 0).all()
    return monotonic and large and inside.to_numpy().all() and len(inside) <= step["max_bins"]


@pytest.mark.parametrize("seed", OPTBINNING)
def test_bins_keep_their_limits_and_say_as_much_as_optbinning(seed):
    table, step = case(seed)
    featurizer = fit_one(table, step, target="y")
    counts = counted(featurizer.transform(table)[:, 0], table["y"])
    assert keeps_limits(counts, step)
    value = weights_and_value(counts)[1]
    assert learned(featurizer, "x")["information_value"] == pytest.approx(value)
    assert value >= 0.99 * OPTBINNING[seed]


@pytest.mark.parametrize("seed", range(4))
def test_no_other_cuts_say_more(seed):
    random = np.random.default_rng(seed)
    x = random.integers(0, 7, 120)
    y = (random.random(120) < random.random(7)[x]).astype(int)
    step = {"kind": "bin_monotonic", "max_bins": 4, "min_share": 0.15}
    every = (cuts for size in range(4) for cuts in combinations(range(1, 7), size))
    tables = (counted(np.digitize(x, cuts), y) for cuts in every)
    best = max(weights_and_value(each)[1] for each in tables if keeps_limits(each, step))
    assert learned(fit_one({"x": x, "y": y}, step, target="y"), "x")["information_value"] == pytest.approx(
        best
    )


def test_the_limits_hold_on_every_row_though_the_cuts_come_from_a_sample():
    table, step = case(15)
    featurizer = fit_one(table, step, target="y", sample_rows=500)
    assert learned(featurizer)["sampled"]
    assert keeps_limits(counted(featurizer.transform(table)[:, 0], table["y"]), step)


@pytest.mark.parametrize(("direction", "sign"), [("rising", 1), ("falling", -1)])
def test_a_direction_is_kept(direction, sign):
    table, step = case(30)
    rates = learned(fit_one(table, step | {"direction": direction}, target="y"), "x")["event_rates"]
    assert len(rates) > 1
    assert (np.sign(np.diff(rates)) == sign).all()


@pytest.mark.parametrize("kind", ["bin_monotonic", "bin_mdlp", "bin_caim"])
def test_weights_of_evidence_equal_pandas_and_gaps_have_their_own(kind):
    table = case(0)[0]
    bins = fit_one(table, {"kind": kind}, target="y").transform(table)[:, 0]
    weights, value = weights_and_value(counted(bins, table["y"]))
    featurizer = fit_one(table, {"kind": kind, "encode": "woe"}, target="y")
    np.testing.assert_allclose(featurizer.transform(table)[:, 0], weights[np.nan_to_num(bins, nan=-1)])
    assert learned(featurizer, "x")["information_value"] == pytest.approx(value)


def test_a_pure_bin_stays_finite_and_an_unknown_gap_says_nothing():
    table = {"x": range(20), "y": ["no"] * 10 + ["yes"] * 10}
    for event, sign in [(None, 1), (True, 1), ("no", -1)]:
        featurizer = fit_one(table, {"kind": "bin_mdlp", "encode": "woe", "event": event}, target="y")
        found = featurizer.transform({"x": [0, 19, None]})[:, 0]
        np.testing.assert_allclose(found, sign * np.log([21, 1 / 21, 1]))


def test_values_of_one_class_get_no_cut():
    table = {"x": [1, 2, 3, None, None], "y": [0, 0, 0, 1, 1]}
    assert learned(fit_one(table, {"kind": "bin_monotonic"}, target="y"), "x")["edges"] == []


def test_a_target_without_one_event_is_refused():
    table, step = {"x": [1, 2, 3], "y": ["a", "b", "c"]}, {"kind": "bin_monotonic"}
    with pytest.raises(FitError, match="Set `event`"):
        fit_one(table, step, target="y")
    with pytest.raises(FitError, match="none have the class 'c'"):
        featurizers.fit(table, [{"kind": "filter_rows", "where": "x < 3"}, step | {"event": "c"}], "y")
    with pytest.raises(InvalidSpec):
        fit_one(table, {"kind": "bin_quantile", "encode": "woe"}, target="y")
