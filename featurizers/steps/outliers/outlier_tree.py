import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...errors import require
from ...models.standard import require_shapes
from ...numerics.trees import Trees
from ...program import Node, ops
from ...training.data import Data
from ._leaves import LeafScore, ValuedTrees, leaf_sum
from ._score import Scored, fitting_model

_SAMPLE_ROWS = 20_000
_LEAST_NOISE_ROWS = 2000
_MARGIN = 1.0  # how far the noise reaches beyond the training range, in deviations


@dataclass(frozen=True)
class BoxedTree(ValuedTrees):
    box: Floats  # (2, features): the ends of the noise, beyond which the tree knows nothing
    score_beyond: float


class OutlierTree(LeafScore):
    """How rare training rows are in the row's leaf of one decision tree, for the size of that leaf.

    Adds `<name>:score` and `<name>:flag`. The tree learns to tell a sample of up to 20,000 standardized rows from
    uniform noise, which fills their range and one deviation more on each side. The score is the log of the
    leaf's share of the noise over its share of the rows, with one added to both counts. A row beyond the noise
    gets the highest score that a leaf could have.

    It is the coarsest of the scores, and the cheapest. The rows of one leaf tie, so the flag can mark fewer than
    `contamination` of them.

    >>> featurizer = fit({"x": [0, 1, 2, 20, 21, 22] * 9}, steps=[{"kind": "outlier_tree", "keep": False}])
    >>> featurizer.transform({"x": [1, 11, 21]})[:, 1].tolist()
    [0.0, 1.0, 0.0]
    """

    kind: Literal["outlier_tree"] = "outlier_tree"
    max_depth: int = Field(default=12, ge=1, le=64, description="The most tests from the root to a leaf.")
    min_samples_leaf: int = Field(
        default=10, ge=1, le=_SAMPLE_ROWS, description="The fewest points in a leaf, the noise included."
    )

    example = {"kind": "outlier_tree", "columns": ["age", "income", "height"]}

    def fit(self, data: Data) -> Scored[BoxedTree]:
        from sklearn.tree import DecisionTreeClassifier

        sample = self.sample(data, _SAMPLE_ROWS)
        rows = sample.rows
        shape = (max(len(rows), _LEAST_NOISE_ROWS), rows.shape[1])
        data.check_matrix(shape[0], "rows of noise")
        box = np.array([rows.min(axis=0) - _MARGIN, rows.max(axis=0) + _MARGIN])
        noise = np.random.default_rng(data.seed).uniform(box[0], box[1], shape)
        tree = DecisionTreeClassifier(
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            class_weight="balanced",
            random_state=data.seed,
        )
        with fitting_model():
            tree.fit(np.concatenate([rows, noise]), np.repeat([0, 1], [len(rows), len(noise)]))
        of_rows, of_noise = (
            (np.bincount(tree.apply(each), minlength=tree.tree_.node_count) + 1) / len(each)
            for each in (rows, noise)
        )
        beyond = math.log((len(noise) + 1) / len(noise) * len(rows))
        return self.with_threshold(
            sample, BoxedTree(Trees.of([tree]), np.log(of_noise / of_rows), box, beyond)
        )

    def score(self, model: BoxedTree, x: Node) -> Node:
        beyond = ops.reduce("any", (x < model.box[0]) | (x > model.box[1]))
        return ops.where(beyond, model.score_beyond, leaf_sum(model, x))

    def check_model(self, model: Any, width: int) -> None:
        super().check_model(model, width)
        require_shapes((model.box, (2, width)))
        require(math.isfinite(model.score_beyond), "scores are finite")
