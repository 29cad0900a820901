import numpy as np
import pytest
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import PolynomialFeatures

import featurizers
from featurizers.errors import FitError
from tests.support.tables import assert_same_bits, customers, dense, fit_one, transform_with_warnings

NUMBERS = np.random.default_rng(0).normal(size=(20, 4))
COLUMNS = dict(zip("abcd", NUMBERS.T, strict=True))


@pytest.mark.parametrize("buckets", [2, 1000, 4096])
def test_buckets_are_those_of_feature_hasher(buckets):
    users = [f"u{number}" for number in range(200)] + ["é", "東京", "😀" * 40, None]
    table = {"user": users, "shop": [None, 7.0, *range(10**12, 10**12 + 202)]}
    hasher = FeatureHasher(buckets, input_type="string", alternate_sign=False)
    words = [
        [[] if each is None else [str(each).removesuffix(".0")] for each in table[name]] for name in table
    ]
    blocks = [hasher.transform(each).toarray() for each in words]
    step = {"kind": "hash", "columns": list(table), "buckets": buckets}
    featurizer = fit_one({"user": ["other"], "shop": [1]}, step)
    assert featurizer.sparse
    np.testing.assert_array_equal(dense(featurizer.transform(table)), np.hstack(blocks))
    assert_same_bits(featurizer.transform([{"user": "u0", "shop": None}]), np.hstack(blocks)[:1])
    numbers = fit_one(table, step | {"encode": "ordinal"}).transform(table)
    np.testing.assert_array_equal(
        numbers.T, [np.where(each.any(1), each.argmax(1), np.nan) for each in blocks]
    )


def test_too_many_buckets_are_refused_before_they_are_made():
    with pytest.raises(featurizers.FeaturizerError, match="Lower `buckets`"):
        fit_one(dict.fromkeys("abc", ("x", "y")), {"kind": "hash", "buckets": 1 << 20})


@pytest.mark.parametrize("degree", [2, 3, 4])
@pytest.mark.parametrize("powers", [False, True])
def test_products_equal_polynomial_features(degree, powers):
    step = {"kind": "interactions", "degree": degree, "powers": powers}
    expected = PolynomialFeatures(degree, interaction_only=not powers, include_bias=False).fit_transform(
        NUMBERS
    )
    np.testing.assert_allclose(fit_one(COLUMNS, step).transform(COLUMNS), expected, rtol=1e-14)
    block = {"v": NUMBERS}
    np.testing.assert_allclose(fit_one(block, step | {"within_blocks": True}).transform(block), expected)


def test_blocks_are_crossed_with_each_other_only():
    first = [{"kind": "one_hot", "columns": ["plan"]}, {"kind": "spline", "columns": ["height"]}]
    cross = {"kind": "interactions", "columns": ["height", "plan"], "keep": False}
    height, plan = np.split(featurizers.fit(customers(), first).transform(customers()), [7], axis=1)
    featurizer = featurizers.fit(customers(), [*first, cross])
    expected = (height[:, :, None] * plan[:, None, :]).reshape(len(plan), -1)
    np.testing.assert_array_equal(featurizer.transform(customers()), expected)
    assert featurizer.feature_names[0] == "interactions:height:spline_0*plan=basic"


def test_features_of_one_block_are_crossed_if_each_is_named():
    step = {"kind": "interactions", "columns": ["v:0", "v:2"]}
    assert fit_one({"v": NUMBERS}, step).feature_names[-1] == "interactions:v:0*v:2"
    with pytest.raises(FitError, match="within_blocks"):
        fit_one({"v": NUMBERS}, step | {"columns": ["v"]})


def test_a_gap_or_an_overflow_reaches_only_its_own_products():
    featurizer = fit_one(COLUMNS, {"kind": "interactions", "columns": ["a", "b", "c"], "keep": False})
    rows = [{"a": None, "b": 2, "c": 3}, {"a": 1e200, "b": 1e200, "c": 0}]
    found, warnings = transform_with_warnings(featurizer, rows)
    np.testing.assert_array_equal(found, [[np.nan, np.nan, 6], [np.nan, 0, 0]])
    assert warnings["non_finite", "interactions"]["rows"] == [1]


def test_too_many_products_are_refused():
    with pytest.raises(FitError, match="over 100,000 products"):
        fit_one({"v": np.ones((2, 3000))}, {"kind": "interactions", "within_blocks": True, "degree": 4})
