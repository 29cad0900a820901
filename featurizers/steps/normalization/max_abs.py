from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import require
from ...program import Node, ops
from ...step import ColumnStep
from ...training.data import Data
from ._scaling import require_finite, warn_constant


@dataclass(frozen=True)
class Magnitudes:
    max_abs: Floats


class MaxAbs(ColumnStep):
    """Divide by the largest training magnitude, so that training values lie in [-1, 1].

    Zeros stay zeros, so it takes the sparse blocks that `columns` names. A column of zeros is not divided.

    Unlike scikit-learn, a column of tiny numbers is scaled like any other.

    >>> fit({"x": [-8, 0, 2]}, steps=[{"kind": "max_abs"}]).transform({"x": [-8, 0, 2]}).tolist()
    [[-1.0], [0.0], [0.25]]
    """

    kind: Literal["max_abs"] = "max_abs"
    clip: bool = Field(default=False, description="Hold results inside [-1, 1].")

    example = {"kind": "max_abs", "columns": ["income", "lon"]}
    fits_in_slabs = True
    later_parameters = frozenset({"clip"})
    forms = ("dense", "sparse")

    def fit(self, data: Data) -> Magnitudes:
        magnitude = data.ranges().magnitude
        warn_constant(data, magnitude == 0, "always zero")
        return Magnitudes(magnitude)

    def lower(self, state: Magnitudes, x: Node, inputs: Inputs) -> Node:
        result = x / np.where(state.max_abs > 0, state.max_abs, 1.0)
        return ops.minimum(ops.maximum(result, -1.0), 1.0) if self.clip else result

    def check(self, state: Magnitudes, inputs: Inputs) -> None:
        require_finite(state.max_abs)
        require((state.max_abs >= 0).all(), "magnitudes are not negative")
