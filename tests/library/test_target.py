"""The task, target bins, the supervised share and the training set."""

from collections import Counter

import numpy as np
import pytest

from featurizers import FeaturizerError, evaluate, fit
from tests.support.tables import assert_same_bits, learned, warning_codes

MDLP = [{"kind": "bin_mdlp", "columns": ["x"]}]


def table(rows=400):
    random = np.random.default_rng(0)
    y = random.choice(3, rows, p=[0.6, 0.3, 0.1])
    return {"row": np.arange(rows), "x": y + random.normal(0, 0.3, rows), "y": y}


@pytest.mark.parametrize(("values", "task"), [(20, "classification"), (21, "regression")])
def test_a_numeric_target_with_over_twenty_values_is_regression(values, task):
    rows = {"x": np.arange(100.0), "y": np.arange(100) % values}
    assert fit(rows, steps=[{"kind": "min_max"}], target="y").spec["task"] == task


def test_steps_that_need_classes_ask_for_a_target_and_for_target_bins():
    rows = {"x": np.arange(100.0), "y": np.arange(100.0)}
    with pytest.raises(FeaturizerError, match="`target`"):
        fit(rows, steps=MDLP)
    with pytest.raises(FeaturizerError, match="`target_bins`"):
        fit(rows, steps=MDLP, target="y")
    featurizer = fit(rows, steps=MDLP, target="y", target_bins=4)
    assert learned(featurizer, "x")["edges"] == [24.5, 49.5, 74.5]
    assert featurizer.training_set(rows)[1].tolist() == rows["y"].tolist()


def test_unlabelled_rows_are_left_out_of_supervised_steps_and_the_training_set_only():
    rows = table()
    rows["y"] = np.where(rows["row"] % 10 == 0, np.nan, rows["y"])
    featurizer = fit(rows, steps=[{"kind": "standardize"}, *MDLP], target="y")
    assert [step["rows"] for step in featurizer.parameters["steps"]] == [400, 360]
    assert warning_codes(featurizer) == ["unlabelled_rows"]
    features, labels = featurizer.training_set(rows)
    labelled = ~np.isnan(rows["y"])
    assert_same_bits(features, featurizer.transform(rows)[labelled])
    assert labels.tolist() == rows["y"][labelled].tolist() and labels.dtype == np.int64


def test_supervised_steps_and_the_training_set_split_each_class_between_them():
    rows = table()
    steps = [{"kind": "passthrough", "columns": ["row"]}, *MDLP]
    featurizer = fit(rows, steps=steps, target="y", supervised_share=0.25)
    features, labels = featurizer.training_set(rows)
    for_model = features[:, 0].astype(int)
    assert for_model.tolist() == sorted(for_model)
    assert Counter(labels) == {label: count - round(count / 4) for label, count in Counter(rows["y"]).items()}
    others = {name: np.delete(column, for_model) for name, column in rows.items()}
    assert learned(featurizer, "x") == learned(fit(others, steps=steps, target="y"), "x")
    reseeded = fit(rows, steps=steps, target="y", supervised_share=0.25, seed=1)
    assert reseeded.training_set(rows)[0][:, 0].tolist() != for_model.tolist()


def test_a_class_of_one_row_cannot_be_shared():
    rows = {"x": [1, 2, 3], "y": ["a", "a", "b"]}
    with pytest.raises(FeaturizerError, match="class 'b' has fewer"):
        fit(rows, steps=MDLP, target="y", supervised_share=0.5)


def test_the_training_set_needs_the_training_table():
    featurizer = fit(table(), steps=MDLP, target="y")
    with pytest.raises(FeaturizerError, match="training table, which had 400 rows"):
        featurizer.training_set(table(50))


@pytest.mark.parametrize("labels", [["No", "Yes"], ["no", "yes"], [False, True], ["b", "a"]])
def test_labels_come_back_as_they_were_given(labels):
    rows = {"x": np.arange(40) / 2, "y": [labels[0]] * 20 + [labels[1]] * 20}
    featurizer = fit(rows, steps=MDLP, target="y")
    assert featurizer.training_set(rows)[1].tolist() == rows["y"]
    classes = sorted(label if isinstance(label, str) else str(label).lower() for label in labels)
    assert learned(featurizer)["labels"] == classes
    assert evaluate(rows, "y", test=rows)["results"][0]["confusion"]["labels"] == classes
