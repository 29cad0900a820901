from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ...core.blocks import Floats
from ...models.standard import Units
from ...numerics.trees import Trees
from ...program import Node, ops
from ...training.data import Data
from ._leaves import LeafScore, ValuedTrees, leaf_sum
from ._score import Scored, fitting_model

_SAMPLE_ROWS = 100_000


class OutlierForest(LeafScore):
    """An isolation forest's score, from 0 to 1: how few random cuts set the row apart.

    Adds `<name>:score` and `<name>:flag`. It fits on a sample of up to 100,000 rows. The score levels off beyond
    the training range, so it says little of a row that is far out in one column of many, and nothing of a constant
    column that moves. `mahalanobis` and `outliers` find those.

    Unlike scikit-learn, the score is positive, and a column whose spread float32 cannot hold (1e-9, or
    1e9 plus a little) is standardized first.

    >>> featurizer = fit({"x": [4, 5, 5, 5, 5, 6, 40]}, steps=[{"kind": "outlier_forest", "keep": False}])
    >>> featurizer.transform({"x": [5, 50]})[:, 1].tolist()
    [0.0, 1.0]
    """

    kind: Literal["outlier_forest"] = "outlier_forest"
    trees: int = Field(default=100, ge=1, le=1000, description="How many trees.")
    max_samples: int = Field(default=256, ge=2, le=4096, description="The rows that each tree is grown on.")

    example = {"kind": "outlier_forest", "columns": ["age", "income", "height"], "trees": 10}

    def units_of(self, block: Floats) -> Units:
        return Units.for_trees(block)

    def fit(self, data: Data) -> Scored[ValuedTrees]:
        from sklearn.ensemble import IsolationForest

        sample = self.sample(data, _SAMPLE_ROWS)
        size = min(self.max_samples, sample.block.shape[1])
        with fitting_model():
            forest = IsolationForest(n_estimators=self.trees, max_samples=size, random_state=data.seed)
            grown = forest.fit(sample.rows).estimators_
        trees = Trees.of(grown)
        cuts = trees.depths() + _expected_cuts(np.concatenate([each.tree_.n_node_samples for each in grown]))
        return self.with_threshold(sample, ValuedTrees(trees, cuts / (self.trees * _expected_cuts(size))))

    def score(self, model: ValuedTrees, x: Node) -> Node:
        return ops.apply("exp2", -leaf_sum(model, x))


def _expected_cuts(rows: ArrayLike) -> Floats:
    """How many random cuts it takes, on average, to isolate one of so many rows."""
    others = np.asarray(rows, dtype=np.float64) - 1
    return np.where(others < 2, others, 2 * (np.log(others) + np.euler_gamma - others / (others + 1)))
