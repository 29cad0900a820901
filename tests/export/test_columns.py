"""The types of column that the docs promise, and the shape of an ONNX model."""

import json

import onnx
import onnxruntime
import pytest

import featurizers
from tests.export.cases import every_primitive, records
from tests.export.typed_columns import TYPED, assert_read
from tests.support.runtimes import assert_exported

pytestmark = pytest.mark.xdist_group("exports")


@pytest.mark.parametrize("type", TYPED)
def test_each_type_of_column_is_read_as_transform_reads_it(database, type):
    assert_read(database, type)


@pytest.mark.parametrize("count", [0, 1])
def test_a_batch_of_no_rows_or_of_one(runtime, count):
    featurizer, rows = every_primitive()
    assert runtime.transform(featurizer, rows[:count]).shape == (count, len(featurizer.feature_names))
    if count:
        assert_exported(runtime, featurizer, rows[:count])


def test_parts_of_a_formula_that_are_constant(runtime):
    rows = records(x=[1.0, 2.0, None])
    step = {
        "kind": "expression",
        "features": {
            "one": "1 if 1 < 2 else x",
            "gap": "x + log(0)",
            "root": "x * sqrt(2)",
            "both": "x > 1 or 1 > 2",
        },
    }
    assert_exported(runtime, featurizers.fit(rows, [step]), rows)


def test_a_model_loads_without_warnings(capfd):
    featurizer = featurizers.fit(
        {"flat": [1, 1]}, [{"kind": "bin_quantile"}]
    )  # whose table of cuts is not read
    onnxruntime.InferenceSession(featurizer.to_onnx())
    assert capfd.readouterr().err == ""


def test_the_model_declares_its_inputs_output_and_metadata():
    featurizer, _ = every_primitive()
    model = featurizer.to_onnx()
    session = onnxruntime.InferenceSession(model)
    declared = {
        each.name: (each.type, each.shape) for each in [*session.get_inputs(), *session.get_outputs()]
    }
    assert list(declared) == [*(each["name"] for each in featurizer.inputs), "features"]
    assert declared["age"] == declared["member"] == declared["joined"] == ("tensor(double)", ["N"])
    assert declared["city"] == declared["review"] == ("tensor(string)", ["N"])
    assert declared["signal"] == ("tensor(double)", ["N", 8])
    assert declared["features"] == ("tensor(double)", ["N", len(featurizer.feature_names)])
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["feature_names"]) == featurizer.feature_names
    assert metadata["fingerprint"] == featurizer.fingerprint
    assert {each.domain for each in onnx.load_from_string(model).opset_import} == {"", "ai.onnx.ml"}
