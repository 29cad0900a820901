"""What is refused outright, what fails one result, and what options do."""

import subprocess
import sys

import numpy as np
import pytest

from featurizers import FeaturizerError, evaluate
from featurizers.core.limits import Limits
from featurizers.evaluation.run import run_evaluation
from featurizers.evaluation.spec import parse_evaluation
from featurizers.formats.datasets.in_memory import read_table
from featurizers.steps import step_class
from tests.support.tables import customers

RAW = [{"kind": "passthrough", "columns": ["x"]}]


def table(**columns):
    return {"x": np.linspace(-1, 1, 24), "label": ["a"] * 12 + ["b"] * 12, **columns}


def run(rows=None, **options):
    return evaluate(rows or table(), **{"target": "label", "candidates": {"raw": RAW}, "folds": 3, **options})


def run_with(rows, written, **options):
    spec = parse_evaluation({"target": "label", "folds": 3, **written})
    return run_evaluation(lambda reading: read_table(rows, reading), spec, **options)


def codes(reply):
    return [result.get("error", {}).get("code") for result in reply["results"]]


@pytest.mark.parametrize(
    ("options", "pointer", "says"),
    [
        ({"target": "lable"}, "/target", "Did you mean 'label'"),
        ({"folds": 1}, "/folds", "greater than or equal to 2"),
        ({"folds": 13}, "/folds", "Set `folds` to 12 or less"),
        ({"fold": 3}, "/fold", "Did you mean 'folds'"),
        ({"group_by": "ward"}, "/group_by", "no column 'ward'"),
        ({"group_by": "label"}, "/group_by", "cannot be `group_by`"),
        ({"group_by": "x", "test": table()}, "/group_by", "with a test set there are none"),
        ({"ignore": ["y"]}, "/ignore/0", "no column 'y'"),
        ({"candidates": {}}, "/candidates", "at least 1"),
        ({"candidates": {"a": 3}}, "/candidates/a", "dictionary"),
        ({"candidates": {"a/b": [{"kind": "standardise"}]}}, "/candidates/a~1b/steps/0", "'standardize'"),
        ({"candidates": {"a": {"target": "x"}}}, "/candidates/a/target", "not the evaluation's"),
        ({"candidates": {"a": {"task": "regression"}}, "task": "classification"}, "/task", "share one"),
        ({"models": ["svm"]}, "/models/0", "no model of kind 'svm'"),
        ({"models": [{"kind": ["knn"]}]}, "/models/0", "no model of kind"),
        ({"models": [{"kind": "forest", "n_jobs": 64}]}, "/models/0/n_jobs", "Unknown key 'n_jobs'"),
        ({"models": [{"kind": "knn", "metric": len}]}, "/models/0/metric", "'euclidean'"),
        ({"models": ["knn", {"kind": "logistic", "C": 0}]}, "/models/1/C", "greater than"),
        ({"models": ["knn", {"kind": "tree", "name": "knn"}]}, "/models/1", "Two models are named"),
    ],
)
def test_a_wrong_request_is_refused_with_a_pointer(options, pointer, says):
    with pytest.raises(FeaturizerError, match=says) as refused:
        run(**options)
    assert refused.value.errors[0]["pointer"] == pointer


@pytest.mark.parametrize(
    ("rows", "options", "says"),
    [
        (table(label=["a"] * 24), {}, "one class only"),
        (table(label=[None] * 24), {}, "no values"),
        (table(label=[f"row {n}" for n in range(24)]), {}, "largest class is 1"),
        (table(ward=[1, 2] * 12), {"group_by": "ward"}, "groups in 'ward' is 2"),
        (table(), {"test": {"x": [1]}}, "The test set: .* no column 'label'"),
        (table(), {"test": {"x": [1], "label": [None]}}, "no row with a value"),
        (table(), {"jobs": 0}, "`jobs`"),
        ({"x": np.zeros(3003), "label": [f"c{n // 3}" for n in range(3003)]}, {}, "at most 1,000"),
    ],
)
def test_data_that_cannot_be_evaluated_is_refused(rows, options, says):
    with pytest.raises(FeaturizerError, match=says):
        run(rows, **options)


def test_a_failing_candidate_leaves_the_others_alone():
    candidates = {"typo": [*RAW, {"kind": "standardize", "columns": ["xx"]}], "raw": RAW}
    typo, raw = run(candidates=candidates)["results"]
    assert (typo["error"]["code"], typo["error"]["failed_folds"]) == ("unknown_column", 3)
    assert typo["error"]["errors"][0]["pointer"] == "/candidates/typo/steps/1"
    assert "accuracy" not in typo
    assert raw == run()["results"][0]


