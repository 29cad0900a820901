from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...models.kmeans import fit_kmeans
from ...numerics.edges import cut_between, without_empty_bins
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import Binning


class BinKmeans(Binning):
    """Bins round the clusters of each column, cut halfway between neighbouring k-means centres.

    The centres start evenly spaced over the range, as in scikit-learn's `KBinsDiscretizer`, so the seed plays
    no part.

    Unlike scikit-learn, no bin is left empty, and a column with no more distinct values than `bins` gets a bin
    for each.

    >>> featurizer = fit({"x": [1, 2, 3, 20, 22]}, steps=[{"kind": "bin_kmeans", "bins": 2}])
    >>> featurizer.transform({"x": [11, 12]}).tolist()
    [[0.0], [1.0]]
    """

    kind: Literal["bin_kmeans"] = "bin_kmeans"
    bins: int = Field(default=6, ge=1, le=1000, description="How many bins, at most.")

    example = {"kind": "bin_kmeans", "columns": ["income", "lat"], "bins": 4}

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [self._edges(values, data.seed) for values in data.sorted_columns()]

    def _edges(self, values: Floats, seed: int) -> Floats:
        halves = np.linspace(values[0] / 2, values[-1] / 2, self.bins + 1)  # the whole range can overflow
        start = halves[:-1] + halves[1:]
        centres = fit_kmeans(values[None, :], self.bins, seed, start[:, None])[:, 0]
        return without_empty_bins(cut_between(centres[:-1], centres[1:], self.closed), values, self.closed)
