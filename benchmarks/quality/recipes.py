"""Our presets, and what an expert might write in scikit-learn for any table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

import featurizers

from .scoring import Fitted, Split, through

_MANY_LEVELS = 40
# The part, its period and its splines.
_CYCLES = [("day_of_year", 366, 12), ("day_of_week", 7, 7), ("hour", 24, 24)]


def preset(split: Split, model: str, name: Any = None) -> Fitted:
    name = name or ("trees" if model == "boosting" else "linear")
    fitted = featurizers.fit(split.training, target=split.target, preset=name)
    (record,) = split.held_out.iloc[:1].astype(object).where(pd.notna, None).to_dict("records")
    return Fitted(lambda: fitted.training_set(split.training)[0], fitted.transform, record)


basic = partial(preset, name="basic")


class _Ramps(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """For each column, a feature that rises from 0 to 1 across each eighth of the training values."""

    def fit(self, X: Any, y: Any = None) -> "_Ramps":
        self.eighths_ = [np.unique(np.quantile(column, np.arange(9) / 8)) for column in X.T]
        return self

    def transform(self, X: Any) -> Any:
        pairs = zip(X.T, self.eighths_, strict=True)
        return np.hstack(
            [((column[:, None] - ends[:-1]) / np.diff(ends)).clip(0, 1) for column, ends in pairs]
        )


def _parts_of(dates: Any, parts: tuple[str, ...]) -> Any:
    instants = [pd.to_datetime(dates[name], utc=True) for name in dates]
    epoch = pd.Timestamp(0, tz="UTC")
    columns = [
        (each - epoch).dt.total_seconds() if part == "epoch" else getattr(each.dt, part)
        for each in instants
        for part in parts
    ]
    return np.column_stack(columns).astype(float)


def _parts(*parts: str) -> Any:
    return FunctionTransformer(partial(_parts_of, parts=parts))


def _scaled() -> list[Any]:
    return [SimpleImputer(strategy="median"), StandardScaler()]


def _filled() -> Any:
    return FunctionTransformer(lambda strings: strings.fillna("(missing)"))


def dates_of(split: Split) -> list[str]:
    strings = split.X.select_dtypes(exclude="number")
    inputs = featurizers.fit(strings.assign(one=np.arange(len(strings)) % 2)).inputs
    return [column["name"] for column in inputs if column["type"] == "datetime"]


def tuned(split: Split, model: str, dates: list[str]) -> Fitted:
    """Ramps for numbers, periodic splines for dates, and target means and character n-grams for many levels."""
    numbers = list(split.X.select_dtypes("number"))
    strings = [name for name in split.X if name not in numbers + dates]
    many = [name for name in strings if split.X[name].nunique() > _MANY_LEVELS]
    folds = KFold(5, shuffle=True, random_state=0)
    means = TargetEncoder(target_type="continuous" if split.is_regression else "auto", cv=folds)
    branches: list[tuple[list[Any], Any]] = [
        ([_filled(), OneHotEncoder(min_frequency=3, handle_unknown="infrequent_if_exist")], strings),
        ([MissingIndicator()], [name for name in numbers if split.X[name].hasnans]),
        ([*_scaled(), _Ramps()], numbers),
        ([_parts("epoch"), *_scaled(), _Ramps()], dates),
        ([_parts(*(cycle[0] for cycle in _CYCLES)), *_scaled()], dates),
    ]
    for part, period, count in _CYCLES:
        knots = np.linspace([0] * len(dates), period, count + 1)
        branches.append(
            ([_parts(part), SplineTransformer(degree=1, knots=knots, extrapolation="periodic")], dates)
        )
    branches.append(([_filled(), means, StandardScaler()], many))
    for name in many:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4))
        branches.append(([_filled(), grams, TruncatedSVD(30, random_state=0)], name))
    used = [(make_pipeline(*steps), columns) for steps, columns in branches if len(columns)]
    return through(make_column_transformer(*used), split)
