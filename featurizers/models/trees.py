"""scikit-learn's trees as plain arrays, and the one routine that sends rows down them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Block, Bools, Floats, Ints
from ..errors import require
from ..numerics.pieces import pieces_of
from .standard import Units, moments_of, require_shapes

_FEW_NODES = 2048  # up to here, one row takes every test at once sooner than a level at a time
# scikit-learn grows trees on float32, and takes values within 1e-7 of each other for equal.
_LEAST_SPREAD = 1e-5
LARGEST_VALUE = 1e30


def units_for_trees(block: Floats) -> Units:
    """Standard units for the features that float32 would blur or overflow. The rest stay as they are."""
    moments = moments_of(block)
    blurred = ~moments.constant & (moments.std < _LEAST_SPREAD * np.maximum(moments.magnitude, 1.0))
    changed, standard = blurred | (moments.magnitude > LARGEST_VALUE), Units.standard(moments)
    return Units(np.where(changed, standard.shift, 0.0), np.where(changed, standard.divisor, 1.0))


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
        require_shapes((self.threshold, nodes.shape))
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
    """Sends rows down trees. Values are rounded to float32 before each test, as they were when the trees grew.

    Its methods take a dense or sparse block, and treat a missing value as below every threshold.
    """

    def __init__(self, trees: Trees) -> None:
        self._roots, self._threshold, self._children = trees.roots, trees.threshold, trees.children.ravel()
        self._used, self._feature = np.unique(trees.feature, return_inverse=True)
        self._depth = int(trees.depths().max())
        self._inner = np.flatnonzero(~trees.is_leaf)

    def leaves(self, block: Block) -> Ints:
        """The leaf that each row reaches, as (rows, trees)."""
        *_, last = self._levels(block)
        return last

    def paths(self, block: Block) -> Ints:
        """Each row's nodes as (rows, trees, levels). A short path repeats its leaf."""
        return np.stack(list(self._levels(block)), axis=2)

    def conditions(self, block: Block) -> Bools:
        """Whether each inner node's test holds, reached or not, as (rows, inner nodes)."""
        return self._rounded(block)[:, self._feature[self._inner]] <= self._threshold[self._inner]

    def _rounded(self, block: Block) -> NDArray[np.float32]:
        rows = (
            block.take(self._used, 0).T if isinstance(block, np.ndarray) else block[:, self._used].toarray()
        )
        return np.ascontiguousarray(rows, dtype=np.float32)

    def _levels(self, block: Block) -> Iterator[Ints]:
        rows = self._rounded(block)
        values, starts = rows.ravel(), np.arange(0, rows.size, rows.shape[1])[:, None]

        def descend(nodes: Ints) -> Ints:
            over = values.take(self._feature.take(nodes) + starts) > self._threshold.take(nodes)
            return self._children.take(nodes + nodes + over)

        step: Callable[[Ints], Ints] = descend
        if len(rows) == 1 and len(self._feature) <= _FEW_NODES:
            step = descend(np.arange(len(self._feature))).take
        nodes = self._roots[None, :].repeat(len(rows), axis=0)
        yield nodes
        for _ in range(self._depth):
            yield (nodes := step(nodes))


def compile_leaf_sum(trees: Trees, values: Floats) -> Callable[[Floats], Floats]:
    """A function that adds up, for each row, the values of the leaves that it reaches."""
    leaves, count = Walker(trees).leaves, len(trees.roots)

    def leaf_sum(block: Floats) -> Floats:
        sums = [np.add.reduce(values.take(leaves(piece)), axis=1) for piece in pieces_of(block, count)]
        total: Floats = sums[0] if len(sums) == 1 else np.concatenate(sums)
        return total

    return leaf_sum
