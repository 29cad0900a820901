from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Ints, Sparse, as_rows, csr
from ...core.features import NUMERIC, Feature, Inputs, Output
from ...core.threads import single_threaded
from ...errors import FitError, require
from ...models.standard import LARGEST_FOR_TREES, Units
from ...numerics.sparse import count_cells
from ...numerics.trees import Trees
from ...program import Node, ops
from ...step import Step
from ...training.data import Data

_SAMPLE_ROWS = 100_000
_MOST_NODES = 1 << 20


@dataclass(frozen=True)
class Forest:
    units: Units
    trees: Trees


class ForestFeatures(Step):
    """Sparse features of 0 or 1 from a random forest that is trained on the target, a class or a number.

    | `encode` | One feature for | Which is 1 where |
    |---|---|---|
    | `conditions` | Each inner node | Its test, `value ≤ threshold`, holds, whether or not the row gets there |
    | `paths` | Each node | The row passes through it |
    | `leaves` | Each leaf | The row ends there |

    The features are `<name>:0` and so on, and the parameters list what each stands for. It fits on a sample of up
    to 100,000 rows. The forest has seen the labels of those rows, so a model trained on the same rows trusts the
    features too much: set `supervised_share` if there are enough.

    Unlike scikit-learn, a row with a missing value gives missing features, and a dense column whose spread float32
    cannot hold (1e-9, or 1e9 plus a little) is standardized first.

    >>> table = {"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")}
    >>> featurizer = fit(table, steps=[{"kind": "forest_features", "trees": 2}], target="y")
    >>> featurizer.transform({"x": [1, 9]}).toarray().tolist()
    [[1.0, 1.0], [0.0, 0.0]]
    """

    kind: Literal["forest_features"] = "forest_features"
    trees: int = Field(default=20, ge=1, le=1000, description="How many trees.")
    max_depth: int = Field(default=4, ge=1, le=32, description="The most tests from a root to a leaf.")
    encode: Literal["conditions", "paths", "leaves"] = Field(
        default="conditions", description="What a feature stands for."
    )

    example = {"kind": "forest_features", "columns": ["age", "income", "visits"], "trees": 3}
    forms = ("dense", "sparse")
    always_finite = True

    @property
    def needs(self) -> Literal["target"]:
        return "target"

    def takes_by_default(self, feature: Feature) -> bool:
        return feature.type in NUMERIC and feature.form == "dense"

    def fit(self, data: Data) -> Forest:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        sample = data.complete().sample(_SAMPLE_ROWS)
        if data.form == "dense":
            units = Units.for_trees(sample.values)
            rows = as_rows(units.apply(sample.values))
        else:
            units, rows = (
                Units(np.zeros(len(data.inputs)), np.ones(len(data.inputs))),
                _for_trees(sample.values),
            )
        target: Any = sample.classes
        if data.is_regression:
            target = Units.for_trees(sample.target[None, :]).apply(sample.target[None, :])[0]
        if 2 * self.trees * min(2**self.max_depth, len(target)) > _MOST_NODES:
            raise FitError(
                f"This forest could have over {_MOST_NODES:,} nodes. Lower `trees` or `max_depth`."
            )
        grow = RandomForestRegressor if data.is_regression else RandomForestClassifier
        forest = grow(self.trees, max_depth=self.max_depth, random_state=data.seed)
        with single_threaded():
            trees = Trees.of(forest.fit(rows, target).estimators_)
        if trees.is_leaf.all():
            raise FitError(
                "The forest found nothing to split: the target or all of the columns are constant."
            )
        return Forest(units, trees)

    def _nodes(self, trees: Trees) -> Ints:
        """The node that each feature stands for."""
        if self.encode == "paths":
            return np.arange(len(trees.feature))
        return np.flatnonzero(trees.is_leaf == (self.encode == "leaves"))

    def outputs(self, state: Forest, inputs: Inputs) -> list[Output]:
        return [Output("joint", 0, f":{at}", "sparse", True) for at in range(len(self._nodes(state.trees)))]

    def lower(self, state: Forest, x: Node, inputs: Inputs) -> Node:
        trees, nodes = state.trees, self._nodes(state.trees)
        values = x if x.sparse else state.units.lower(x)
        if self.encode == "conditions":
            used, places = np.unique(trees.feature[nodes], return_inverse=True)
            rounded = ops.apply("to_float32", ops.concat([values[used]], sparse=False))
            ones = ops.concat([ops.as_number(rounded[places] <= trees.threshold[nodes])], sparse=True)
        else:
            reached = ops.one_hot(ops.leaves(values, trees), trees.sizes, sparse=True)
            ones = (
                reached[nodes] if self.encode == "leaves" else ops.matmul(reached, _paths(trees), sparse=True)
            )
        return ops.blank(ones, ops.any_missing(x))

    def explain(self, state: Forest, inputs: Inputs) -> dict[str, Any]:
        trees, units = state.trees, state.units
        cuts = (trees.threshold * units.divisor[trees.feature] + units.shift[trees.feature]).tolist()
        tests = [f"{inputs.names[at]} <= {cut:.9g}" for at, cut in zip(trees.feature, cuts, strict=True)]
        nodes = self._nodes(trees)
        if self.encode == "conditions":
            return {"tree": trees.tree_of(nodes), "conditions": [tests[node] for node in nodes]}
        rules: list[list[str]] = [[] for _ in tests]
        for node in np.flatnonzero(~trees.is_leaf).tolist():
            left, right = trees.children[node]
            rules[left], rules[right] = [*rules[node], tests[node]], [*rules[node], f"not {tests[node]}"]
        return {"tree": trees.tree_of(nodes), "rules": [rules[node] for node in nodes]}

    def check(self, state: Forest, inputs: Inputs) -> None:
        state.units.check(len(inputs))
        state.trees.check(len(inputs))
        require(not state.trees.is_leaf.all(), "some tree has a test")


def _paths(trees: Trees) -> Sparse:
    """A matrix of (nodes, nodes), in which each leaf's row has a 1 for each node on the way to it."""
    count, inner = len(trees.feature), np.flatnonzero(~trees.is_leaf)
    parents = np.full(count, -1)
    parents[trees.children[inner]] = inner[:, None]
    levels = [np.tile(np.flatnonzero(trees.is_leaf), (2, 1))]
    while levels[-1].size:
        leaves, above = levels[-1][0], parents[levels[-1][1]]
        levels.append(np.stack([leaves, above])[:, above >= 0])
    leaves, nodes = np.concatenate(levels, axis=1)
    return count_cells(leaves, nodes, count, count)


def _for_trees(block: Sparse) -> Sparse:
    if len(block.data) and np.abs(block.data).max() > LARGEST_FOR_TREES:
        raise FitError(
            f"A value is over {LARGEST_FOR_TREES:g}, which trees cannot hold. Put max_abs before this step."
        )
    return csr(block.data, block.indices, block.indptr, block.shape[1])  # with 32-bit positions
