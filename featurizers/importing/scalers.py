"""The transformers that give one number for each number, and the projections."""

from typing import Any

import numpy as np

from ..core.blocks import Floats
from ..steps.discretization.threshold import Threshold, Thresholds
from ..steps.normalization.max_abs import Magnitudes, MaxAbs
from ..steps.normalization.min_max import Bounds, MinMax
from ..steps.normalization.pca import Components, Pca
from ..steps.normalization.power import Power, Powers
from ..steps.normalization.robust_scale import Quartiles, RobustScale
from ..steps.normalization.standardize import Spread, Standardize
from ..steps.normalization.unit_length import UnitLength
from .builder import Builder, Column, no_state

_EPSILON = float(np.finfo(np.float64).eps)


def floats(values: Any) -> Floats:
    return np.array(values, dtype=np.float64, order="C")


def standard_scaler(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    mean = fitted.mean_ if fitted.with_mean else None
    return _standardized(builder, columns, mean, fitted.scale_ if fitted.with_std else None)


def _standardized(builder: Builder, columns: list[Column], mean: Any, scale: Any) -> list[Column]:
    means = np.zeros(len(columns)) if mean is None else floats(mean)
    scales = np.ones(len(columns)) if scale is None else floats(scale)
    step = Standardize(center=mean is not None)
    return builder.replace(
        step, columns, lambda at, _: Spread(means[at], scales[at], np.zeros(len(at), bool))
    )


def robust_scaler(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    if fitted.center_ is None or fitted.scale_ is None:
        return _standardized(builder, columns, fitted.center_, fitted.scale_)
    median, scale = floats(fitted.center_), floats(fitted.scale_)
    return builder.replace(
        RobustScale(), columns, lambda at, _: Quartiles(median[at], scale[at], np.zeros(len(at), bool))
    )


def min_max_scaler(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    low, high, scale, offset = map(floats, (fitted.data_min_, fitted.data_max_, fitted.scale_, fitted.min_))
    step = MinMax(range=fitted.feature_range, clip=fitted.clip)
    return builder.replace(
        step, columns, lambda at, _: Bounds(low[at], high[at], low[at] == high[at], scale[at], offset[at])
    )


def max_abs_scaler(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    step = MaxAbs(clip=getattr(fitted, "clip", False))
    return builder.replace(step, columns, lambda at, _: Magnitudes(floats(fitted.scale_)[at]))


def normalizer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    # scikit-learn leaves a dense row alone if its norm is only rounding error.
    step = UnitLength(norm=fitted.norm, min_norm=0.0 if columns[0].sparse else 10 * _EPSILON)
    return builder.replace(step, columns, no_state)


def binarizer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    # Ours is the least value that gives 1, and theirs the greatest that gives 0.
    least = float(np.nextafter(float(fitted.threshold), np.inf))
    return builder.replace(Threshold(at=least), columns, lambda at, _: Thresholds(np.full(len(at), least)))


def power_transformer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    step = Power(method=fitted.method.replace("-", "_"))
    columns = builder.replace(step, columns, lambda at, _: Powers(floats(fitted.lambdas_)[at]))
    return standard_scaler(fitted._scaler, builder, columns) if fitted.standardize else columns


def pca(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    columns = _projected(fitted, builder, columns, floats(fitted.mean_))
    if not fitted.whiten:
        return columns
    return _standardized(builder, columns, None, np.maximum(np.sqrt(fitted.explained_variance_), _EPSILON))


def truncated_svd(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    return _projected(fitted, builder, columns, np.zeros(len(columns)))


def _projected(fitted: Any, builder: Builder, columns: list[Column], mean: Floats) -> list[Column]:
    variances, share = floats(fitted.explained_variance_), float(fitted.explained_variance_ratio_.sum())
    total = float(variances.sum()) / share if share > 0 else 0.0
    state = Components(mean, floats(fitted.components_.T), variances, total)
    projected = builder.replace(Pca(components=len(variances)), columns, lambda at, _: state)
    return [Column(each.name) for each in projected]