def test_features_that_a_model_cannot_take_fail_that_model_alone():
    models = ["multinomial_nb", {"kind": "dmnb", "binary": False}, "dmnb", {"kind": "knn", "n_neighbors": 17}]
    reply = run(models=models)
    assert codes(reply) == ["negative_features", "negative_features", None, "model_failed"]
    assert [result["model"] for result in reply["results"]] == ["multinomial_nb", "dmnb", "dmnb_2", "knn"]
    assert codes(run(table(x=np.ones(24)), models=["gaussian_nb", "tree"])) == ["model_failed", None]
    assert codes(run(table(x=np.arange(24) * 1e100), models=["linear_svm"])) == ["model_failed"]
    assert codes(run(table(label=np.arange(24.0)), models=["logistic", "ridge"])) == ["wrong_task", None]
    assert codes(run(table(label=["a"] * 23 + ["b"]))) == ["too_few_rows"]


def test_a_missing_feature_names_impute_unless_the_model_takes_it():
    gap = table(x=[None, *range(23)])
    reply = run(gap, candidates={"raw": RAW, "filled": [{"kind": "impute"}]}, models=["ridge", "tree"])
    assert codes(reply) == ["missing_features", None, None, None]
    assert "'x' has missing values" in reply["results"][0]["error"]["detail"]
    assert codes(run(test=gap)) == ["missing_features"]


def test_sparse_features_are_made_dense_only_for_a_model_that_needs_it_and_within_the_limit():
    rows = table(text=[f"word{n} word{n + 1} {'aa' if n < 12 else 'bb'}" for n in range(24)])
    written = {"candidates": {"words": [{"kind": "tfidf", "columns": ["text"]}]}}
    written["models"] = ["gaussian_nb", "tree"]
    assert codes(run_with(rows, written)) == [None, None]
    assert codes(run_with(rows, written, limits=Limits(max_evaluation_cells=100))) == ["limit_exceeded", None]
    with pytest.raises(FeaturizerError, match="number of scores"):
        run_with(rows, written, limits=Limits(max_evaluation_cells=95))


def test_a_model_that_does_not_converge_says_so():
    (result,) = run(models=[{"kind": "logistic", "max_iter": 1}])["results"]
    assert [each["code"] for each in result["warnings"]] == ["not_converged"]


def test_the_task_is_that_of_the_whole_table_even_if_a_fold_has_few_values():
    reply = run(table(label=np.arange(24) / 2), folds=2)
    assert reply["task"] == "regression"
    assert reply["results"][0]["r2"] > 0.8


def test_a_candidate_has_reading_options_of_its_own_unless_they_change_the_labels():
    candidates = {
        "levels": {"types": {"x": "category"}},
        "number": {},
        "fewer_labels": {"missing": ["b"]},
        "no_such_column": {"types": {"z": "number"}},
    }
    reply = run(table(x=[1, 2, 3] * 8), candidates=candidates)
    assert [result.get("feature_count") for result in reply["results"]] == [3, 1, None, None]
    assert "change the rows or their labels" in reply["results"][2]["error"]["detail"]


def test_an_idf_dataset_is_opened_or_fails_its_candidate():
    rows = table(text=["aa cc"] * 12 + ["bb cc"] * 12)
    step = {"kind": "tfidf", "columns": ["text"]}
    candidates = {name: [step | {"idf_dataset": name}] for name in ("corpus", "absent")}
    reply = run(rows, candidates=candidates, datasets={"corpus": {"text": ["aa bb", "cc dd"]}})
    assert codes(reply) == [None, "invalid_spec"]


def test_shared_leading_steps_are_fitted_once_a_fold_and_change_no_result(monkeypatch):
    first = {"kind": "impute", "columns": ["age", "income"]}
    kinds = ("standardize", "min_max", "bin_quantile")
    candidates = {kind: [first, {"kind": kind, "columns": ["age", "income"]}] for kind in kinds}
    candidates |= {"alone": [first], "reseeded": {"steps": [first], "seed": 1}}
    options = {"target": "outcome", "models": ["knn"]}
    apart = [run(customers(), candidates={name: each}, **options) for name, each in candidates.items()]
    impute, fits = step_class("impute"), []
    original = impute.fit
    monkeypatch.setattr(impute, "fit", lambda self, data: fits.append(data.seed) or original(self, data))
    together = run(customers(), candidates=candidates, **options)
    assert together["results"] == [reply["results"][0] for reply in apart]
    assert fits == [0, 1] * 3


def test_any_number_of_jobs_gives_the_same_reply():
    models = ["linear_svm", "dmnb", {"kind": "forest", "n_estimators": 3}, "multinomial_nb"]
    options = {"target": "outcome", "candidates": {"automatic": {}}, "models": models, "seed": 5}
    alone = run(customers(), jobs=1, **options)
    assert codes(alone) == [None, None, None, "negative_features"]
    assert run(customers(), jobs=2, **options) == alone


def test_progress_rises_and_an_exception_from_it_ends_the_evaluation():
    shares = []
    run_with(table(), {"candidates": {"a": RAW, "b": {}}}, progress=lambda share, doing: shares.append(share))
    assert shares == sorted(shares) and shares[0] == 0 and 0.8 < shares[-1] <= 1

    def cancel(share, doing):
        if doing == "Fold 2 of 3":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run_with(table(), {}, progress=cancel)


def test_importing_the_library_does_not_import_scikit_learn():
    code = "import sys, featurizers; featurizers.evaluate; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
