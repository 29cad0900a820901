import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...errors import require
from ...models.kmeans import distinct_rows
from ...models.standard import Units, require_shapes
from ...program import Node, ops
from ...training.data import Data
from ._held_out import HeldOutScore
from ._score import Sample, Scored, fitting_model, log_sum_exp, sum_of_squares

_SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    factors: Floats  # each component's Cholesky factor of the precision, or just its diagonal


class OutlierMixture(HeldOutScore):
    """The negative log density of a mixture of Gaussians.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns, and fits on a sample of up to 50,000
    rows. Outliers in training can get a component of their own, so fit it on rows that you trust.

    Unlike scikit-learn's `reg_covar`, `ridge` defaults to 0.001, so that a row next to many duplicates gets a
    modest score.

    >>> step = {"kind": "outlier_mixture", "components": 2, "keep": False}
    >>> fit({"x": [0, 1, 2, 20, 21, 22]}, steps=[step]).transform({"x": [1, 11, 21]})[:, 1].tolist()
    [0.0, 1.0, 0.0]
    """

    kind: Literal["outlier_mixture"] = "outlier_mixture"
    components: int = Field(default=3, ge=1, le=200, description="How many Gaussians, at most.")
    covariance: Literal["full", "tied", "diag", "spherical"] = Field(
        default="full", description="A matrix each, one for all, variances only, or one variance each."
    )
    ridge: float = Field(
        default=1e-3, ge=1e-12, le=1, description="Added to each variance, in standard units."
    )

    example = {"kind": "outlier_mixture", "columns": ["age", "income", "height"], "components": 2}

    @property
    def _diagonal(self) -> bool:
        return self.covariance in ("diag", "spherical")

    def fit(self, data: Data) -> Scored[Mixture]:
        if not self._diagonal:
            data.check_matrix(self.components * len(data.inputs), "covariance rows")
        return self.learned_with_threshold(self.sample(data, _SAMPLE_ROWS))

    def learn(self, sample: Sample) -> Mixture:
        from sklearn.mixture import GaussianMixture

        width, count = len(sample.block), min(self.components, len(distinct_rows(sample.block)[0]))
        mixture = GaussianMixture(
            count, covariance_type=self.covariance, reg_covar=self.ridge, random_state=sample.data.seed
        )
        with fitting_model():
            factors = mixture.fit(sample.rows).precisions_cholesky_
        if self._diagonal:
            factors = np.broadcast_to(factors.reshape(count, -1), (count, width))
        else:
            factors = np.broadcast_to(factors, (count, width, width))
        return Mixture(mixture.weights_, mixture.means_, np.ascontiguousarray(factors))

    def _diagonals(self, model: Mixture) -> Floats:
        return model.factors if self._diagonal else model.factors.diagonal(axis1=1, axis2=2)

    def score(self, model: Mixture, x: Node) -> Node:
        heights = np.log(model.weights) + np.log(self._diagonals(model).copy()).sum(axis=1)
        heights -= x.width / 2 * math.log(2 * math.pi)
        squared = [
            sum_of_squares((x - mean) * factor if self._diagonal else ops.matmul(x - mean, factor))
            for mean, factor in zip(model.means, model.factors, strict=True)
        ]
        return -log_sum_exp(heights - 0.5 * ops.concat(squared))

    def explain_model(self, model: Mixture, units: Units) -> dict[str, Any]:
        return {"weights": model.weights, "means": model.means * units.divisor + units.shift}

    def check_model(self, model: Mixture, width: int) -> None:
        count = len(model.weights)
        factors = (count, width) if self._diagonal else (count, width, width)
        require_shapes((model.weights, (count,)), (model.means, (count, width)), (model.factors, factors))
        require(
            (model.weights > 0).all() and (self._diagonals(model) > 0).all(),
            "weights and scales are positive",
        )


class OutlierMixtureRevision1(OutlierMixture):
    revision = 1
