"""What the scalers share: one formula, and one rule for constant columns."""

from typing import Literal, TypeAlias

import numpy as np

from ...core.blocks import Block, Bools, Floats, Form, with_values
from ...core.notices import Report
from ...errors import FitError, require
from ...step import Kernel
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


def compile_scaling(shift: Floats | None, divisor: Floats, form: Form) -> Kernel:
    """(x - shift) / divisor for each feature. Sparse blocks take no shift."""
    if form == "sparse":
        return lambda block, report: with_values(block, block.data / divisor[block.indices])
    divisors = divisor[:, None]
    if shift is None:
        return lambda block, report: block / divisors
    shifts = shift[:, None]

    def scale(block: Floats, report: Report) -> Block:
        result = block - shifts
        result /= divisors
        return result

    return scale


def require_finite(*arrays: Floats) -> None:
    require(all(each.ndim == 1 and np.isfinite(each).all() for each in arrays), "learned values are finite")


def compile_over_range(shift: Floats, low: Floats, high: Floats, constant: Bools) -> Kernel:
    """(x - shift) / (high - low) for a dense block, also where that range is itself beyond float64."""
    halved = high / 2 - low / 2 > np.finfo(np.float64).max / 2
    factor = np.where(halved, 0.5, 1.0)
    scale = compile_scaling(shift * factor, np.where(constant, 1.0, high * factor - low * factor), "dense")
    if not halved.any():
        return scale
    return lambda block, report: scale(block * factor[:, None], report)


def compile_weighting(weights: Floats, form: Form) -> Kernel:
    """x * weight for each feature."""
    if form == "sparse":
        return lambda block, report: with_values(block, block.data * weights[block.indices])
    factors = weights[:, None]
    return lambda block, report: block * factors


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
