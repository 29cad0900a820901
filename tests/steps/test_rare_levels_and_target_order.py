import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from featurizers.errors import FitError, InvalidSpec
from tests.support.tables import fit_one, learned

RANDOM = np.random.default_rng(0)
SHOPS = pd.DataFrame({"shop": [f"s{each}" for each in RANDOM.zipf(1.5, 997) % 30]})
BY_TARGET = {"kind": "ordinal", "order": "target_mean"}


@pytest.mark.parametrize("share", [0.001, 0.02, 0.1, 0.9])
def test_min_share_groups_as_scikit_learn_does(share):
    peers = {
        "one_hot": OneHotEncoder(min_frequency=share, sparse_output=False),
        "ordinal": OrdinalEncoder(min_frequency=share),
    }
    for kind, peer in peers.items():
        found = fit_one(SHOPS, {"kind": kind, "min_share": share}).transform(SHOPS)
        np.testing.assert_array_equal(found, peer.fit_transform(SHOPS))


def test_a_level_with_exactly_the_share_stays_and_gaps_count_as_rows():
    table = {"x": ["a"] * 7 + ["b"] * 6 + [None] * 87}
    featurizer = fit_one(table, {"kind": "one_hot", "min_share": 0.07})
    assert featurizer.feature_names == ["x=a", "x=(other)", "x=(missing)"]


@pytest.mark.parametrize(("rare", "expected"), [(25, []), (26, [("large_other_share", 26)])])
def test_over_a_quarter_of_the_rows_in_other_warns(rare, expected):
    table = {"x": ["a"] * (100 - rare) + [f"r{number}" for number in range(rare)]}
    warnings = fit_one(table, {"kind": "one_hot", "min_count": 2}).warnings
    assert [(each["code"], each["count"]) for each in warnings] == expected


def test_a_listed_level_keeps_its_position_however_rare():
    table = {"x": ["low"] * 20 + ["high", "odd", "odder"]}
    featurizer = fit_one(table, {"kind": "ordinal", "order": ["high", "low"], "min_share": 0.1})
    found = featurizer.transform({"x": ["high", "low", "odd", "odder", "new"]})
    np.testing.assert_array_equal(found[:, 0], [0, 1, 2, 2, np.nan])


@pytest.mark.parametrize("share", [None, 0.02])
@pytest.mark.parametrize("target", ["number", "rating", "binary", "event"])
def test_levels_rise_with_the_mean_that_pandas_finds(target, share):
    noise = np.random.default_rng(1).normal(size=len(SHOPS))
    words = np.array(["bad", "fair", "good"])[np.digitize(noise, [-0.5, 0.5])]
    y, worth = {
        "number": (noise, noise),
        "rating": (np.rint(noise * 2), np.rint(noise * 2)),
        "binary": (noise > 0, noise > 0),
        "event": (words, words == "fair"),
    }[target]
    step = BY_TARGET | {"min_share": share, "event": "fair" if target == "event" else None}
    featurizer = fit_one(SHOPS.assign(y=y), step, target="y")
    shop = SHOPS["shop"]
    groups = shop.where(shop.map(shop.value_counts(normalize=True)) >= (share or 0), "rare")
    ranks = featurizer.transform(SHOPS)[:, 0].astype(int)
    means = learned(featurizer, "shop")["target_means"]
    assert means == sorted(means)
    assert len(set(ranks)) == groups.nunique() == len(set(zip(ranks, groups, strict=True)))
    np.testing.assert_allclose(np.take(means, ranks), pd.Series(worth).groupby(groups).transform("mean"))


def test_an_order_by_the_target_says_what_it_lacks():
    table = {"x": ["p", "q", "r"], "y": ["a", "b", "c"]}
    with pytest.raises(InvalidSpec, match="`target`"):
        fit_one(table, BY_TARGET)
    with pytest.raises(FitError, match="Set `event`"):
        fit_one(table, BY_TARGET, target="y")
    with pytest.raises(FitError, match="The classes are 'a', 'b', 'c'"):
        fit_one(table, BY_TARGET | {"event": "d"}, target="y")
    with pytest.raises(InvalidSpec, match="remove `event`"):
        fit_one(table, {"kind": "ordinal", "event": "a"}, target="y")
