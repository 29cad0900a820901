from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...errors import FitError
from ...models.standard import Units
from ...numerics.distances import reduce_distances
from ...program import Node, ops
from ...training.data import Data
from ._score import Scored
from ._stored_rows import KnownByValues, StoredRowsScore

_CORE_SHARE = 0.9


@dataclass(frozen=True)
class CorePoints:
    points: Floats
    eps: float
    numbers: Ints | None = None


class OutlierDbscan(StoredRowsScore):
    """The distance to the nearest of DBSCAN's core points: rows with `min_samples` rows within `eps`.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns, and fits on a sample of up to `max_rows`
    rows. **The version stores the core points, which are training rows.**

    Unlike scikit-learn, the default `eps` comes from the data. For the threshold, later steps and the training
    set, a core point is not its own neighbour: most training rows would score 0, which new rows seldom do. So
    train on `training_set`, and not on a `transform` of the training table.

    >>> step = {"kind": "outlier_dbscan", "min_samples": 3, "keep": False}
    >>> fit({"x": [1, 3] * 5}, steps=[step]).transform({"x": [3, 7]}).tolist()
    [[0.0, 0.0], [4.0, 1.0]]
    """

    kind: Literal["outlier_dbscan"] = "outlier_dbscan"
    eps: float | None = Field(
        default=None,
        gt=0,
        description="The radius, in standard units. Left out: one that makes nine rows in ten core points.",
    )
    min_samples: int = Field(
        default=5, ge=1, description="Rows within `eps` of a core point, itself included."
    )
    max_rows: int = Field(default=5000, ge=2, le=50_000, description="The size of the sample.")

    example = {"kind": "outlier_dbscan", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Scored[CorePoints]:
        sample = self.sample(data, self.max_rows)
        rows, place = sample.rows, self.min_samples - 1
        if len(rows) < self.min_samples:
            raise FitError(f"There are {len(rows):,} rows to fit on. Set `min_samples` to that or less.")
        # Only the core points are needed. DBSCAN itself would hold every neighbourhood, which is quadratic.
        reach = np.sqrt(
            reduce_distances(sample.block, rows, lambda each: np.partition(each, place)[:, place].copy())
        )
        eps = self.eps or float(np.quantile(reach, _CORE_SHARE))
        if eps < reach.min():
            raise FitError(
                f"No row has {self.min_samples} rows within {eps:g} deviations. Raise `eps` above "
                f"{reach.min():.3g}, or leave it out."
            )
        core = reach <= eps
        return self.with_threshold(sample, CorePoints(rows[core], eps, sample.numbers[core]))

    def score_distances(self, model: CorePoints, squared: Node) -> Node:
        return ops.sqrt(ops.reduce("min", squared))

    def explain_model(self, model: CorePoints, units: Units) -> dict[str, Any]:
        return {"core_points": len(model.points), "eps": model.eps}


class OutlierDbscanRevision1(KnownByValues, OutlierDbscan):
    kind: Literal["outlier_dbscan"] = "outlier_dbscan"
