from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import NUMERIC, Inputs
from ...errors import FitError, require
from ...program import Node
from ...statistics.association import chi_square
from ...statistics.correlation import TargetMomentsOf, TargetSumsOf
from ...step import ColumnStep
from ...training.data import Data
from ..selection._selector import sums_of_counts
from ._scaling import refuse_unless, require_finite


@dataclass(frozen=True)
class ScoredWeights:
    score: Floats
    weight: Floats


class WeightByTarget(ColumnStep):
    """Multiply each feature by how strongly it goes with the target, raised to `exponent`.

    `correlation` is the magnitude of Pearson's r for a regression target. For classes it is the correlation
    ratio, which is the same number when there are two. `chi2` is the score of `select_chi2`, for counts and
    TF-IDF; it needs classes and no negative value, and spans orders of magnitude, so try an `exponent` of 0.25.
    Without `columns`, it takes every number, indicator and sparse block.

    >>> table = {"a": [1, 1, 3, 3], "b": [1, 3, 1, 3], "y": ["no", "no", "yes", "yes"]}
    >>> fit(table, steps=[{"kind": "weight_by_target"}], target="y").transform([{"a": 3, "b": 3}]).tolist()
    [[3.0, 0.0]]
    """

    kind: Literal["weight_by_target"] = "weight_by_target"
    score: Literal["correlation", "chi2"] = Field(default="correlation", description="What is measured.")
    exponent: float = Field(default=1.0, ge=0, description="Below 1 evens the weights out; 0 makes all 1.")

    example = {"kind": "weight_by_target", "columns": ["age", "visits"]}
    forms = ("dense", "sparse")
    default_types = NUMERIC

    @property
    def needs(self) -> Literal["classes", "target"]:
        return "classes" if self.score == "chi2" else "target"

    def fit(self, data: Data) -> ScoredWeights:
        if not data.is_regression and len(data.labels) < 2:
            raise FitError(
                "The target has one class, so every weight would be 0. Fit on two classes or more."
            )
        scores = chi_square(sums_of_counts(data)) if self.score == "chi2" else _correlation(data)
        weights = scores**self.exponent
        refuse_unless(np.isfinite(scores) & np.isfinite(weights), data, "weight")
        return ScoredWeights(scores, weights)

    def lower(self, state: ScoredWeights, x: Node, inputs: Inputs) -> Node:
        return x * state.weight

    def check(self, state: ScoredWeights, inputs: Inputs) -> None:
        require_finite(state.score, state.weight)
        require((state.weight >= 0).all(), "weights are not negative")


def _correlation(data: Data) -> Floats:
    if data.is_regression:
        target = data.compute(TargetMomentsOf())
        if target.constant[0]:
            raise FitError("The target is constant, so every weight would be 0. Fit on one that varies.")
        statistic = TargetSumsOf(data.moments(), target=target)
    else:
        data.check_matrix(len(data.labels), "classes")
        statistic = TargetSumsOf(data.moments(), classes=len(data.labels))
    return statistic.correlations(data.compute(statistic))
