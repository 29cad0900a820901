"""The paper's Tables 1 to 3 on each text set and Table 4 on Lung Cancer, with every selector by every model."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from .runner import UNIT_LENGTH, Result, Results, Runner, Steps, figure, read_texts, section, tfidf
from .true_class import AS_GIVEN, leaked

TERMS = {"Ohsumed": tfidf(min_count=45, stop_words="english"), "Banking77": tfidf(min_count=2)}
MODELS: list[Any] = [
    "dmnb",
    "multinomial_nb",
    "linear_svm",
    {"kind": "knn", "n_neighbors": 15, "metric": "cosine"},
]
TREES = [{"kind": "tree", "min_samples_leaf": 2}, {"kind": "forest", "n_estimators": 10}]
FOLDS, TREE_FOLDS = 10, 3  # the trees take most of the time
FEW_FEATURES = 300  # about what the paper's chi-square kept
LUNG_SHUFFLES = 5

NONE, FMAX = "No selection", "F-max"
LEAK, CONTROL = "True-class reading (a leak)", "The same, labels shuffled"
MEASURES = {
    "TP": "tp_rate",
    "FP": "fp_rate",
    "P": "precision",
    "F": "f1",
    "ROC": "roc_auc",
    "Macro-F1": "macro_f1",
}


def selectors(count: int, components: int) -> dict[str, Steps]:
    chi2 = {"kind": "select_chi2", "k": count}
    return {
        NONE: [],
        "Chi-square": [chi2],
        "Information gain": [{"kind": "select_information_gain", "k": count}],
        "Symmetrical uncertainty": [{"kind": "select_symmetrical_uncertainty", "k": count}],
        "ReliefF": [{"kind": "select_relieff", "k": count}],
        "Consistency (CBF)": [{"kind": "select_consistency"}],
        "PCA": [{"kind": "pca", "components": components}],
        FMAX: [{"kind": "fmax"}],
        "F-max, spread^0.5": [{"kind": "fmax", "contrast": "spread", "exponent": 0.5}],
        "Chi-square, weighted^0.25": [chi2, {"kind": "weight_by_target", "score": "chi2", "exponent": 0.25}],
    }


def text_tables(name: str, path: Path, runner: Runner) -> Iterator[str]:
    columns, terms = read_texts(path).select(["text", "label"]).to_pydict(), TERMS[name]

    def pipelines(middles: dict[str, Steps]) -> dict[str, Steps]:
        return {title: [terms, *steps, UNIT_LENGTH] for title, steps in middles.items()}

    results: Results = {}
    alone, leak = pipelines({FMAX: [{"kind": "fmax"}]}), leaked(columns, [terms], False)
    for models, folds in ((MODELS, FOLDS), (TREES, TREE_FOLDS)):
        # The rivals keep as many features as F-max does, which depends on the size of a fold.
        (counted,) = runner.evaluate(
            name, columns, candidates=alone, models=["multinomial_nb"], folds=folds
        ).values()
        candidates = pipelines(selectors(counted["feature_count"], 100))
        results |= runner.evaluate(name, columns, candidates=candidates, models=models, folds=folds)
        results |= runner.evaluate(
            f"{name}, true class", leak, candidates={LEAK: AS_GIVEN}, models=models, folds=folds
        )
    shuffled, control = leaked(columns, [terms], True), {CONTROL: AS_GIVEN}
    results |= runner.evaluate(
        f"{name}, shuffled", shuffled, candidates=control, models=["dmnb"], folds=FOLDS
    )

    reference = results[NONE, "dmnb"]
    yield _paper_table(f"Table 1, {name}: no selection", "Model", _of(results, NONE), reference)
    by_selector = {title: result for (title, model), result in results.items() if model == "dmnb"}
    yield _paper_table(f"Table 2, {name}: `dmnb` after each selector", "Selector", by_selector, reference)
    lines = _of(results, FMAX) | {
        f"{model}, true-class leak": each for model, each in _of(results, LEAK).items()
    }
    yield _paper_table(f"Table 3, {name}: after F-max", "Model", lines, reference)
    yield _grid(f"{name}: macro-F1 of each selector by each model", results, "macro_f1")

    few = {
        title: [step | {"max_features": FEW_FEATURES} if step["kind"] == "fmax" else step for step in steps]
        for title, steps in selectors(FEW_FEATURES, 0).items()
        if title.startswith(("Chi", "Information", FMAX))
    }
    results = runner.evaluate(name, columns, candidates=pipelines(few), models=MODELS[1:3], folds=FOLDS)
    yield _grid(f"{name}: macro-F1 with {FEW_FEATURES} features", results, "macro_f1")


def lung_tables(path: Path, runner: Runner) -> Iterator[str]:
    columns, every = _binary_form(path), [{"kind": "passthrough"}]
    models = ["bernoulli_nb", *MODELS[:3], "knn", *TREES]

    def repeated(title: str, table: Any, candidates: dict[str, Steps], models: list[Any]) -> Results:
        runs = [
            runner.evaluate(title, table, candidates=candidates, models=models, folds=FOLDS, seed=seed)
            for seed in range(LUNG_SHUFFLES)
        ]
        return {key: _mean_result([run[key] for run in runs]) for key in runs[0]}

    (counted,) = repeated("Lung Cancer", columns, {FMAX: [{"kind": "fmax"}]}, models[:1]).values()
    candidates = {title: [*every, *steps] for title, steps in selectors(counted["feature_count"], 10).items()}
    results = repeated("Lung Cancer", columns, candidates, models)
    for title, shuffle in ((LEAK, False), (CONTROL, True)):
        results |= repeated(
            f"Lung Cancer, {title}", leaked(columns, every, shuffle), {title: AS_GIVEN}, models[:1]
        )
    lines = {title: result for (title, model), result in results.items() if model == "bernoulli_nb"}
    yield _paper_table(
        "Table 4, Lung Cancer: `bernoulli_nb` after each selector", "Selector", lines, lines[NONE]
    )
    yield _grid("Lung Cancer: accuracy of each selector by each model", results, "accuracy")


def _binary_form(path: Path) -> dict[str, Any]:
    """The paper's 144 features: one for a two-valued attribute, else one a value. A gap is all zeros."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    columns: dict[str, Any] = {"label": [row.pop("label") for row in rows]}
    for name in rows[0]:
        values = sorted({row[name] for row in rows} - {""})
        for value in values[1:] if len(values) == 2 else values:
            columns[f"{name}_is_{value}"] = [int(row[name] == value) for row in rows]
    return columns


