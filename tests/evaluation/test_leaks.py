"""Nothing of a held-out row reaches a step or a model. Supervised kinds are found from the registry."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

import featurizers
from featurizers.evaluation import fold
from featurizers.evaluation.tables import SomeRows
from featurizers.fitting.fit import Fitting
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import parse_step
from featurizers.steps import kind_names
from tests.support.kinds import varied_pipelines
from tests.support.tables import assert_same_bits, customers, dense

SUPERVISED = {name: steps[0] for name, steps in varied_pipelines().items() if parse_step(steps[0]).needs}
ONE_OF_EACH_KIND = {step["kind"]: step for step in reversed(SUPERVISED.values())}
ROWS = 60
# Guessing gets 0.5 with a deviation of 0.065, so this is three deviations above chance.
ABOVE_CHANCE = 0.5 + 3 * np.sqrt(0.25 / ROWS)


def on_noise(kind):
    """Shuffled labels beside so much noise that a step which saw every label would find some that match."""
    rng = np.random.default_rng(0)
    width, values = (80, 1000) if kind_names()[kind] == "discretization" else (300, 2)
    table = {f"x{n}": rng.integers(0, values, ROWS) for n in range(width)}
    step = ONE_OF_EACH_KIND[kind] | {"columns": ["x*"]}
    step |= {"event": 1} if "event" in step else {}
    step |= {"k": 10} if "k" in step else {"contrast": "class_scores"} if kind == "fmax" else {}
    return table | {"label": rng.permutation(ROWS) % 2}, [step]


def accuracy(table, steps):
    reply = featurizers.evaluate(table, "label", candidates={"it": steps}, models=["ridge"], folds=3, jobs=1)
    return reply["results"][0]["accuracy"]


def accuracy_with_a_leak(table, steps):
    """The usual mistake: fit the steps on all the rows, and cross-validate the model alone."""
    features = dense(featurizers.fit(table, steps, "label").transform(table))
    leaked = {f"x{n}": column for n, column in enumerate(features.T)} | {"label": table["label"]}
    return accuracy(leaked, [{"kind": "passthrough"}])


@pytest.mark.parametrize("kind", ONE_OF_EACH_KIND)
def test_shuffled_labels_evaluate_at_chance(kind):
    assert accuracy(*on_noise(kind)) < ABOVE_CHANCE


# Cautious kinds, such as bin_mdlp, find too little in noise to show a leak. The tests of equal bits cover them.
@pytest.mark.parametrize("kind", ["fmax", "select_chi2", "weight_by_target", "bin_caim"])
def test_a_leak_would_lift_shuffled_labels_above_chance(kind):
    assert accuracy_with_a_leak(*on_noise(kind)) > ABOVE_CHANCE


@pytest.fixture
def given_to_models(monkeypatch):
    """The features and labels of each fold, as its model gets them."""
    given, predict = [], fold.predict

    def record(model, features, labels, *rest):
        given.append((features, labels))
        return predict(model, features, labels, *rest)

    monkeypatch.setattr(fold, "predict", record)
    return given


def assert_folds_equal_separate_fits(rows, spec, given):
    featurizers.evaluate(rows, "outcome", candidates={"it": spec}, models=["dmnb"], folds=2, jobs=1)
    labelled = np.flatnonzero([row["outcome"] is not None for row in rows])
    labels = [rows[at]["outcome"] for at in labelled]
    splits = StratifiedKFold(2, shuffle=True, random_state=0).split(labels, labels)
    for (_, held), (features, classes) in zip(splits, given, strict=True):
        training = [row for at, row in enumerate(rows) if at not in labelled[held]]
        alone = featurizers.fit(training, target="outcome", **spec)
        expected, expected_labels = alone.training_set(training)
        assert features.names == alone.feature_names
        assert_same_bits(features.training, expected)
        assert np.unique(labels)[classes].tolist() == expected_labels.tolist()
        assert_same_bits(features.held_out, alone.transform([rows[at] for at in labelled[held]]))


@pytest.mark.parametrize("kind", ONE_OF_EACH_KIND)
def test_a_fold_has_the_features_of_a_fit_on_its_training_rows_alone(kind, given_to_models):
    assert_folds_equal_separate_fits(customers(), {"steps": [ONE_OF_EACH_KIND[kind]]}, given_to_models)


def test_a_leak_would_change_those_features(given_to_models, monkeypatch):
    def add_leakily(self, step, add=Fitting.add):
        if not isinstance(self.training.table, SomeRows):
            return add(self, step)
        leaky = add(Fitting.start(read_table(customers()), self.spec), step)
        return replace(leaky, training=replace(leaky.training, table=self.training.table), engine=self.engine)

    monkeypatch.setattr(Fitting, "add", add_leakily)
    with pytest.raises(AssertionError, match="Arrays are not equal"):
        assert_folds_equal_separate_fits(
            customers(), {"steps": [ONE_OF_EACH_KIND["bin_mdlp"]]}, given_to_models
        )


def test_the_automatic_pipeline_is_chosen_and_fitted_in_each_fold(given_to_models):
    assert_folds_equal_separate_fits(customers(), {}, given_to_models)


def test_the_model_trains_on_the_training_set_and_every_held_out_row_is_scored(given_to_models):
    rows = [row | {"outcome": None} if at % 9 == 0 else row for at, row in enumerate(customers())]
    steps = [
        {
            "kind": "outliers",
            "columns": ["height"],
            "rule": "quantile",
            "threshold": 0.1,
            "action": "drop_training_rows",
        },
        {"kind": "standardize", "columns": ["income"]},
        {"kind": "bin_mdlp", "columns": ["age"]},
    ]
    assert_folds_equal_separate_fits(rows, {"steps": steps, "supervised_share": 0.5}, given_to_models)
    assert sum(len(features.held_out) for features, _ in given_to_models) == 213
    assert all(len(labels) < 50 for _, labels in given_to_models)


def test_rows_of_one_group_stay_together_and_the_group_is_no_feature(given_to_models):
    patients = np.arange(120) // 4
    labels = [None if row % 4 == 0 else patient % 2 for row, patient in enumerate(patients)]
    table = {"patient": patients, "weight": patients + 50.0, "label": labels}
    candidates = {
        "all": [{"kind": "one_hot", "columns": ["*"]}],
        "named": [{"kind": "one_hot", "columns": ["patient"]}],
    }
    options = {"candidates": candidates, "models": ["ridge"], "folds": 3}
    grouped, named = featurizers.evaluate(table, "label", group_by="patient", **options)["results"]
    assert grouped["accuracy"] <= 0.5
    assert "is `group_by`, which is never a feature" in named["error"]["detail"]
    for features, _ in given_to_models:
        assert all(name.startswith("weight=") for name in features.names)
        assert not features.held_out.any()  # not even the group's unlabelled row taught its level
    assert featurizers.evaluate(table, "label", **options)["results"][0]["accuracy"] > 0.8


def test_the_target_is_never_a_feature():
    candidates = {"named": [{"kind": "passthrough", "columns": ["label"]}], "automatic": {}}
    named, automatic = featurizers.evaluate(
        {"x": range(5, 13), "z": [1, 2, 3, 4] * 2, "label": [0, 1] * 4},
        "label",
        candidates=candidates,
        folds=2,
    )["results"]
    assert "is the target" in named["error"]["detail"]
    assert automatic["feature_count"] == 2
