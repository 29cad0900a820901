"""An evaluation's results: ranked, with their ties, steps and confusion matrices."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from operator import itemgetter
from statistics import fmean, pstdev, variance
from typing import Any

import numpy as np

from featurizers.core.limits import Limits

from ...base.documents import write_yaml
from ...base.figures import figure
from ..listing import Listing
from .charts import Chart, matrix_chart
from .specs import candidate_specs, featurizer_name

_MATRICES_A_PAGE = 6
_CHARTED_CLASSES = 40
_FEW_CLASSES = 6
_LISTED_MISTAKES = 5
_CLASSIFICATION = ["Macro-F1", "Spread over folds", "Accuracy", "Weighted F1", "ROC AUC"]
_REGRESSION = ["RMSE", "Spread over folds", "MAE", "R²"]
_CONFIDENCE = 0.95


def evaluation_view(evaluation: dict[str, Any], query: Mapping[str, str], limits: Limits) -> dict[str, Any]:
    ranked = sorted(evaluation["results"], key=_best_first)
    confused = [result for result in ranked if result.get("confusion")]
    matrices = Listing.of(confused, query, "result", _MATRICES_A_PAGE, _title)
    charted = [
        (_title(each), _confusion(each), len(each["confusion"]["labels"]), _mistakes(**each["confusion"]))
        for each in matrices.shown
    ]
    leading = [not result.get("error") and is_tied(ranked[0], result) for result in ranked]
    specs = candidate_specs(evaluation, limits)
    candidates = [
        _candidate(name, specs[name], [each for each in ranked if each["candidate"] == name])
        for name in dict.fromkeys(result["candidate"] for result in ranked)
    ]
    return {
        "measures": _CLASSIFICATION if evaluation["task"] == "classification" else _REGRESSION,
        "ranked": [(result, _figures(result), leads) for result, leads in zip(ranked, leading, strict=True)],
        "leaders": [_title(result) for result, leads in zip(ranked, leading, strict=True) if leads],
        "candidates": candidates,
        "matrices": matrices,
        "charted": charted,
        "few_classes": all(classes <= _FEW_CLASSES for _, _, classes, _ in charted),
    }


def is_tied(best: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Equal scores, or a lead within the folds' noise by Nadeau and Bengio's corrected paired t-test."""
    from scipy.special import stdtrit

    if _best_first(best) == _best_first(other):
        return True
    ours, theirs = (each.get("fold_macro_f1") or each.get("fold_rmse") or [] for each in (best, other))
    folds = len(ours)
    if folds < 2 or None in ours or None in theirs:
        return False
    leads = [one - another for one, another in zip(ours, theirs, strict=True)]
    # Folds share training rows, so their scores vary less than those of fresh samples would.
    error = (variance(leads) * (1 / folds + 1 / (folds - 1))) ** 0.5
    return bool(abs(fmean(leads)) <= error * stdtrit(folds - 1, (1 + _CONFIDENCE) / 2))


def _candidate(name: str, spec: dict[str, Any], results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    warnings = {each["detail"]: each for result in results for each in result.get("warnings") or ()}
    return {
        "name": name,
        "featurizer": featurizer_name(name.partition("@")[0]) if "@" in name else None,
        "spec": spec,
        "yaml": write_yaml(spec),
        "warnings": list(warnings.values()),
        "scored": any(not result.get("error") for result in results),
    }


def _title(result: Mapping[str, Any]) -> str:
    return f"{result['candidate']} · {result['model']}"


def _best_first(result: Mapping[str, Any]) -> float:
    if result.get("macro_f1") is not None:
        return -float(result["macro_f1"])
    return np.inf if result.get("rmse") is None else float(result["rmse"])


def _figures(result: Mapping[str, Any]) -> list[str]:
    if result.get("error"):
        return []
    if "rmse" in result:
        return [
            figure(each)
            for each in (result["rmse"], _spread(result["fold_rmse"]), result["mae"], result["r2"])
        ]
    weighted = result["weighted"]
    shares = [result["macro_f1"], _spread(result["fold_macro_f1"]), result["accuracy"]]
    return [
        "none" if each is None else f"{each:.3f}" for each in (*shares, weighted["f1"], weighted["roc_auc"])
    ]


def _spread(folds: list[Any]) -> float | None:
    return pstdev(folds) if len(folds) > 1 and None not in folds else None


def _mistakes(labels: Sequence[str], matrix: Sequence[Sequence[int]]) -> list[tuple[str, str, int]]:
    """The largest cells off the diagonal: the true class, the predicted one, and the number of rows.

    >>> _mistakes(["a", "b", "c"], [[9, 1, 0], [0, 9, 0], [4, 0, 9]])
    [('c', 'a', 4), ('a', 'b', 1)]
    """
    cells = (
        (true, predicted, count)
        for true, row in zip(labels, matrix, strict=True)
        for predicted, count in zip(labels, row, strict=True)
        if count and true != predicted
    )
    return nlargest(_LISTED_MISTAKES, cells, key=itemgetter(2))


def _confusion(result: Mapping[str, Any]) -> Chart:
    """Of the largest classes, each cell shaded by its share of its true class."""
    labels, matrix = result["confusion"]["labels"], np.array(result["confusion"]["matrix"])
    support = matrix.sum(axis=1)
    kept = np.sort(np.argsort(-support, kind="stable")[:_CHARTED_CLASSES])
    counts = matrix[np.ix_(kept, kept)]
    shares = counts / np.maximum(support[kept, None], 1)
    return matrix_chart([labels[at] for at in kept], counts, shares, ["predicted", "true"])
