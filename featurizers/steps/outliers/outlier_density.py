import math
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from ...core.blocks import Floats, Ints
from ...errors import require
from ...models.standard import Units
from ...program import Node
from ...training.data import Data
from ._score import Scored, log_sum_exp
from ._stored_rows import KnownByValues, StoredRowsScore

_LEAST_BANDWIDTH = 1e-6


@dataclass(frozen=True)
class Kernels:
    points: Floats
    bandwidth: float
    numbers: Ints | None = None


class OutlierDensity(StoredRowsScore):
    """The negative log of a Gaussian kernel density estimate.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns. **The version stores a sample of up to
    `max_rows` training rows.**

    A transform gives the score of scikit-learn's `KernelDensity`, negated. For the threshold, later steps and the
    training set, a stored row is scored without its own kernel: with it, training rows would look far more
    ordinary than new ones. So train on `training_set`, and not on a `transform` of the training table.

    >>> featurizer = fit({"x": [1, 2, 2, 3]}, steps=[{"kind": "outlier_density", "keep": False}])
    >>> featurizer.transform({"x": [2.1, 7]}).round(1).tolist()
    [[1.2, 0.0], [29.9, 1.0]]
    """

    kind: Literal["outlier_density"] = "outlier_density"
    bandwidth: float | None = Field(
        default=None,
        ge=_LEAST_BANDWIDTH,
        le=1e6,
        description="Each kernel's deviation, in standard units. Left out: Scott's rule.",
    )
    max_rows: int = Field(default=5000, ge=2, le=50_000, description="The size of the sample.")

    example = {"kind": "outlier_density", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Scored[Kernels]:
        sample = self.sample(data, self.max_rows)
        width, count = sample.block.shape
        bandwidth = self.bandwidth or count ** (-1 / (width + 4))
        return self.with_threshold(sample, Kernels(sample.rows, bandwidth, sample.numbers))

    def score_distances(self, model: Kernels, squared: Node) -> Node:
        (count, width), variance = model.points.shape, model.bandwidth**2
        log_volume: float = math.log(count) + width / 2 * math.log(2 * math.pi * variance)
        return log_volume - log_sum_exp(squared * (-0.5 / variance))

    def explain_model(self, model: Kernels, units: Units) -> dict[str, Any]:
        return {"stored_rows": len(model.points), "bandwidth": model.bandwidth}

    def check_model(self, model: Kernels, width: int) -> None:
        super().check_model(model, width)
        require(_LEAST_BANDWIDTH <= model.bandwidth < math.inf, "the bandwidth is positive")


class OutlierDensityRevision1(KnownByValues, OutlierDensity):
    kind: Literal["outlier_density"] = "outlier_density"
