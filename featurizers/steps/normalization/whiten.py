from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs, Output
from ...errors import require
from ...program import Node, ops
from ...step import Step, by_column
from ...training.data import Data
from ._axes import axes_of_covariance, pad_axes, warn_no_variance


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    weights: Floats  # (features, outputs)
    variances: Floats  # of the principal axes that have any


class Whiten(Step):
    """Decorrelate the columns and give each unit variance: the training covariance becomes the identity.

    ZCA stays as near to the inputs as whitening can, so output `i` resembles input `i` and images still look
    like images. The `pca` method gives the principal components, largest first. A direction with no variance in
    training gives 0, with a warning, so a dead pixel that lights up changes nothing.

    Unlike scikit-learn's `PCA(whiten=True)`, variances divide by n, and empty directions are not blown up.

    >>> table = {"a": [0, 0, 4, 4], "b": [0, 2, 0, 2]}
    >>> fit(table, steps=[{"kind": "whiten"}]).transform(table).round(9).tolist()
    [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]
    """

    kind: Literal["whiten"] = "whiten"
    method: Literal["zca", "pca"] = Field(default="zca", description="Keep the inputs' axes, or turn them.")
    epsilon: float = Field(
        default=0.0, ge=0, description="Added to each direction's variance, so that faint ones stay faint."
    )

    example = {"kind": "whiten", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Whitening:
        axes, weights = axes_of_covariance(data.complete())
        width = len(data.inputs)
        warn_no_variance(data, width - len(axes.variances))
        weights *= np.sqrt(axes.variances / (axes.variances + self.epsilon))
        weights = weights @ axes.directions.T if self.method == "zca" else pad_axes(weights, width)
        return Whitening(axes.mean, weights, axes.variances)

    def outputs(self, state: Whitening, inputs: Inputs) -> list[Output]:
        return [Output("joint", label=f":{index}") for index in range(len(inputs))]

    def lower(self, state: Whitening, x: Node, inputs: Inputs) -> Node:
        return ops.matmul(x - state.mean, state.weights)

    def explain(self, state: Whitening, inputs: Inputs) -> dict[str, Any]:
        return {
            "rank": len(state.variances),
            "variances": state.variances,
            "columns": by_column(inputs, mean=state.mean),
        }

    def check(self, state: Whitening, inputs: Inputs) -> None:
        width = len(inputs)
        require(state.mean.shape == (width,) and state.weights.shape == (width, width), "weights are square")
        require(np.isfinite(state.mean).all() and np.isfinite(state.weights).all(), "weights are finite")
