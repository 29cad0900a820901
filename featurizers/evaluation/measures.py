"""How good predictions are. Every measure but the `fold_` ones pools the held-out rows of all folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ..core.blocks import Floats, Ints
from .prediction import Prediction

_RATES = ("tp_rate", "fp_rate", "precision", "recall", "f1", "roc_auc")


def classification_measures(
    truths: Sequence[Ints], folds: Sequence[Prediction], labels: Sequence[str]
) -> dict[str, Any]:
    matrix, fold_macro_f1 = np.zeros((len(labels), len(labels)), dtype=np.int64), []
    for truth, fold in zip(truths, folds, strict=True):
        counts = np.bincount(truth * len(labels) + fold.predicted, minlength=matrix.size).reshape(
            matrix.shape
        )
        fold_macro_f1.append(_macro_f1(counts))
        matrix += counts
    truth, scores = np.concatenate(truths), np.concatenate([np.asarray(fold.scores) for fold in folds])
    support, rates = matrix.sum(axis=1), _class_rates(matrix)
    rates["roc_auc"] = np.array(
        [
            roc_auc_score(truth == index, scores[:, index]) if 0 < size < len(truth) else np.nan
            for index, size in enumerate(support)
        ]
    )
    occurs = support > 0
    return {
        "accuracy": matrix.trace() / len(truth),
        "macro_f1": _macro_f1(matrix),
        "fold_macro_f1": fold_macro_f1,
        "weighted": {key: np.average(rates[key][occurs], weights=support[occurs]) for key in _RATES},
        "per_class": {
            label: {"support": support[index], **{key: rates[key][index] for key in _RATES}}
            for index, label in enumerate(labels)
        },
        "confusion": {"labels": list(labels), "matrix": matrix},
    }


@np.errstate(all="ignore")
def regression_measures(truths: Sequence[Floats], folds: Sequence[Prediction]) -> dict[str, Any]:
    errors = [fold.predicted - truth for truth, fold in zip(truths, folds, strict=True)]
    pooled, variance = np.concatenate(errors), np.concatenate(truths).var()
    return {
        "rmse": root_mean_square(pooled),
        "mae": np.abs(pooled).mean(),
        "r2": 1 - np.square(pooled).mean() / variance,
        "fold_rmse": [root_mean_square(each) for each in errors],
    }


@np.errstate(all="ignore")
def root_mean_square(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors).mean()))


def _class_rates(matrix: Ints) -> dict[str, Floats]:
    """Rows of the matrix are true classes. A rate of nothing, such as the precision of no predictions, is 0."""
    hits, support, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    recall = _share(hits, support)
    return {
        "tp_rate": recall,
        "fp_rate": _share(predicted - hits, support.sum() - support),
        "precision": _share(hits, predicted),
        "recall": recall,
        "f1": _share(2 * hits, support + predicted),
    }


def _macro_f1(matrix: Ints) -> float:
    """Over the classes that occur or are predicted, as in scikit-learn."""
    return float(_class_rates(matrix)["f1"][matrix.any(axis=0) | matrix.any(axis=1)].mean())


def _share(part: NDArray[Any], whole: NDArray[Any]) -> Floats:
    share: Floats = part / np.maximum(whole, 1)
    return share
