"""The input row's JSON Schema, before a real validator."""

import warnings

import jsonschema_rs
import pytest

import featurizers
from tests.support.kinds import example_pipelines
from tests.support.tables import customers


def validator_of(featurizer):
    jsonschema_rs.meta.validate(featurizer.input_schema)
    return jsonschema_rs.validator_for(featurizer.input_schema, validate_formats=True)


@pytest.mark.parametrize("steps", example_pipelines().values(), ids=example_pipelines())
def test_the_example_is_valid_and_transforms(steps):
    featurizer = featurizers.fit(customers(), steps, target="outcome")
    (example,) = featurizer.input_schema["examples"]
    validator_of(featurizer).validate(example)
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        assert featurizer.transform([example]).shape == (1, len(featurizer.feature_names))
    codes = {each.message.notice["code"] for each in raised}
    assert not codes & {"unseen_category", "no_known_terms", "unexpected_missing", "out_of_range"}


@pytest.fixture(scope="module")
def every_type():
    steps = [
        {"kind": "passthrough", "columns": ["age", "member", "signal"]},
        {"kind": "one_hot", "columns": ["city"]},
        {"kind": "datetime_parts", "columns": ["joined"]},
        {"kind": "tfidf", "columns": ["review"]},
        {"kind": "describe", "columns": ["purchases"]},
    ]
    return featurizers.fit(customers(), steps)


def test_training_rows_nulls_and_new_values_are_valid(every_type):
    validator = validator_of(every_type)
    rows = [{**row, "joined": row["joined"] and row["joined"] + "Z"} for row in customers()]
    rows += [dict.fromkeys(rows[0]), {**rows[0], "city": "Atlantis", "age": 1e9}]
    assert all(map(validator.is_valid, rows))
    assert every_type.transform(rows).shape[0] == len(rows)


@pytest.mark.parametrize(
    "change",
    [
        {"age": "old"},
        {"member": 7},
        {"city": ["a"]},
        {"joined": "soon"},
        {"signal": [1]},
        {"purchases": ["a"]},
        {},
    ],
    ids=str,
)
def test_the_schema_and_the_transform_refuse_the_same_rows(every_type, change):
    row = {**every_type.input_schema["examples"][0], **change}
    if not change:
        del row["review"]
    assert not validator_of(every_type).is_valid(row)
    with pytest.raises(featurizers.FeaturizerError):
        every_type.transform([row])


def test_units_and_markers_are_described():
    featurizer = featurizers.fit({"rate": ["12%", "30%", "-999"]}, [{"kind": "passthrough"}], missing=[-999])
    description = featurizer.input_schema["properties"]["rate"]["description"]
    assert description == "From 0.12 to 0.3 in training. A share: 12% is 0.12. Read as missing: -999."
