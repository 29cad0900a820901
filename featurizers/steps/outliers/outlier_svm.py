import math
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from ...core.blocks import Floats
from ...errors import require
from ...models.standard import Units, require_shapes
from ...program import Node, ops
from ...training.data import Data
from ._score import OutlierScore, Scored, fitting_model


@dataclass(frozen=True)
class SupportVectors:
    points: Floats
    weights: Floats
    offset: float
    gamma: float


class OutlierSvm(OutlierScore):
    """A one-class SVM with a Gaussian kernel. The score is its decision function, negated.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns, and fits on a sample of up to `max_rows`
    rows. The score levels off far from the data. **The version stores the support vectors, which are training
    rows: a share of about `nu` of the sample.**

    >>> featurizer = fit({"x": [1, 2, 2, 2, 3]}, steps=[{"kind": "outlier_svm", "keep": False}])
    >>> featurizer.transform({"x": [2, 7]})[:, 1].tolist()
    [0.0, 1.0]
    """

    kind: Literal["outlier_svm"] = "outlier_svm"
    nu: float = Field(default=0.5, ge=1e-4, lt=1, description="The share of rows left outside the boundary.")
    gamma: float | None = Field(
        default=None,
        gt=0,
        le=1e6,
        description="The kernel is exp(−gamma · distance²). Left out: 1 / columns.",
    )
    max_rows: int = Field(default=5000, ge=2, le=50_000, description="The size of the sample.")

    example = {"kind": "outlier_svm", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Scored[SupportVectors]:
        from sklearn.svm import OneClassSVM

        sample = self.sample(data, self.max_rows)
        gamma = self.gamma or 1 / len(sample.block)
        with fitting_model():
            svm = OneClassSVM(nu=self.nu, gamma=gamma).fit(sample.rows)
        model = SupportVectors(svm.support_vectors_, svm.dual_coef_[0], float(svm.offset_[0]), gamma)
        return self.with_threshold(sample, model)

    def score(self, model: SupportVectors, x: Node) -> Node:
        kernels = ops.exp(ops.squared_distances(x, model.points) * -model.gamma)
        return model.offset - ops.reduce("sum", kernels * model.weights)

    def explain_model(self, model: SupportVectors, units: Units) -> dict[str, Any]:
        return {"support_vectors": len(model.points), "gamma": model.gamma}

    def check_model(self, model: SupportVectors, width: int) -> None:
        count = len(model.points)
        require_shapes((model.points, (count, width)), (model.weights, (count,)))
        require(0 < model.gamma < math.inf and math.isfinite(model.offset), "gamma and the offset are finite")
