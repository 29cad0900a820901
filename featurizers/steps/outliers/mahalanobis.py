from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...models.standard import CoMomentsIn, Units, require_shapes
from ...program import Node, ops
from ...training.data import Data
from ._score import OutlierScore, Sample, Scored, fitting_model, sum_of_squares

_SAMPLE_ROWS = 100_000
_ROBUST_ROWS = 10_000
_NO_VARIANCE = 1e-12


@dataclass(frozen=True)
class Ellipsoid:
    centre: Floats
    whitening: Floats  # (features, features): makes the covariance the identity


class Mahalanobis(OutlierScore):
    """The distance from the training mean, in deviations along the axes of the training covariance.

    Adds `<name>:score` and `<name>:flag`. The covariance is that of all complete rows; the flag's threshold
    comes from a sample of up to 100,000. `robust` uses the minimum covariance determinant of up to 10,000 rows,
    which outliers in training do not stretch. Where half of the rows share a value that estimate collapses, and
    the plain one is used, with a warning.

    Unlike scikit-learn, it gives the distance and not its square, and a direction without variance is not
    ignored: it gets the variance `ridge`, so a constant column that moves is noticed.

    >>> featurizer = fit({"x": [1, 3, 1, 3]}, steps=[{"kind": "mahalanobis", "keep": False}])
    >>> featurizer.transform({"x": [2, 7]}).tolist()
    [[0.0, 0.0], [5.0, 1.0]]
    """

    kind: Literal["mahalanobis"] = "mahalanobis"
    robust: bool = Field(default=False, description="Estimate the mean and covariance from the densest half.")
    ridge: float = Field(
        default=1e-6, ge=1e-12, le=1, description="The least variance of any direction, in standard units."
    )

    example = {"kind": "mahalanobis", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Scored[Ellipsoid]:
        data.check_matrix(len(data.inputs), "features")
        sample = self.sample(data, _ROBUST_ROWS if self.robust else _SAMPLE_ROWS)
        model = self._robust(sample) if self.robust else None
        if model is None:
            comoments = sample.data.compute(CoMomentsIn(sample.units))
            model = Ellipsoid(comoments.mean, self._whitening(comoments.covariance))
        return self.with_threshold(sample, model)

    def _whitening(self, covariance: Floats) -> Floats:
        variances, axes = np.linalg.eigh(covariance)
        return np.ascontiguousarray(axes / np.sqrt(np.maximum(variances, self.ridge)))

    def _robust(self, sample: Sample) -> Ellipsoid | None:
        from sklearn.covariance import MinCovDet

        # Outliers inflate the deviation, and the ordinary rows would seem to have no variance at all.
        low, middle, high = np.quantile(sample.block, [0.25, 0.5, 0.75], axis=1)
        spread = np.where(high > low, high - low, 1.0)
        rows = (sample.rows - middle) / spread
        basis = _directions_that_vary(rows)
        try:
            with fitting_model():
                found = MinCovDet(random_state=sample.data.seed).fit(rows @ basis)
            usable = np.linalg.eigvalsh(found.covariance_)[0] > _NO_VARIANCE
        except ValueError:
            usable = False
        if not usable:
            detail = "Too many rows share a value for a robust covariance, so the plain one is used."
            sample.data.warn("not_robust", detail)
            return None
        whitening = self._whitening(basis @ found.covariance_ @ basis.T)
        return Ellipsoid(sample.rows[found.support_].mean(axis=0), whitening / spread[:, None])

    def score(self, model: Ellipsoid, x: Node) -> Node:
        return ops.sqrt(sum_of_squares(ops.matmul(x - model.centre, model.whitening)))

    def explain_model(self, model: Ellipsoid, units: Units) -> dict[str, Any]:
        return {"mean": model.centre * units.divisor + units.shift}

    def check_model(self, model: Ellipsoid, width: int) -> None:
        require_shapes((model.centre, (width,)), (model.whitening, (width, width)))


def _directions_that_vary(rows: Floats) -> Floats:
    """An orthonormal basis without constant and redundant columns, which the robust estimate cannot take."""
    steps = rows - rows[np.abs(rows).max(axis=1).argmin()]
    steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1.0)  # or one wild row would hide the rest
    variances, axes = np.linalg.eigh(steps.T @ steps / len(steps))
    varies = variances > _NO_VARIANCE
    return np.eye(len(axes)) if varies.all() else axes[:, varies]
