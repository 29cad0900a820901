"""One table's split, the two models, and the scores. skrub's environment imports this too."""

import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from threadpoolctl import threadpool_limits

MODELS = ("linear", "boosting")
_MOST_CLASSES = 20
_LEAF_ROWS = 20  # boosting's default: it cannot split on a feature that fewer rows have


class Split:
    """A CSV file whose last column is the target, with a quarter of its rows held out."""

    def __init__(self, path: Path, seed: int = 0) -> None:
        table = pd.read_csv(path)
        self.target = table.columns[-1]
        labels = table[self.target]
        self.is_regression = pd.api.types.is_numeric_dtype(labels) and labels.nunique() > _MOST_CLASSES
        self.training, held_out = train_test_split(
            table, test_size=0.25, random_state=seed, stratify=None if self.is_regression else labels
        )
        self.X, self.y = self.training.iloc[:, :-1], self.training[self.target]
        self.held_out, self.truth = held_out.iloc[:, :-1], held_out[self.target].to_numpy()

    def score(self, predicted: Any, rows: Any = slice(None)) -> float:
        """R2, or the mean over the classes of each one's AUC against the rest."""
        truth, predicted = self.truth[rows], predicted[rows]
        if self.is_regression:
            return float(r2_score(truth, predicted))
        by_class = zip(np.unique(self.y), predicted.T, strict=True)
        return statistics.fmean(
            roc_auc_score(truth == each, odds) for each, odds in by_class if each in truth
        )


class Fitted(NamedTuple):
    """A recipe that is fitted."""

    training_features: Callable[[], Any]
    transform: Callable[[Any], Any]
    record: Any  # one held-out row, in the form that `transform` is fastest with


class Outcome(NamedTuple):
    predicted: Any
    width: int
    fit_seconds: float
    record_seconds: float


Recipe = Callable[[Split, str], Fitted]


def through(transformer: Any, split: Split) -> Fitted:
    features = transformer.fit_transform(split.X, split.y)
    return Fitted(lambda: features, transformer.transform, split.held_out.iloc[:1])


def booster(split: Split) -> Any:
    kind = HistGradientBoostingRegressor if split.is_regression else HistGradientBoostingClassifier
    return kind(random_state=0)


def measure(recipe: Recipe, split: Split, model: str) -> Outcome:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        fitted = recipe(split, model)
        features, held_out = fitted.training_features(), fitted.transform(split.held_out)
        return Outcome(
            predict(split, model, features, held_out),
            features.shape[1],
            _cpu_seconds(lambda: recipe(split, model), 3),
            _cpu_seconds(lambda: fitted.transform(fitted.record), 15),
        )


def predict(split: Split, model: str, features: Any, held_out: Any) -> Any:
    """Boosting has its defaults. The linear model's penalty is chosen on the training rows."""
    if model == "boosting":
        estimator = booster(split)
        if not isinstance(features, pd.DataFrame):  # skrub's frames carry categories, which boosting uses
            usable = np.flatnonzero(np.ravel((features != 0).sum(axis=0)) >= _LEAF_ROWS)
            features, held_out = (
                sparse.csr_array(each)[:, usable].toarray() for each in (features, held_out)
            )
    else:
        features, held_out = (sparse.csr_array(each, dtype=float) for each in (features, held_out))
        if split.is_regression:
            estimator = GridSearchCV(Ridge(), {"alpha": [0.3, 3, 30, 300]}, cv=3)
        else:
            penalties = {"C": [0.003, 0.03, 0.3, 3]}
            estimator = GridSearchCV(
                LogisticRegression(max_iter=500), penalties, cv=3, scoring="neg_log_loss"
            )
    estimator.fit(features, split.y)
    return estimator.predict(held_out) if split.is_regression else estimator.predict_proba(held_out)


def _cpu_seconds(work: Callable[[], object], calls: int) -> float:
    times = []
    for _ in range(calls):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)
