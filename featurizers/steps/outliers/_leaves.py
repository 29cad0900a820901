"""What the scores by trees share: each node has a value, and a row gets those of its leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.blocks import Floats
from ...models.standard import Units, require_shapes
from ...numerics.trees import Trees
from ...program import Node, ops
from ._score import OutlierScore


@dataclass(frozen=True)
class ValuedTrees:
    trees: Trees
    values: Floats


class LeafScore(OutlierScore):
    def explain_model(self, model: ValuedTrees, units: Units) -> dict[str, Any]:
        return {"trees": len(model.trees.roots), "leaves": np.count_nonzero(model.trees.is_leaf)}

    def check_model(self, model: ValuedTrees, width: int) -> None:
        model.trees.check(width)
        require_shapes((model.values, model.trees.feature.shape))


def leaf_sum(model: ValuedTrees, x: Node) -> Node:
    return ops.reduce("sum", ops.table(ops.leaves(x, model.trees), model.values, model.trees.sizes))
