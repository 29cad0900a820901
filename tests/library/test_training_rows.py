"""Which rows a fit and the training set use: `filter_rows`, and knowing the training table again."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.preprocessing import StandardScaler

import featurizers
from featurizers.errors import FeaturizerError, InvalidData


@pytest.fixture
def trips():
    generator = np.random.default_rng(0)
    km = generator.exponential(3, 300).round(2)
    fare = (3 + 2 * km + generator.normal(0, 4, 300)).round(2)
    km[::25] = np.nan
    return pd.DataFrame({"km": km, "zone": generator.choice(["a", "b", "c"], 300), "fare": fare})


def filtered(trips, where, **options):
    steps = [{"kind": "filter_rows", "where": where}, {"kind": "standardize", "columns": ["km"]}]
    return featurizers.fit(trips, steps=steps, target="fare", **options)


def test_later_steps_and_the_training_set_see_only_the_kept_rows(trips):
    featurizer = filtered(trips, 'fare > 2.5 and km < 10 and zone != "c"')
    kept = trips.query('fare > 2.5 and km < 10 and zone != "c"')
    scaler = StandardScaler().fit(kept[["km"]])
    features, fares = featurizer.training_set(trips)
    np.testing.assert_allclose(features, scaler.transform(kept[["km"]]), atol=1e-12)
    np.testing.assert_array_equal(fares, kept["fare"])
    # A transform gives every row, and needs neither the target nor the zone.
    np.testing.assert_allclose(
        featurizer.transform(trips[["km"]]), scaler.transform(trips[["km"]]), atol=1e-12
    )


def test_a_gap_leaves_its_row_out_unless_the_formula_keeps_it(trips):
    assert len(filtered(trips, "km >= 0").training_set(trips)[0]) == 288
    assert len(filtered(trips, "km >= 0 or is_missing(km)").training_set(trips)[0]) == 300


def test_an_ignored_column_can_filter(trips):
    featurizer = filtered(trips, 'zone == "a"', ignore=["zone"])
    assert len(featurizer.training_set(trips)[0]) == (trips["zone"] == "a").sum()


@pytest.mark.parametrize(("where", "words"), [("fare > 1000", "row"), ("fare + 1", "true or false")])
def test_a_filter_that_keeps_nothing_or_is_no_test_is_refused(trips, where, words):
    with pytest.raises(FeaturizerError, match=words):
        filtered(trips, where)


@pytest.fixture
def split(trips):
    trips["dear"] = trips.pop("fare") > 8
    steps = [{"kind": "bin_mdlp", "columns": ["km"]}, {"kind": "one_hot", "columns": ["zone"]}]
    return featurizers.fit(trips, steps=steps, target="dear", supervised_share=0.5)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: table.assign(km=table["km"].mask(table.index == 7, 0.123)),
        lambda table: table.assign(zone=table["zone"].mask(table.index == 7, "d")),
        lambda table: table.assign(dear=~table["dear"]),
    ],
    ids=["shuffled", "a number", "a category", "the target"],
)
def test_another_table_of_the_same_shape_is_refused(split, trips, change, tmp_path):
    split.save(tmp_path / "version.safetensors")
    with pytest.raises(InvalidData, match="not the training table"):
        featurizers.load(tmp_path / "version.safetensors").training_set(change(trips))


def test_the_training_table_is_known_in_any_form(split, trips, tmp_path):
    trips.to_csv(tmp_path / "trips.csv", index=False)
    expected = split.training_set(trips)[0]
    for form in (tmp_path / "trips.csv", pa.table(trips), trips[["dear", "zone", "km"]].assign(extra=1)):
        np.testing.assert_array_equal(split.training_set(form)[0], expected)
