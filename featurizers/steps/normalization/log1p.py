from typing import Literal

import numpy as np

from ...core.features import Inputs
from ...program import Node, ops
from ...step import ColumnStep, NoState
from ...training.data import Data
from ._scaling import warn_outside_domain


class Log1p(ColumnStep):
    """The natural logarithm of 1 + x, which draws in a long right tail, as of counts or prices.

    Values of -1 or less become missing, with a warning. Zeros stay zeros, so it takes the sparse blocks that
    `columns` names.

    >>> table = {"x": [0, 9, 99]}
    >>> fit(table, steps=[{"kind": "log1p"}]).transform(table).round(3).tolist()
    [[0.0], [2.303], [4.605]]
    """

    kind: Literal["log1p"] = "log1p"

    example = {"kind": "log1p", "columns": ["income", "visits"]}
    fits_in_slabs = True
    forms = ("dense", "sparse")

    def fit(self, data: Data) -> NoState:
        for index in np.flatnonzero(data.ranges().min <= -1).tolist():
            warn_outside_domain(data, index, "-1 or less")
        return NoState()

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        return ops.log1p(ops.maximum(x, -1.0))  # infinite below the domain too, and so reported
