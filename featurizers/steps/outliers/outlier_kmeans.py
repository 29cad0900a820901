from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...errors import require
from ...models.kmeans import fit_kmeans
from ...models.standard import Units, require_shapes
from ...program import Node, ops
from ...training.data import Data
from ._clusters import nearest_centres, populated
from ._held_out import HeldOutScore
from ._score import Sample, Scored

_SAMPLE_ROWS = 100_000
_COLLAPSED = 1e-6  # a spread below this, in standard units, is that of duplicates


@dataclass(frozen=True)
class Clusters:
    centres: Floats
    spreads: Floats


class OutlierKMeans(HeldOutScore):
    """The distance to the nearest k-means centre, over that cluster's spread: isolated, not merely sparse.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns, and fits on a sample of up to 100,000
    rows. A cluster's spread is the root mean square distance of its rows. A cluster of duplicates has none, and
    takes the median spread of the others.

    Unlike scikit-learn, it drops clusters of fewer than `min_rows` rows. Otherwise an outlier in training
    becomes the centre of its own cluster, and scores 0.

    >>> step = {"kind": "outlier_kmeans", "k": 2, "keep": False}
    >>> featurizer = fit({"x": [-1, 1] * 3 + [90, 110] * 3}, steps=[step])
    >>> featurizer.transform({"x": [5, 105]}).round(6).tolist()
    [[5.0, 1.0], [0.5, 0.0]]
    """

    kind: Literal["outlier_kmeans"] = "outlier_kmeans"
    k: int = Field(default=8, ge=1, le=1000, description="How many clusters, at most.")
    relative: bool = Field(default=True, description="Divide the distance by the cluster's spread.")
    min_rows: int = Field(
        default=5, ge=1, description="Smaller clusters are taken for outliers, and dropped."
    )

    example = {"kind": "outlier_kmeans", "columns": ["age", "income", "height"], "k": 3}

    def fit(self, data: Data) -> Scored[Clusters]:
        return self.learned_with_threshold(self.sample(data, _SAMPLE_ROWS))

    def learn(self, sample: Sample) -> Clusters:
        centres = fit_kmeans(sample.block, self.k, sample.data.seed)
        which, distances = nearest_centres(sample.block, centres)
        sizes = np.bincount(which, minlength=len(centres))
        kept = populated(sizes, self.min_rows)
        spreads = np.sqrt(np.bincount(which, distances**2, len(centres))[kept] / sizes[kept])
        real = spreads > _COLLAPSED
        spreads[~real] = np.median(spreads[real]) if real.any() else 1.0
        return Clusters(centres[kept], spreads)

    def score(self, model: Clusters, x: Node) -> Node:
        squared = ops.squared_distances(x, model.centres)
        distance = ops.sqrt(ops.reduce("min", squared))
        return (
            distance / ops.table(ops.reduce("argmin", squared), model.spreads) if self.relative else distance
        )

    def explain_model(self, model: Clusters, units: Units) -> dict[str, Any]:
        return {"centers": model.centres * units.divisor + units.shift, "spreads": model.spreads}

    def check_model(self, model: Clusters, width: int) -> None:
        count = len(model.centres)
        require_shapes((model.centres, (count, width)), (model.spreads, (count,)))
        require((model.spreads > 0).all(), "spreads are positive")


class OutlierKMeansRevision1(OutlierKMeans):
    revision = 1
