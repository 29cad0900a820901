import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats, Ints
from ...errors import require
from ...models.standard import require_shapes
from ...numerics.trees import Trees
from ...program import Node, ops
from ...training.data import Data
from ._held_out import FOLDS, HeldOutScore
from ._leaves import LeafScore, ValuedTrees, leaf_sum
from ._score import Sample, Scored, fitting_model

_SAMPLE_ROWS = 20_000
_LEAST_NOISE_ROWS = 2000
_MARGIN = 1.0  # how far the box reaches beyond the training range, in deviations


@dataclass(frozen=True)
class BoxedTree(ValuedTrees):
    box: Floats  # (2, features): the ends of the box, beyond which the tree knows nothing
    score_beyond: float


class OutlierTree(HeldOutScore, LeafScore):
    """How strange the row's leaf of one decision tree is.

    Adds `<name>:score` and `<name>:flag`. The tree grows on a sample of up to 20,000 standardized rows. A row more
    than one deviation beyond their range gets the highest score that a leaf could have. It is the coarsest of the
    scores, and the cheapest. The rows of one leaf tie, so the flag can mark fewer than `contamination` of them.

    With the `method` noise, the tree learns to tell the rows from uniform noise. The score is the log of the leaf's
    share of the noise over its share of the rows, with one added to both counts.

    The method pruned_nodes needs classes. A tree is grown until it tells them apart, and a split is then pruned
    unless it saves log₂(rows) bits of entropy. What is pruned away was grown round exceptions. The score, from 0
    to 1, is the share of rows in the pruned tree's leaf that do not have the class of the grown tree's leaf. So it
    is high next to a training row whose label went against its neighbours'. A transform reads no label.

    >>> featurizer = fit({"x": [0, 1, 2, 20, 21, 22] * 9}, steps=[{"kind": "outlier_tree", "keep": False}])
    >>> featurizer.transform({"x": [1, 11, 21]})[:, 1].tolist()
    [0.0, 1.0, 0.0]
    """

    kind: Literal["outlier_tree"] = "outlier_tree"
    method: Literal["noise", "pruned_nodes"] = Field(default="noise", description="What the tree learns.")
    max_depth: int = Field(
        default=12, ge=1, le=64, description="The most tests from the root to a leaf. For pruned_nodes, 64."
    )
    min_samples_leaf: int = Field(
        default=10,
        ge=1,
        le=_SAMPLE_ROWS,
        description="The fewest points in a leaf, the noise included. For pruned_nodes, 1.",
    )

    example = {"kind": "outlier_tree", "columns": ["age", "income", "height"]}
    later_parameters = frozenset({"method"})

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        prunes = isinstance(given, dict) and given.get("method") == "pruned_nodes"
        return {"max_depth": 64, "min_samples_leaf": 1, **given} if prunes else given

    @property
    def needs(self) -> Literal["classes"] | None:
        return "classes" if self.method == "pruned_nodes" else None

    def fit(self, data: Data) -> Scored[BoxedTree]:
        state = self.learned_with_threshold(self.sample(data, _SAMPLE_ROWS))
        # A row beyond the box is always flagged, however many held-out rows lay beyond theirs.
        return replace(state, threshold=min(state.threshold, math.nextafter(state.model.score_beyond, 0)))

    def held_out_scores(self, sample: Sample) -> Floats:
        # The score of a leaf without rows grows with the log of all the rows, and a fold's tree has fewer.
        shortfall = math.log(FOLDS / (FOLDS - 1)) if self.method == "noise" else 0.0
        return super().held_out_scores(sample) + shortfall

    def learn(self, sample: Sample) -> BoxedTree:
        box = np.array([sample.block.min(axis=1) - _MARGIN, sample.block.max(axis=1) + _MARGIN])
        return self._against_noise(sample, box) if self.method == "noise" else self._by_pruning(sample, box)

    def _grow(self, rows: Floats, classes: Ints, seed: int, **options: Any) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(
            max_depth=self.max_depth, min_samples_leaf=self.min_samples_leaf, random_state=seed, **options
        )
        with fitting_model():
            return tree.fit(rows, classes)

    def _against_noise(self, sample: Sample, box: Floats) -> BoxedTree:
        rows, seed = sample.rows, sample.data.seed
        shape = (max(len(rows), _LEAST_NOISE_ROWS), rows.shape[1])
        sample.data.check_matrix(shape[0], "rows of noise")
        noise = np.random.default_rng(seed).uniform(box[0], box[1], shape)
        is_noise = np.repeat([0, 1], [len(rows), len(noise)])
        tree = self._grow(np.concatenate([rows, noise]), is_noise, seed, class_weight="balanced")
        of_rows, of_noise = (
            (np.bincount(tree.apply(each), minlength=tree.tree_.node_count) + 1) / len(each)
            for each in (rows, noise)
        )
        beyond = math.log((len(noise) + 1) / len(noise) * len(rows))
        return BoxedTree(Trees.of([tree]), np.log(of_noise / of_rows), box, beyond)

    def _by_pruning(self, sample: Sample, box: Floats) -> BoxedTree:
        rows = sample.rows
        grown, pruned = (
            self._grow(rows, sample.classes, sample.data.seed, criterion="entropy", ccp_alpha=cost)
            for cost in (0.0, math.log2(len(rows)) / len(rows))
        )
        leaves, first_rows = np.unique(grown.apply(rows), return_index=True)
        classes = grown.predict_proba(rows[first_rows]).argmax(axis=1)
        scores = np.zeros(grown.tree_.node_count)
        scores[leaves] = 1 - pruned.predict_proba(rows[first_rows])[np.arange(len(leaves)), classes]
        return BoxedTree(Trees.of([grown]), scores, box, 1.0)

    def score(self, model: BoxedTree, x: Node) -> Node:
        beyond = ops.reduce("any", (x < model.box[0]) | (x > model.box[1]))
        return ops.where(beyond, model.score_beyond, leaf_sum(model, x))

    def check_model(self, model: Any, width: int) -> None:
        super().check_model(model, width)
        require_shapes((model.box, (2, width)))
        require(math.isfinite(model.score_beyond), "scores are finite")


class OutlierTreeRevision1(OutlierTree):
    revision = 1
