"""The pipeline chosen for a fit without steps."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import StandardScaler

from featurizers import FeaturizerError, fit
from tests.support.tables import EXAMPLES, columns_of, customers, dense


def test_numbers_are_standardized_as_in_scikit_learn():
    cancer = load_breast_cancer()
    found = fit(columns_of(cancer), target="label").transform(columns_of(cancer))
    np.testing.assert_allclose(found, StandardScaler().fit_transform(cancer.data), atol=1e-12)


def test_every_type_becomes_features_without_gaps_and_the_spec_is_written_out():
    featurizer = fit(EXAMPLES / "customers.csv", target="outcome")
    kinds = [step["kind"] for step in featurizer.spec["steps"]]
    assert kinds == ["datetime_parts", "describe", "impute", "standardize", "one_hot", "tfidf"]
    assert featurizer.unused_columns == []
    assert np.isfinite(dense(featurizer.transform([*customers(), dict.fromkeys(customers()[0])]))).all()
    assert fit(customers(), **featurizer.spec).fingerprint == featurizer.fingerprint


def test_identifiers_and_empty_columns_are_left_out_and_reported():
    random = np.random.default_rng(0)
    table = {
        "number": np.arange(1, 101),
        "customerId": random.permutation(1000)[:100],
        "email": [f"user{index}@example.com" for index in range(100)],
        "nothing": [None] * 100,
        "price": random.permutation(10_000)[:100],
        "paid": random.permutation(10_000)[:100],
        "store_id": random.integers(0, 4, 100),
    }
    featurizer = fit(table)
    assert featurizer.feature_names == ["price", "paid", "store_id"]
    assert {each["column"]: each["code"] for each in featurizer.warnings} == {
        **dict.fromkeys(["number", "customerId", "email"], "identifier_column"),
        "nothing": "empty_column",
    }


def test_a_table_with_nothing_usable_is_refused():
    with pytest.raises(FeaturizerError, match="Give `steps`"):
        fit({"id": [1, 2, 3], "y": [0, 1, 0]}, target="y")


def test_a_lone_column_that_counts_up_is_a_feature():
    assert fit({"x": np.arange(50)}).feature_names == ["x"]