def _mean_result(results: list[Result]) -> Result:
    if failed := [each for each in results if "error" in each]:
        return failed[0]
    return {
        "feature_count": round(mean(each["feature_count"] for each in results)),
        **{key: mean(each[key] for each in results) for key in ("accuracy", "macro_f1")},
        "weighted": {key: mean(each["weighted"][key] for each in results) for key in results[0]["weighted"]},
    }


def _of(results: Results, candidate: str) -> dict[str, Result]:
    return {f"`{model}`": result for (title, model), result in results.items() if title == candidate}


def _paper_table(title: str, first_column: str, results: dict[str, Result], reference: Result) -> str:
    lines = [
        [
            name,
            *(figure(result, measure) for measure in MEASURES.values()),
            f"{result.get('feature_count', 0):,}",
            f"{result['accuracy'] / reference['accuracy'] - 1:+z.0%}" if "accuracy" in result else "",
        ]
        for name, result in results.items()
    ]
    return section(title, [first_column, *MEASURES, "Features", "TP increase"], lines)


def _grid(title: str, results: Results, measure: str) -> str:
    models = list(dict.fromkeys(model for _, model in results))
    candidates = dict.fromkeys(candidate for candidate, _ in results if candidate not in (LEAK, CONTROL))
    lines = [[name, *(figure(results[name, model], measure) for model in models)] for name in candidates]
    return section(title, ["Selector", *(f"`{model}`" for model in models)], lines)
