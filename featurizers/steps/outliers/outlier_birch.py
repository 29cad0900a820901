import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...models.standard import Units, require_shapes
from ...program import Node, ops
from ...training.data import Data
from ._clusters import nearest_centres, populated
from ._score import OutlierScore, Scored, fitting_model

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Subclusters:
    centres: Floats
    radius: float


class OutlierBirch(OutlierScore):
    """The distance to the nearest of BIRCH's subclusters.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns, and fits on a sample of up to 20,000
    rows. As in any BIRCH, the subclusters depend on the order of the rows. The version stores their centres,
    which are training rows where a subcluster holds one distinct row.

    Unlike scikit-learn, the default radius grows with the number of columns, and subclusters of fewer than
    `min_rows` rows are dropped. Otherwise most rows of a wide table, and every outlier, would be their own.

    >>> featurizer = fit({"x": [1, 3] * 5}, steps=[{"kind": "outlier_birch", "keep": False}])
    >>> featurizer.transform({"x": [3, 7]}).tolist()
    [[0.0, 0.0], [4.0, 1.0]]
    """

    kind: Literal["outlier_birch"] = "outlier_birch"
    threshold: float | None = Field(
        default=None,
        gt=0,
        le=1e6,
        description="A subcluster's largest radius, in standard units. Left out: 0.5 √columns.",
    )
    branching_factor: int = Field(default=50, ge=2, le=1000, description="Subclusters in a node of the tree.")
    min_rows: int = Field(
        default=5, ge=1, description="Smaller subclusters are taken for outliers, and dropped."
    )

    example = {"kind": "outlier_birch", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Scored[Subclusters]:
        from sklearn.cluster import Birch

        sample = self.sample(data, _SAMPLE_ROWS)
        radius = self.threshold or 0.5 * math.sqrt(len(sample.block))
        birch = Birch(
            threshold=radius, branching_factor=self.branching_factor, n_clusters=None, compute_labels=False
        )
        with fitting_model():
            centres = birch.fit(sample.rows).subcluster_centers_
        sizes = np.bincount(nearest_centres(sample.block, centres)[0], minlength=len(centres))
        return self.with_threshold(sample, Subclusters(centres[populated(sizes, self.min_rows)], radius))

    def score(self, model: Subclusters, x: Node) -> Node:
        return ops.sqrt(ops.reduce("min", ops.squared_distances(x, model.centres)))

    def explain_model(self, model: Subclusters, units: Units) -> dict[str, Any]:
        return {"subclusters": len(model.centres), "radius": model.radius}

    def check_model(self, model: Subclusters, width: int) -> None:
        require_shapes((model.centres, (len(model.centres), width)))
