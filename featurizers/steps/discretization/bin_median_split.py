from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...numerics.edges import quantile_edges
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import Binning


class BinMedianSplit(Binning):
    """Cut at the median, then cut each side at its own median, `depth` times over.

    Without ties this is close to `bin_quantile`. With a heavily tied value, the rest of the column still gets
    bins of its own. Where the median is the tied value at an end, the cut goes beside that tie.

    >>> featurizer = fit({"x": [1, 2, 3, 4, 5, 6, 7, 8]}, steps=[{"kind": "bin_median_split", "depth": 2}])
    >>> featurizer.parameters["steps"][0]["columns"]["x"]["edges"]
    [2.5, 4.5, 6.5]
    """

    kind: Literal["bin_median_split"] = "bin_median_split"
    depth: int = Field(default=3, ge=1, le=13, description="Rounds of cutting: up to 2^depth bins.")

    example = {"kind": "bin_median_split", "columns": ["age", "income"], "depth": 2}

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [np.array(self._split(values, self.depth)) for values in data.sorted_columns()]

    def _split(self, values: Floats, depth: int) -> list[float]:
        if not depth or values[0] == values[-1]:
            return []
        (edge,) = quantile_edges(values, 2, self.closed)
        below = values.searchsorted(edge, side=self.closed)
        return [*self._split(values[:below], depth - 1), edge, *self._split(values[below:], depth - 1)]
