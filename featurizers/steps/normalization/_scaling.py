"""What the scalers share: one rule for constant columns, and their checks."""

from typing import Literal, TypeAlias

import numpy as np

from ...core.blocks import Bools, Floats
from ...errors import FitError, require
from ...program import Node
from ...training.data import Data

Middle: TypeAlias = Literal["mean", "median", "midrange"]


def warn_constant(data: Data, constant: Bools, how: str = "constant") -> None:
    """Warn once for each column that has constant features, which are shifted but not divided."""
    counts: dict[str, int] = {}
    for index in np.flatnonzero(constant).tolist():
        column = data.inputs.features[index].column
        counts[column] = counts.get(column, 0) + 1
    for column, count in counts.items():
        what = f"{count} features of {column!r} are" if count > 1 else f"{column!r} is"
        data.warn("constant_column", f"{what} {how} in training, and so not divided.", column, count)


def require_finite(*arrays: Floats) -> None:
    require(all(each.ndim == 1 and np.isfinite(each).all() for each in arrays), "learned values are finite")


def over_range(x: Node, shift: Floats, low: Floats, high: Floats, constant: Bools) -> Node:
    """(x - shift) / (high - low), also where that range is itself beyond float64."""
    halved = high / 2 - low / 2 > np.finfo(np.float64).max / 2
    factor = np.where(halved, 0.5, 1.0)
    divisor = np.where(constant, 1.0, high * factor - low * factor)
    return ((x * factor if halved.any() else x) - shift * factor) / divisor


def find_middle(data: Data, at: Middle) -> Floats:
    if at == "median":
        return data.quantiles([0.5])[:, 0]
    if at == "mean":
        return data.moments().mean
    ranges = data.ranges()
    return ranges.min / 2 + ranges.max / 2


def refuse_unless(usable: Bools, data: Data, what: str) -> None:
    """Fail the fit on the first feature whose `what`, such as its variance, overflowed or vanished."""
    if not usable.all():
        name = data.names[int(usable.argmin())]
        raise FitError(f"The {what} of {name!r} is beyond float64. Rescale it first.", column=name)


def warn_outside_domain(data: Data, index: int, values: str) -> None:
    feature = data.inputs.features[index]
    detail = f"{feature.name!r} has values of {values}, outside this step's domain. They become missing."
    data.warn("non_finite", detail, feature.column)
