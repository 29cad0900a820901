"""Trains one model on a fold's features, and predicts the rows that were held out."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning

from ..core.blocks import Floats, csr
from ..core.limits import Limits
from ..core.notices import Notice, notice
from ..core.threads import single_threaded
from ..errors import FitError
from ..training.target import Target
from .features import Features
from .models import MODELS, Boosting, Model

_LARGEST_FEATURE = 1e30  # beyond it liblinear may never return, and the trees' float32 soon overflows


class Prediction(NamedTuple):
    predicted: NDArray[Any]  # class numbers, or values
    scores: Floats | None  # (rows, classes): higher where a class is likelier
    feature_count: int
    warnings: list[Notice]


def predict(
    model: Model, features: Features, labels: NDArray[Any], target: Target, seed: int, limits: Limits
) -> Prediction:
    """`labels` are those of the training set. The held-out rows' labels never come here."""
    _check_labels(model, labels, target)
    feature_count = len(features.names)
    if isinstance(model, Boosting):
        features = _splittable(features, model.min_samples_leaf)
    _check_features(model, features)
    if issparse(features.training) and not model.takes_sparse:
        cells = (features.training.shape[0] + features.held_out.shape[0]) * len(features.names)
        what = f"{model.kind} needs dense features, and the size of these"
        limits.check("max_evaluation_cells", cells, what, "Select fewer features, or use multinomial_nb.")
    estimator = model.build(target.task, seed)
    with single_threaded(), np.errstate(all="ignore"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            training, held_out = _as_taken(model, features.training), _as_taken(model, features.held_out)
            estimator.fit(training, labels)
            if target.task == "regression":
                predicted, scores = _finite(estimator.predict(held_out)), None
            else:
                predicted, scores = _classify(estimator, held_out, len(target.labels))
        except (ValueError, ArithmeticError, MemoryError) as error:
            reason = str(error).partition("\n")[0] or "out of memory"
            raise FitError(f"{model.kind} failed on these features: {reason}", code="model_failed") from error
    notices = list(features.warnings)
    if any(issubclass(each.category, ConvergenceWarning) for each in caught):
        detail = f"{model.kind} stopped before it converged. Scale the features, or raise its `max_iter`."
        notices.append(notice("not_converged", detail))
    return Prediction(predicted, scores, feature_count, notices)


def _splittable(features: Features, leaf: int) -> Features:
    """Without the sparse features that too few rows have to fill a leaf: most of a vocabulary."""
    if not issparse(features.training):
        return features
    filled = np.bincount(features.training.indices, minlength=len(features.names))
    kept = np.flatnonzero(filled >= min(leaf, filled.max()))
    names = [features.names[at] for at in kept]
    return features._replace(
        names=names, training=features.training[:, kept], held_out=features.held_out[:, kept]
    )


def _classify(estimator: Any, rows: Any, class_count: int) -> tuple[NDArray[Any], Floats]:
    if hasattr(estimator, "predict_proba"):
        known, lowest = estimator.predict_proba(rows), 0.0
    else:
        known, lowest = estimator.decision_function(rows), float(np.finfo(np.float32).min)
        if known.ndim == 1:
            known = np.column_stack([-known, known])
    # A class that the training set lacks is never predicted.
    scores = np.full((rows.shape[0], class_count), lowest)
    scores[:, estimator.classes_] = _finite(known)
    return estimator.classes_[known.argmax(axis=1)], scores


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ArithmeticError("its predictions are not finite. Scale the features, and drop constant ones.")
    return values


def _check_labels(model: Model, labels: NDArray[Any], target: Target) -> None:
    if target.task == "regression" and model.regressor is None:
        others = ", ".join(kind for kind, each in MODELS.items() if each.regressor)
        raise FitError(
            f"{model.kind} predicts classes, and {target.name!r} is a regression target. Use one of {others}, "
            "or set `task` to classification.",
            code="wrong_task",
        )
    if not len(labels) or (target.task == "classification" and labels.min() == labels.max()):
        raise FitError(
            f"A fold's training set has {'one class only' if len(labels) else 'no rows'}. Add rows of the rare "
            "classes, or loosen the steps that drop rows.",
            code="too_few_rows",
        )


def _check_features(model: Model, features: Features) -> None:
    if (issparse(features.training) and model.takes_sparse) or not model.takes_missing:
        for matrix in (features.training, features.held_out):
            if name := _first_feature(matrix, np.isnan, features.names):
                raise FitError(
                    f"The feature {name!r} has missing values, which {model.kind} cannot take"
                    f"{' beside sparse features' if model.takes_missing else ''}. Add an impute step.",
                    column=name,
                    code="missing_features",
                )
    if name := _first_feature(features.training, _is_too_large, features.names):
        detail = (
            f"The feature {name!r} has values beyond {_LARGEST_FEATURE:g}. Scale it, as with standardize."
        )
        raise FitError(detail, column=name, code="model_failed")
    if not model.takes_negative and (name := _first_feature(features.training, _is_negative, features.names)):
        raise FitError(
            f"The feature {name!r} has negative values, and {model.kind} takes counts or weights. Scale it with "
            "min_max, bin it, or use gaussian_nb.",
            column=name,
            code="negative_features",
        )


def _is_too_large(values: Floats) -> Any:
    return (values > _LARGEST_FEATURE) | (values < -_LARGEST_FEATURE)


def _is_negative(values: Floats) -> Any:
    return values < 0


def _first_feature(matrix: Any, test: Any, names: list[str]) -> str | None:
    found = (
        matrix.indices[test(matrix.data)] if issparse(matrix) else np.flatnonzero(test(matrix).any(axis=0))
    )
    return names[found.min()] if len(found) else None


def _as_taken(model: Model, matrix: Any) -> Any:
    if not issparse(matrix):
        return matrix
    if not model.takes_sparse:
        return matrix.toarray()
    # This narrows the positions: liblinear and the trees refuse 64-bit ones.
    return csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
