import numpy as np
import pandas as pd
import pytest

import featurizers
from featurizers.training import query
from tests.support.tables import assert_same_bits, fit_one, learned

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "area": RANDOM.choice([*"abcde"], 400),
        "floor": RANDOM.integers(0, 12, 400),
        "lift": RANDOM.random(400) < 0.5,
        "size": RANDOM.integers(0, 30, 400) / 2,
        "age": RANDOM.normal(size=400),
        "roof": RANDOM.choice(["flat", "tile", "slate"], 400),
    }
).mask(RANDOM.random((400, 6)) < 0.2)
FRAME.loc[FRAME["area"] == "e", ["size", "roof"]] = None


def mode(values):
    return values.mode().min()


@pytest.mark.parametrize("by", ["area", "floor", "lift"])
@pytest.mark.parametrize("strategy", ["median", "mean", "mode"])
def test_fills_equal_pandas_and_fall_back_on_the_whole_column(strategy, by, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 64)
    names, how = ["size", "age"], mode if strategy == "mode" else strategy
    featurizer = fit_one(FRAME, {"kind": "impute", "columns": names, "by": by, "strategy": strategy})
    expected = FRAME[names].fillna(FRAME.groupby(by)[names].transform(how)).fillna(FRAME[names].agg(how))
    found = featurizer.transform(FRAME)
    assert featurizer.feature_names == names
    np.testing.assert_allclose(found, expected, atol=1e-14)
    for at in range(20):
        assert_same_bits(featurizer.transform(FRAME.iloc[at : at + 1].to_dict("records")), found[at : at + 1])


def test_strings_get_their_groups_mode():
    steps = [{"kind": "impute", "columns": ["roof"], "by": "area"}, {"kind": "ordinal", "columns": ["roof"]}]
    featurizer = featurizers.fit(FRAME, steps)
    modes = FRAME.dropna(subset="roof").groupby("area")["roof"].agg(mode).to_dict()
    assert learned(featurizer, "roof", 0) == {"value": mode(FRAME["roof"]), "by_group": modes}
    rows = [{"area": area, "roof": None} for area in [*modes, "e", "new", None]]
    expected = [
        ["flat", "slate", "tile"].index(each) for each in [*modes.values(), *[mode(FRAME["roof"])] * 3]
    ]
    assert featurizer.transform(rows)[:, 0].tolist() == expected
    assert [featurizer.transform([row])[0, 0] for row in rows] == expected


def test_a_sample_keeps_each_value_with_its_group():
    groups = np.arange(3000) % 7
    table = {"group": groups, "x": np.where(np.arange(3000) % 5, groups * 10.0, np.nan)}
    featurizer = fit_one(table, {"kind": "impute", "by": "group"}, sample_rows=200)
    assert learned(featurizer)["sampled"]
    np.testing.assert_array_equal(featurizer.transform(table)[:, 0], groups * 10)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"by": "aera"}, "Did you mean 'area'"),
        ({"by": "floor"}, "is the target"),
        ({"by": "area", "strategy": "constant", "value": 0}, "Remove `by`"),
    ],
)
def test_a_group_that_cannot_work_is_refused(options, said):
    with pytest.raises(featurizers.FeaturizerError, match=said):
        fit_one(FRAME, {"kind": "impute", "columns": ["age"], **options}, target="floor")
