from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OrdinalEncoder

from featurizers.errors import FitError, InvalidSpec
from featurizers.steps.columns.datetime_parts import Part
from tests.support.tables import customers, fit_one, learned, transform_with_warnings


def test_datetime_parts_equal_pandas_on_both_sides_of_1970():
    seconds = np.random.default_rng(0).integers(-4 * 10**9, 6 * 10**9, 3000)
    new_years = pd.date_range("2015-12-26", "2027-01-06").to_numpy().astype("datetime64[s]").astype(np.int64)
    frame = pd.DataFrame({"at": pd.to_datetime(np.concatenate([seconds, new_years]), unit="s")})
    at = frame["at"].dt
    expected = [at.year, at.quarter, at.month, at.isocalendar().week, at.day, at.day_of_year, at.day_of_week]
    expected += [at.day_of_week >= 5, at.hour, at.minute, at.second, np.concatenate([seconds, new_years])]
    featurizer = fit_one(frame, {"kind": "datetime_parts", "parts": list(get_args(Part))})
    np.testing.assert_array_equal(featurizer.transform(frame).T, np.array(expected, dtype=float))


def test_datetime_parts_of_a_missing_instant_are_missing():
    step = {"kind": "datetime_parts", "parts": ["year", "second"]}
    featurizer = fit_one([{"a": "2025-01-01", "b": "2024-01-01"}], step)
    assert featurizer.feature_names == ["a:year", "a:second", "b:year", "b:second"]
    features = featurizer.transform([{"a": None, "b": "1969-12-31T23:59:59.5"}])
    np.testing.assert_array_equal(features, [[np.nan, np.nan, 1969, 59]])


def test_datetime_parts_refuses_a_repeated_part():
    with pytest.raises(InvalidSpec, match="each part once"):
        fit_one([{"a": "2025-01-01"}], {"kind": "datetime_parts", "parts": ["day", "day"]})


def test_ordinal_equals_scikit_learn():
    frame = pd.DataFrame(customers())[["city", "plan", "visits"]].dropna()
    featurizer = fit_one(frame, {"kind": "ordinal", "columns": list(frame)})
    np.testing.assert_array_equal(featurizer.transform(frame), OrdinalEncoder().fit_transform(frame))


def test_ordinal_gives_missing_for_rare_unseen_and_missing_values():
    featurizer = fit_one({"c": ["b", "b", "a", "c", "c"]}, {"kind": "ordinal", "min_count": 2})
    features, warnings = transform_with_warnings(featurizer, {"c": ["c", "a", "z", None]})
    np.testing.assert_array_equal(features[:, 0], [1, np.nan, np.nan, np.nan])
    assert warnings["unseen_category", "c"]["rows"] == [1, 2]


def test_ordinal_takes_an_order_for_each_column():
    order = {"size": [3.0, "2", 1], "member": ["yes", "no"]}
    table = {"size": [1, 2, 3], "member": ["no", "yes", "no"], "city": ["b", "a", "b"]}
    featurizer = fit_one(table, {"kind": "ordinal", "columns": list(table), "order": order})
    assert featurizer.transform(table).tolist() == [[2, 1, 1], [1, 0, 0], [0, 1, 1]]
    assert learned(featurizer, "size")["levels"] == ["3", "2", "1"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"order": ["low"]}, "leaves out: 'high'"),
        ({"order": ["low", "high", "low"]}, "each level once"),
        ({"order": {"rsk": ["low", "high"]}}, "Did you mean 'risk'"),
        ({"min_count": 2}, "Lower `min_count`"),
    ],
)
def test_ordinal_refuses(parameters, message):
    with pytest.raises(FitError, match=message):
        fit_one({"risk": ["low", "high"]}, {"kind": "ordinal", **parameters})
