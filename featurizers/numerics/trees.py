"""scikit-learn's trees as plain arrays, and the one routine that sends rows down them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.blocks import Block, Bools, Floats, Ints
from ..errors import require

_FEW_NODES = 2048  # up to here, one row takes every test at once sooner than a level at a time


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one numbering. A child comes after its parent, and a leaf is its own child."""

    roots: Ints
    feature: Ints
    threshold: Floats
    children: Ints  # (nodes, 2): where the value is at most the threshold, and where it is over

    @classmethod
    def of(cls, estimators: Sequence[Any]) -> "Trees":
        trees = [each.tree_ for each in estimators]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        local = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        leaf = local[:, 0] < 0
        return cls(
            roots,
            np.where(leaf, 0, np.concatenate([tree.feature for tree in trees])),
            np.where(leaf, 0.0, np.concatenate([tree.threshold for tree in trees])),
            np.where(leaf[:, None], np.arange(len(leaf))[:, None], local + roots.repeat(sizes)[:, None]),
        )

    @property
    def is_leaf(self) -> Bools:
        leaf: Bools = self.children[:, 0] == np.arange(len(self.children))
        return leaf

    @property
    def sizes(self) -> Ints:
        """How many nodes each tree has."""
        return np.diff(self.roots, append=len(self.feature))

    def tree_of(self, nodes: Ints) -> Ints:
        return self.roots.searchsorted(nodes, side="right") - 1

    def depths(self) -> Ints:
        """Of every node; a root has 0."""
        depths, inner = np.zeros(len(self.feature), dtype=np.int64), ~self.is_leaf
        level, depth = self.roots, 0
        while len(level):
            depths[level] = depth
            level, depth = self.children[level[inner[level]]].ravel(), depth + 1
        return depths

    def check(self, width: int) -> None:
        nodes = np.arange(len(self.feature))
        require(len(nodes) and self.threshold.shape == nodes.shape, "each node has a threshold")
        require(np.isfinite(self.threshold).all(), "thresholds are finite")
        require(self.feature.ndim == self.roots.ndim == 1, "features and roots are lists")
        require(self.children.shape == (len(nodes), 2), "each node has two children")
        require(((self.feature >= 0) & (self.feature < width)).all(), "each node tests one of the columns")
        leaf = self.is_leaf
        parents, children = nodes[~leaf, None], self.children[~leaf]
        require((self.children[leaf, 1] == nodes[leaf]).all(), "a leaf leads nowhere")
        require((children > parents).all(), "children come after their parents")
        reached = np.sort(np.concatenate([self.roots, children.ravel()]))
        require(np.array_equal(reached, nodes), "each node is a root or has one parent")
        require((np.diff(self.roots) > 0).all(), "the trees are in order")
        require((self.tree_of(children) == self.tree_of(parents)).all(), "no tree leads into another")


class Walker:
    """Sends rows down trees. Values are rounded to float32 before each test, as they were when the trees grew."""

    def __init__(self, trees: Trees) -> None:
        self._roots, self._threshold, self._children = trees.roots, trees.threshold, trees.children.ravel()
        self._used, self._feature = np.unique(trees.feature, return_inverse=True)
        self._depth = int(trees.depths().max())

    def leaves(self, block: Block) -> Ints:
        """The leaf that each row of a dense or sparse block reaches, as (rows, trees). A gap goes left."""
        used = (
            block.take(self._used, 0).T if isinstance(block, np.ndarray) else block[:, self._used].toarray()
        )
        rows = np.ascontiguousarray(used, dtype=np.float32)
        values, starts = rows.ravel(), np.arange(0, rows.size, rows.shape[1])[:, None]

        def descend(nodes: Ints) -> Ints:
            over = values.take(self._feature.take(nodes) + starts) > self._threshold.take(nodes)
            return self._children.take(nodes + nodes + over)

        step: Callable[[Ints], Ints] = descend
        if len(rows) == 1 and len(self._feature) <= _FEW_NODES:
            step = descend(np.arange(len(self._feature))).take
        nodes = self._roots[None, :].repeat(len(rows), axis=0)
        for _ in range(self._depth):
            nodes = step(nodes)
        return nodes
