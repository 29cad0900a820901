from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...program import Node
from ...step import ColumnStep
from ...training.data import Data
from ._scaling import Middle, find_middle, require_finite


@dataclass(frozen=True)
class Centers:
    center: Floats


class Center(ColumnStep):
    """Shift each column so that its training mean, median or midrange lands on `to`.

    With `keep`, this adds a delta feature: how far a row is from the typical one.

    >>> table = {"x": [5, 10, 2, 17, 6]}
    >>> fit(table, steps=[{"kind": "center", "at": "median"}]).transform({"x": [6, 10]}).tolist()
    [[0.0], [4.0]]
    """

    kind: Literal["center"] = "center"
    at: Middle = Field(default="mean", description="The middle. The midrange is halfway from min to max.")
    to: float = Field(default=0.0, description="Where the middle lands.")

    example = {"kind": "center", "columns": ["age", "income"], "at": "median"}
    fits_in_slabs = True
    sparse_advice = "Use max_abs, or standardize with `center` false, which keep the zeros."

    def fit(self, data: Data) -> Centers:
        return Centers(find_middle(data, self.at))

    def lower(self, state: Centers, x: Node, inputs: Inputs) -> Node:
        return x - state.center + self.to if self.to else x - state.center  # the middle lands exactly

    def check(self, state: Centers, inputs: Inputs) -> None:
        require_finite(state.center)
