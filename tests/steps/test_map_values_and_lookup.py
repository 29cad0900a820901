import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

import featurizers
from featurizers.errors import FitError, InvalidSpec
from tests.support.tables import assert_same_bits, customers, fit_one, learned, transform_with_warnings

CITIES = pd.DataFrame(
    {
        "city": ["Oslo", "Rome", "Kyoto"],
        "tax": [0.25, np.nan, 0.1],
        "region": ["Europe", "Europe", None],
        "capital": [True, True, False],
    }
)


def features(featurizer, rows):
    """As a list, once it is known that a row gives the same alone and that the written spec fits alike."""
    found = featurizer.transform(rows)
    for at, row in enumerate(rows[:12]):
        assert_same_bits(featurizer.transform([row]), found[at : at + 1])
    assert (
        featurizers.fit(rows, **json.loads(json.dumps(featurizer.spec))).fingerprint == featurizer.fingerprint
    )
    return np.nan_to_num(found, nan=-7).tolist()


def rows_of(values):
    return [{"x": each} for each in values]


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [2, 2, -7, -7, -7]), ({"default": 0}, [2, 2, -7, 0, -7]), ({"missing": 1}, [2, 2, -7, -7, 1])],
)
def test_unlisted_and_missing_values(options, expected):
    rows = rows_of(["Gd", " Ex", "Po", "odd", None])
    featurizer = fit_one(rows, {"kind": "map_values", "mapping": {"Gd": 2, "Ex": 2, "Po": None}, **options})
    assert features(featurizer, rows) == [[each] for each in expected]
    warns = "default" not in options
    assert [each["count"] for each in featurizer.warnings if each["code"] == "unlisted_values"] == [1] * warns
    assert (("unseen_category", "x") in transform_with_warnings(featurizer, rows)[1]) == warns
    assert learned(featurizer, "x") == {"unlisted_rows": 1}


@pytest.mark.parametrize("options", [{"default": "far"}, {"keep_unlisted": True}, {"missing": "none"}])
def test_strings_go_on_to_later_steps_as_in_pandas(options):
    mapping, city = {"Oslo": "Europe", "Rome": "Europe"}, pd.DataFrame(customers())["city"]
    steps = [{"kind": "map_values", "columns": ["city"], "mapping": mapping, **options}]
    featurizer = featurizers.fit(customers(), [*steps, {"kind": "ordinal", "columns": ["city"]}])
    unlisted = city if "keep_unlisted" in options else options.get("default")
    expected = (
        city.map(mapping).where(city.isin(mapping), unlisted).where(city.notna(), options.get("missing"))
    )
    codes = pd.Categorical(expected).codes
    assert features(featurizer, customers()) == np.where(codes < 0, -7, codes)[:, None].tolist()


@pytest.mark.parametrize(
    ("values", "mapping", "options", "expected"),
    [
        ([1.5, 20, 3, -0.0], {"1.50": 7, 20: 8, 0: 9}, {}, [7, 8, -7, 9]),
        ([-999, 2.5, None], {-999: None}, {"keep_unlisted": True, "missing": 4}, [-7, 2.5, 4]),
        ([True, False], {"yes": 5, False: 6}, {}, [5, 6]),
        (["007", "7", "x"], {"007": True, 7.0: False}, {}, [1, 0, -7]),
        (["2025-12-25", "2025-12-26"], {date(2025, 12, 25): 1}, {"default": 0}, [1, 0]),
    ],
)
def test_keys_are_read_as_the_columns_cells_are(values, mapping, options, expected):
    step = {"kind": "map_values", "columns": ["x"], "mapping": mapping, **options}
    assert features(fit_one(rows_of(values), step), rows_of(values)) == [[each] for each in expected]


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({"mapping": {"1": 1, "2": "b"}}, InvalidSpec, "mix strings"),
        ({"mapping": {"1": [1]}}, InvalidSpec, "a string, a number"),
        ({"mapping": {"1": 10**400}}, InvalidSpec, "float64"),
        ({"mapping": {"1": 1, 1: 2}}, InvalidSpec, "each key once"),
        ({"mapping": {"1": 1}, "default": 0, "keep_unlisted": True}, InvalidSpec, "Give one"),
        ({"mapping": {"1": 1, "1.0": 2}}, FitError, "are one value"),
        ({"mapping": {"one": 1}}, FitError, "'one' is not a number"),
        ({"mapping": {"": 1}}, FitError, "reads as a missing value"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(options, error, said):
    with pytest.raises(error, match=said):
        fit_one({"x": [1, 2]}, {"kind": "map_values", "columns": ["x"], **options})


def test_keys_that_match_nothing_warn_despite_a_default():
    featurizer = fit_one({"x": ["a", "b"]}, {"kind": "map_values", "mapping": {"A": 1}, "default": 0})
    assert "Check the keys" in featurizer.warnings[0]["detail"]


@pytest.mark.parametrize("defaults", [{}, {"tax": 0.5, "region": "far", "capital": False}, {"tax": 0}])
@pytest.mark.parametrize("table", [CITIES.to_dict("records"), CITIES.set_index("city").to_dict("index")])
def test_lookup_equals_a_left_join_in_pandas(table, defaults):
    step = {"kind": "lookup", "key": "city", "table": table, "defaults": defaults}
    featurizer = featurizers.fit(customers(), [step, {"kind": "ordinal", "columns": ["region"]}])
    expected = pd.DataFrame(customers())[["city"]].merge(CITIES, how="left")
    unmatched = ~expected["city"].isin(CITIES["city"])
    for name, value in defaults.items():
        expected.loc[unmatched, name] = value
    expected["region"] = expected["region"].map({"Europe": 0, "far": 1})
    assert featurizer.feature_names == ["tax", "region", "capital"]
    assert [each["name"] for each in featurizer.inputs] == ["city"]
    assert (
        features(featurizer, customers()) == expected.iloc[:, 1:].astype(float).fillna(-7).to_numpy().tolist()
    )
    warning = transform_with_warnings(featurizer, customers())[1].get(
        ("unseen_category", "city"), {"count": 0}
    )
    assert warning["count"] == (len(defaults) < 3) * (unmatched & expected["city"].notna()).sum()


def test_a_numeric_key_stays_for_later_steps():
    rows = rows_of([10, 9, 11])
    step = {"kind": "lookup", "key": "x", "table": {9: {"rate": 1}, "10.0": {"rate": 2}}}
    featurizer = featurizers.fit(rows, [step, {"kind": "passthrough", "columns": ["x"]}])
    assert features(featurizer, rows) == [[10, 2], [9, 1], [11, -7]]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"table": [{"x": "a", "v": 1}, {"x": "a", "v": 2}]}, "are one value"),
        ({"table": [{"v": 1}]}, "needs its key"),
        ({"table": [{"x": "a"}]}, "columns beside its key"),
        ({"table": {"a": {"v": 1}, "b": {"v": "2"}}}, "'v' mix strings"),
        ({"table": {"a": {"rate": 1}}, "defaults": {"rates": 0}}, "Did you mean 'rate'"),
        ({"table": {"a": {"v": 1}}, "key": "y"}, "is the target"),
        ({"table": {"a": {"y": 1}}}, "made twice"),
    ],
)
def test_a_table_that_cannot_work_is_refused(options, said):
    with pytest.raises(featurizers.FeaturizerError, match=said):
        fit_one({"x": ["a", "b"], "y": [0, 1]}, {"kind": "lookup", "key": "x", **options}, target="y")
