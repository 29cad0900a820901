from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...errors import FitError
from ...numerics.edges import width_edges
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import MAX_BINS, Binning


class BinWidth(Binning):
    """Bins of equal width over the training range.

    Unlike scikit-learn, edges are worked out in decimal, so round ones are round: on [0, 1], 0.3 is in bin 3.

    >>> fit({"x": [0, 1]}, steps=[{"kind": "bin_width"}]).transform({"x": [0.3, 0.7, 25]}).tolist()
    [[3.0], [7.0], [9.0]]
    """

    kind: Literal["bin_width"] = "bin_width"
    bins: int = Field(default=10, ge=1, le=MAX_BINS, description="How many bins.")
    scale: Literal["linear", "log"] = Field(
        default="linear", description="Equal differences, or equal ratios."
    )

    example = {"kind": "bin_width", "columns": ["age"], "bins": 5}

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        if self.scale == "log" and (ranges.min <= 0).any():
            name = data.names[int(np.argmax(ranges.min <= 0))]
            raise FitError(
                f"{name!r} has values of zero or less, which a log scale cannot hold. Put log1p before a "
                "linear scale.",
                column=name,
            )
        bounds = zip(ranges.min.tolist(), ranges.max.tolist(), ranges.constant, strict=True)
        return [
            np.empty(0) if constant else width_edges(low, high, self.bins, self.scale == "log")
            for low, high, constant in bounds
        ]
