from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...errors import require
from ...models.standard import Units, require_shapes
from ...program import Node, ops
from ...training.data import Data
from ._held_out import HeldOutScore
from ._score import Sample, Scored, fitting_model, sum_of_squares

_SAMPLE_ROWS = 10_000
_WIDEST_DEFAULT = 16


@dataclass(frozen=True)
class Network:
    weights: list[Floats]
    biases: list[Floats]


class OutlierAutoencoder(HeldOutScore):
    """The mean squared error with which a small neural network rebuilds the row through a bottleneck.

    Adds `<name>:score` and `<name>:flag`. It standardizes the columns, and fits on a sample of up to 10,000
    rows, by L-BFGS. The hidden units are tanh, so the network cannot follow a row far beyond the training data.

    >>> line = {"x": [0, 1, 2, 3, 4], "y": [0, 2, 4, 6, 8]}
    >>> featurizer = fit(line, steps=[{"kind": "outlier_autoencoder", "keep": False}])
    >>> featurizer.transform({"x": [2, 1], "y": [4, 7]})[:, 1].tolist()
    [0.0, 1.0]
    """

    kind: Literal["outlier_autoencoder"] = "outlier_autoencoder"
    hidden: list[Annotated[int, Field(ge=1, le=512)]] | None = Field(
        default=None,
        min_length=1,
        max_length=7,
        description="The units of each hidden layer. Left out: one layer of half the columns, from 1 to 16.",
    )
    alpha: float = Field(default=0.1, ge=0, le=1e6, description="The L2 penalty on the weights.")
    max_iter: int = Field(default=200, ge=1, le=10_000, description="The most steps of the optimizer.")

    example = {"kind": "outlier_autoencoder", "columns": ["signal"], "hidden": [2], "max_iter": 30}

    def fit(self, data: Data) -> Scored[Network]:
        return self.learned_with_threshold(self.sample(data, _SAMPLE_ROWS))

    def learn(self, sample: Sample) -> Network:
        from sklearn.neural_network import MLPRegressor

        hidden = self.hidden or [min(max(len(sample.block) // 2, 1), _WIDEST_DEFAULT)]
        network = MLPRegressor(
            hidden_layer_sizes=hidden,
            activation="tanh",
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=self.max_iter,
            random_state=sample.data.seed,
        )
        with fitting_model():
            network.fit(sample.rows, sample.rows)
        weights = [np.ascontiguousarray(each) for each in network.coefs_]
        return Network(weights, list(network.intercepts_))

    def score(self, model: Network, x: Node) -> Node:
        *hidden, (last, last_bias) = zip(model.weights, model.biases, strict=True)
        values = x
        for weights, bias in hidden:
            values = ops.apply("tanh", ops.matmul(values, weights) + bias)
        return sum_of_squares(ops.matmul(values, last) + last_bias - x) / x.width

    def explain_model(self, model: Network, units: Units) -> dict[str, Any]:
        return {"hidden": [len(bias) for bias in model.biases[:-1]]}

    def check_model(self, model: Network, width: int) -> None:
        sizes = [width, *map(len, model.biases)]
        require(
            len(model.weights) == len(model.biases) > 1 and sizes[-1] == width, "the network rebuilds a row"
        )
        for weights, bias, shape in zip(model.weights, model.biases, pairwise(sizes), strict=True):
            require_shapes((weights, shape), (bias, shape[1:]))


class OutlierAutoencoderRevision1(OutlierAutoencoder):
    revision = 1
