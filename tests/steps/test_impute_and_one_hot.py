import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from featurizers import FeaturizerError, fit
from tests.support.tables import fit_one, learned, transform_with_warnings, warning_codes

ONE_HOT = {"kind": "one_hot", "columns": ["c"]}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"strategy": "median"}),
        ({"strategy": "mean"}, {"strategy": "mean"}),
        ({"strategy": "mode"}, {"strategy": "most_frequent"}),
        ({"strategy": "constant", "value": -1}, {"strategy": "constant", "fill_value": -1}),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_impute_equals_scikit_learn(ours, theirs, container):
    random = np.random.default_rng(0)
    values = np.where(random.random((41, 5)) < 0.2, np.nan, random.integers(0, 9, (41, 5)))
    featurizer = fit_one(container(values), {"kind": "impute", "columns": ["x*"], "indicator": True, **ours})
    found, _ = transform_with_warnings(featurizer, container(values))
    np.testing.assert_allclose(found, SimpleImputer(**theirs, add_indicator=True).fit_transform(values))


def test_strings_and_booleans_get_their_mode_and_ties_go_to_the_smallest():
    table = {"c": ["b", "a", None, "b", "a"], "flag": [True, False, None, None, None]}
    steps = [{"kind": "impute", "columns": ["c", "flag"], "indicator": True}, ONE_HOT]
    featurizer = fit(table, steps=steps)
    assert featurizer.feature_names == ["c=a", "c=b", "flag", "c_missing", "flag_missing"]
    assert featurizer.transform([{"c": None, "flag": None}]).tolist() == [[1, 0, 0, 1, 1]]


def test_a_fill_of_the_wrong_type_is_refused():
    with pytest.raises(FeaturizerError, match="must be a number"):
        fit_one({"x": [1, None]}, {"kind": "impute", "strategy": "constant", "value": "none"})
    with pytest.raises(FeaturizerError, match="no mean"):
        fit_one({"c": ["a", None]}, {"kind": "impute", "columns": ["c"], "strategy": "mean"})


@pytest.mark.parametrize("min_count", [1, 20])
def test_one_hot_equals_scikit_learn(min_count):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {name: random.choice(list("abcde"), 200, p=[0.4, 0.3, 0.2, 0.05, 0.05]) for name in "cd"}
    )
    batch = pd.concat([frame, pd.DataFrame({"c": ["new"], "d": ["a"]})])
    peer = OneHotEncoder(min_frequency=min_count, handle_unknown="infrequent_if_exist").fit(frame)
    found = fit_one(frame, {"kind": "one_hot", "min_count": min_count}).transform(batch)
    np.testing.assert_array_equal(found, peer.transform(batch).toarray())


def test_an_unseen_category_gives_zeros_and_a_warning():
    features, warnings = transform_with_warnings(
        fit_one({"c": ["red", "blue"]}, ONE_HOT), {"c": ["red", "teal", None]}
    )
    assert features.tolist() == [[0, 1], [0, 0], [0, 0]]
    assert {code: each["rows"] for (code, _), each in warnings.items()} == {
        "unseen_category": [1],
        "unexpected_missing": [2],
    }


def test_numbers_are_levels_in_numeric_order_however_they_are_spelled():
    featurizer = fit_one({"c": [10, 2, 1, 2.5, None]}, ONE_HOT)
    assert featurizer.feature_names == ["c=1", "c=2", "c=2.5", "c=10", "c=(missing)"]
    rows = [{"c": 1.0}, {"c": "2"}, {"c": None}, {"c": 10}]
    assert featurizer.transform(rows * 20).argmax(axis=1).tolist() == [0, 1, 4, 3] * 20
    assert fit_one({"c": [1, 2]}, ONE_HOT).transform(rows[:3]).tolist() == [[1, 0], [0, 1], [0, 0]]


def test_rare_levels_join_other_without_a_warning_and_unseen_ones_with_one():
    featurizer = fit_one({"c": list("aaabbcd")}, ONE_HOT | {"max_categories": 2})
    assert featurizer.feature_names == ["c=a", "c=b", "c=(other)"]
    assert learned(featurizer, "c")["counts"] == [3, 2]
    features, warnings = transform_with_warnings(featurizer, {"c": ["d", "z"]})
    assert features.tolist() == [[0, 0, 1]] * 2
    assert warnings["unseen_category", "c"]["rows"] == [1]


def test_a_level_spelled_like_a_special_one_keeps_a_feature_of_its_own():
    featurizer = fit_one({"c": ["(missing)", None]}, ONE_HOT)
    assert featurizer.transform({"c": ["(missing)", None]}).tolist() == [[1, 0], [0, 1]]


def test_spellings_that_differ_by_case_are_named_or_folded():
    table = {"c": ["Oslo", "OSLO", "Oslo", "Rome"]}
    apart = fit_one(table, ONE_HOT)
    assert apart.feature_names == ["c=OSLO", "c=Oslo", "c=Rome"]
    assert "case_variants" in warning_codes(apart)
    detail = transform_with_warnings(apart, {"c": ["ROME"]})[1]["unseen_category", "c"]["detail"]
    assert all(word in detail for word in ("'ROME'", "'Rome'", "fold_case"))
    folded = fit_one(table, ONE_HOT | {"fold_case": True})
    features, warnings = transform_with_warnings(folded, {"c": ["oslo", "ROME", "Lima"]})
    assert (folded.feature_names, features.tolist()) == (["c=Oslo", "c=Rome"], [[1, 0], [0, 1], [0, 0]])
    assert warnings["unseen_category", "c"]["rows"] == [2]
