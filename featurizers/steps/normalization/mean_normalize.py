from dataclasses import dataclass
from typing import Literal

from ...core.blocks import Bools, Floats
from ...core.features import Inputs
from ...errors import require
from ...program import Node
from ...step import ColumnStep
from ...training.data import Data
from ._scaling import over_range, require_finite, warn_constant


@dataclass(frozen=True)
class MeanAndRange:
    mean: Floats
    min: Floats
    max: Floats
    constant: Bools


class MeanNormalize(ColumnStep):
    """Subtract the training mean and divide by the training range: (x - mean) / (max - min).

    >>> table = {"x": [5, 10, 2, 17, 6]}
    >>> fit(table, steps=[{"kind": "mean_normalize"}]).transform({"x": [5, 2, 17]}).tolist()
    [[-0.2], [-0.4], [0.6]]
    """

    kind: Literal["mean_normalize"] = "mean_normalize"

    example = {"kind": "mean_normalize", "columns": ["age", "income"]}
    fits_in_slabs = True
    sparse_advice = "Use max_abs, which keeps the zeros."

    def fit(self, data: Data) -> MeanAndRange:
        moments = data.moments()
        warn_constant(data, moments.constant)
        return MeanAndRange(moments.mean, moments.min, moments.max, moments.constant)

    def lower(self, state: MeanAndRange, x: Node, inputs: Inputs) -> Node:
        return over_range(x, state.mean, state.min, state.max, state.constant)

    def check(self, state: MeanAndRange, inputs: Inputs) -> None:
        require_finite(state.mean, state.min, state.max)
        require(((state.min < state.max) | state.constant).all(), "each minimum is below its maximum")
