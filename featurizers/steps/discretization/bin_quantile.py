from typing import Literal

from pydantic import Field

from ...core.blocks import Floats
from ...numerics.edges import quantile_edges_of_each
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import MAX_BINS, Binning


class BinQuantile(Binning):
    """Bins that hold equal shares of the training values.

    Ties never leave an empty bin, so there may be fewer than `bins`; two distinct values give two or more.

    Unlike scikit-learn, quantiles interpolate linearly, all rows count up to `sample_rows`, and bins narrower
    than 1e-8 are kept.

    >>> featurizer = fit({"x": [3, 3, 3, 8, 8, 8, 8]}, steps=[{"kind": "bin_quantile", "bins": 4}])
    >>> featurizer.transform({"x": [3, 8]}).tolist()
    [[0.0], [1.0]]
    """

    kind: Literal["bin_quantile"] = "bin_quantile"
    bins: int = Field(default=10, ge=1, le=MAX_BINS, description="How many bins, at most.")

    example = {"kind": "bin_quantile", "columns": ["age", "income"], "bins": 4}

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [
            cuts
            for tile in data.sorted_tiles()
            for cuts in quantile_edges_of_each(tile, self.bins, self.closed)
        ]
