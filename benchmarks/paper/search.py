"""Chooses a pipeline by cross-validation on a set's `train` split, and scores it once on its `test` split."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from .runner import UNIT_LENGTH, Result, Runner, Steps, figure, read_texts, section, tfidf

FEATURES = {"Ohsumed": 3000, "Banking77": 1000}
STOP_WORDS = {"Ohsumed": "english", "Banking77": None}  # in a short query, "not" and "where" matter
FOLDS = 3

PLAIN_TERMS, PLAIN_SELECTOR, PLAIN_MODEL = "words", "chi-square", "linear_svm"
TERMS: dict[str, dict[str, Any]] = {
    PLAIN_TERMS: {},
    "sublinear lemmas": {"lemmatize": "en", "sublinear": True},
    "sublinear lemmas and pairs": {"lemmatize": "en", "sublinear": True, "ngrams": [1, 2]},
}
MODELS: dict[str, dict[str, Any]] = {
    PLAIN_MODEL: {"kind": "linear_svm"},
    "linear_svm, balanced": {"kind": "linear_svm", "class_weight": "balanced"},
    "multinomial_nb": {"kind": "multinomial_nb"},
}


def selectors(count: int) -> dict[str, Steps]:
    chi2, gain = {"kind": "select_chi2", "k": count}, {"kind": "select_information_gain", "k": count}
    fmax, weight = {"kind": "fmax", "max_features": count}, {"kind": "weight_by_target", "score": "chi2"}
    return {
        PLAIN_SELECTOR: [chi2],
        "information gain": [gain],
        "F-max": [fmax],
        **{
            f"F-max, spread^{power}": [fmax | {"contrast": "spread", "exponent": power}]
            for power in (0.25, 0.5, 1)
        },
        **{f"chi-square, weighted^{power}": [chi2, weight | {"exponent": power}] for power in (0.25, 0.5)},
    }


def search(name: str, path: Path, runner: Runner) -> Iterator[str]:
    table = read_texts(path)
    train, test = (table.filter(pc.field("split") == split) for split in ("train", "test"))

    def pipeline(terms: str, selector: str, count: int) -> Steps:
        first = tfidf(min_documents=2, stop_words=STOP_WORDS[name], **TERMS[terms])
        return [first, *selectors(count)[selector], UNIT_LENGTH]

    tried: dict[tuple[str, str, str], float] = {}
    models = [{**model, "name": title} for title, model in MODELS.items()]
    for terms in TERMS:
        candidates = {selector: pipeline(terms, selector, FEATURES[name]) for selector in selectors(1)}
        results = runner.evaluate(f"{name}, train", train, candidates=candidates, models=models, folds=FOLDS)
        tried |= {(terms, *key): result["macro_f1"] for key, result in results.items()}

    def on_test(choice: tuple[str, str, str], count: int) -> Result:
        terms, selector, model = choice
        candidates = {selector: pipeline(terms, selector, count)}
        results = runner.evaluate(f"{name}, test", train, test, candidates=candidates, models=[MODELS[model]])
        return results[selector, MODELS[model]["kind"]]

    best = max(tried, key=tried.__getitem__)
    winner = on_test(best, FEATURES[name])
    rivals = {
        "Plain chi-square": (PLAIN_TERMS, PLAIN_SELECTOR, PLAIN_MODEL),
        "Chi-square, its terms and model chosen too": max(
            (choice for choice in tried if choice[1] == PLAIN_SELECTOR), key=tried.__getitem__
        ),
    }
    scored = [("Chosen", best, winner)]
    for title, choice in rivals.items():
        scored.append((title, choice, on_test(choice, winner["feature_count"])))
    lines = [
        [
            title,
            "; ".join(choice),
            f"{result['feature_count']:,}",
            f"{tried[choice]:.3f}",
            figure(result, "macro_f1"),
            "" if result is winner else f"{winner['macro_f1'] - result['macro_f1']:+.3f}",
        ]
        for title, choice, result in scored
    ]
    header = [
        "Pipeline",
        "Terms; selector; model",
        "Features",
        "Macro-F1, `train`",
        "Macro-F1, `test`",
        "Lead of the chosen",
    ]
    yield section(f"{name}: the best of {len(tried)} pipelines", header, lines)
    steps = ",\n ".join(json.dumps(step) for step in pipeline(*best[:2], FEATURES[name]))
    yield f"```json\n[{steps}]\n```\n"
