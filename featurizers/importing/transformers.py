"""Walks a fitted transformer, with all that is nested in it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from pydantic import ValidationError
from sklearn import compose, decomposition, impute, pipeline, preprocessing
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectorMixin

from ..errors import Fault, FeaturizerError, InvalidArtifact
from ..steps.normalization.weight import Factors, Weight
from . import curves, encoders, imputer, scalers, vectorizer
from .builder import Builder, Column
from .refusal import CannotImport, Unsupported

Path = tuple[str, ...]  # the names that lead to a nested transformer

# By exact class, since a subclass may transform in any way.
_CONVERTERS: dict[type, Callable[[Any, Builder, list[Column]], list[Column]]] = {
    preprocessing.StandardScaler: scalers.standard_scaler,
    preprocessing.RobustScaler: scalers.robust_scaler,
    preprocessing.MinMaxScaler: scalers.min_max_scaler,
    preprocessing.MaxAbsScaler: scalers.max_abs_scaler,
    preprocessing.Normalizer: scalers.normalizer,
    preprocessing.Binarizer: scalers.binarizer,
    preprocessing.PowerTransformer: scalers.power_transformer,
    decomposition.PCA: scalers.pca,
    decomposition.TruncatedSVD: scalers.truncated_svd,
    preprocessing.KBinsDiscretizer: curves.k_bins_discretizer,
    preprocessing.QuantileTransformer: curves.quantile_transformer,
    preprocessing.SplineTransformer: curves.spline_transformer,
    preprocessing.PolynomialFeatures: curves.polynomial_features,
    preprocessing.OneHotEncoder: encoders.one_hot_encoder,
    preprocessing.OrdinalEncoder: encoders.ordinal_encoder,
    preprocessing.TargetEncoder: encoders.target_encoder,
    impute.SimpleImputer: imputer.simple_imputer,
    TfidfVectorizer: vectorizer.tfidf_vectorizer,
}


def refuse_unknown(fitted: Any, path: Path = ()) -> None:
    """Raise for the first transformer that has no counterpart, before any of them is run."""
    if type(fitted) is pipeline.Pipeline:
        for name, step in fitted.steps:
            refuse_unknown(step, (*path, name))
    elif type(fitted) is compose.ColumnTransformer:
        for name, branch, _ in _branches(fitted) if hasattr(fitted, "transformers_") else ():
            refuse_unknown(branch, (*path, name))
    elif not (type(fitted) in _CONVERTERS or _is_selector(fitted) or _passes_through(fitted)):
        reason = "it is not among the transformers that have a counterpart here"
        if hasattr(fitted, "predict") and not hasattr(fitted, "transform"):
            reason = "it is a model. Import the steps before it, such as pipeline[:-1]"
        elif isinstance(fitted, preprocessing.FunctionTransformer):
            reason = "it runs a function, and a version holds no code"
        raise refusal(fitted, path, reason)


def convert(fitted: Any, builder: Builder, columns: list[Column], path: Path = ()) -> list[Column]:
    """Add the steps that do to the columns what `fitted` does, and give the columns of its result."""
    try:
        if _passes_through(fitted):
            return columns
        if type(fitted) is pipeline.Pipeline:
            for name, step in fitted.steps:
                columns = convert(step, builder, columns, (*path, name))
            return columns
        if type(fitted) is compose.ColumnTransformer:
            return _side_by_side(fitted, builder, columns, path)
        if _is_selector(fitted):
            return [columns[at] for at in fitted.get_support(indices=True)]
        builder.title = "__".join(path)
        return _CONVERTERS[type(fitted)](fitted, builder, builder.distinct(columns))
    except CannotImport:
        raise
    except (Unsupported, FeaturizerError, ValidationError) as error:
        raise refusal(fitted, path, _reason(error)) from None


def _side_by_side(fitted: Any, builder: Builder, columns: list[Column], path: Path) -> list[Column]:
    branches = [(name, branch, [columns[at] for at in taken]) for name, branch, taken in _branches(fitted)]
    result: list[Column] = []
    with ExitStack() as finished:
        for number, (name, branch, taken) in enumerate(branches, 1):
            with builder.holding([each for _, _, later in branches[number:] for each in later]):
                made = convert(branch, builder, taken, (*path, name))
                if (weight := (fitted.transformer_weights or {}).get(name)) is not None and made:
                    builder.title = "__".join((*path, name, "weight"))
                    made = _weighted(weight, builder, builder.distinct(made))
            finished.enter_context(builder.holding(made))
            result += made
    return [each._replace(sparse=bool(fitted.sparse_output_)) for each in result]


def _weighted(weight: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    if np.ndim(weight):
        raise Unsupported("each of its `transformer_weights` must be one number")
    step = Weight(weights={"*": float(weight)})
    return builder.replace(step, columns, lambda at, _: Factors(np.full(len(at), float(weight))))


def _branches(fitted: Any) -> list[tuple[str, Any, Sequence[int]]]:
    """Those that give features, each with the positions of its columns, however they were chosen."""
    positions = fitted._transformer_to_input_indices
    return [
        (name, branch, positions[name])
        for name, branch, _ in fitted.transformers_
        if branch != "drop" and len(positions[name])
    ]


def _passes_through(fitted: Any) -> bool:
    if type(fitted) is preprocessing.FunctionTransformer:
        return fitted.func is None
    return fitted is None or (isinstance(fitted, str) and fitted == "passthrough")


def _is_selector(fitted: Any) -> bool:
    return isinstance(fitted, SelectorMixin) and type(fitted).__module__.startswith("sklearn.")


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        option = f"`{first['loc'][0]}`" if first["loc"] else "an option"
        return f"{option} is beyond what our {error.title} step takes ({first['msg'].rstrip('.')})"
    if isinstance(error, InvalidArtifact):
        expected = error.detail.partition(": ")[2].rstrip(".")
        return f"what it learned cannot be stored ({expected}). A column without values can cause that"
    return str(error).rstrip(".")


def refusal(fitted: Any, path: Path, reason: str) -> CannotImport:
    name, step = type(fitted).__name__, "__".join(path)
    detail = f"The {name}{f' {step!r}' * bool(path)} cannot be imported, because {reason}."
    return CannotImport(detail, errors=[Fault(detail=detail, step=step or name)])
