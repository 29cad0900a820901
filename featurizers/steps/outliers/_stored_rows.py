"""What the scores by distance to stored training rows share."""

from typing import Any

import numpy as np

from ...core.blocks import Floats, Ints
from ...core.features import Inputs
from ...errors import require
from ...models.standard import require_shapes
from ...program import Node, ops
from ...program.numpy_backend import evaluate
from ...step import Side
from ._score import OutlierScore, Sample, Scored, with_flag


class StoredRowsScore(OutlierScore):
    """Its model has `points`, and their `numbers` in the training table.

    A stored row would be its own perfect neighbour. So for the threshold, later steps and the training set it is
    scored without itself, as a new row would be. It is known by its number, which a served row does not have.
    """

    revision = 2

    @property
    def has_training_values(self) -> bool:
        return True

    def score_distances(self, model: Any, squared: Node) -> Node:
        """The score, from the squared distances to the model's points."""
        raise NotImplementedError

    def score(self, model: Any, x: Node, row: Node | None = None) -> Node:
        squared = ops.squared_distances(x, model.points)
        return self.score_distances(
            model, self.without_own(model, squared, row) if squared.width > 1 else squared
        )

    def without_own(self, model: Any, squared: Node, row: Node | None) -> Node:
        if row is None:
            return squared
        return ops.where(ops.equal(row, model.numbers.astype(np.float64)), np.inf, squared)

    def scores_of(self, sample: Sample, model: Any) -> Floats:
        width = len(sample.block)
        scores: Floats = evaluate(
            lambda both: self.score(model, both[np.arange(width)], both[[width]]),
            np.vstack([sample.block, sample.numbers]),
        )[0]
        return scores

    def lower_with(self, state: Scored[Any], x: Node, inputs: Inputs, side: Side) -> Node:
        return with_flag(self.score(state.model, state.units.lower(x), side.row), state, x)

    def check_model(self, model: Any, width: int) -> None:
        require_shapes((model.points, (len(model.points), width)))
        numbers: Ints | None = model.numbers
        expected = (len(model.points),) if self.has_training_values else None
        require((None if numbers is None else numbers.shape) == expected, "each stored row has a number")


class KnownByValues(StoredRowsScore):
    """Revision 1, which takes any row that equals a stored one for that row, also in a transform."""

    revision = 1

    @property
    def has_training_values(self) -> bool:
        return False

    def without_own(self, model: Any, squared: Node, row: Node | None) -> Node:
        own = ops.where(ops.reduce("min", squared) > 0, -1, ops.reduce("argmin", squared))
        return ops.where(ops.equal(own, np.arange(squared.width)), np.inf, squared)
