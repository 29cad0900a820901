"""Standard units for models that work across columns, and covariances measured in them."""

from dataclasses import dataclass

import numpy as np

from ..core.blocks import Floats
from ..errors import require
from ..program import Node, ops
from ..program.numpy_backend import evaluate
from ..statistics import Batch
from ..statistics.moments import CoMoments, CoMomentsOf, Moments, MomentsOf

# In deviations. Squares of this, times any weight that a model holds, are still finite.
_FARTHEST = 1e100
# scikit-learn grows trees on float32, and takes values within 1e-7 of each other for equal.
_LEAST_SPREAD = 1e-5
LARGEST_FOR_TREES = 1e30


def moments_of(block: Floats) -> Moments:
    return MomentsOf().summarize(Batch.unlabelled(block, np.arange(block.shape[1])))


@dataclass(frozen=True)
class Units:
    """A shift and a divisor for each feature."""

    shift: Floats
    divisor: Floats

    @classmethod
    def standard(cls, moments: Moments) -> "Units":
        """A constant feature is shifted and not divided, so that it counts when it moves."""
        return cls(moments.mean, np.where(moments.constant | (moments.std == 0), 1.0, moments.std))

    @classmethod
    def for_trees(cls, block: Floats) -> "Units":
        """Standard units for the features that float32 would blur or overflow. The rest stay as they are."""
        moments = moments_of(block)
        blurred = ~moments.constant & (moments.std < _LEAST_SPREAD * np.maximum(moments.magnitude, 1.0))
        changed, standard = blurred | (moments.magnitude > LARGEST_FOR_TREES), cls.standard(moments)
        return cls(np.where(changed, standard.shift, 0.0), np.where(changed, standard.divisor, 1.0))

    def lower(self, x: Node) -> Node:
        """The values in these units. Far-out ones are held where a model's arithmetic stays finite."""
        return ops.maximum(ops.minimum((x - self.shift) / self.divisor, _FARTHEST), -_FARTHEST)

    def apply(self, block: Floats) -> Floats:
        return evaluate(self.lower, block)

    def check(self, width: int) -> None:
        require_shapes((self.shift, (width,)), (self.divisor, (width,)))
        require((self.divisor > 0).all(), "divisors are positive")


@dataclass(frozen=True)
class CoMomentsIn(CoMomentsOf):
    """Co-moments in given units, where products neither overflow nor vanish."""

    units: Units

    def summarize(self, batch: Batch) -> CoMoments:
        return super().summarize(batch._replace(values=self.units.apply(batch.values)))


def require_shapes(*expected: tuple[Floats, tuple[int, ...]]) -> None:
    """For `Step.check`: each array has its shape, is not empty, and is finite."""
    for array, shape in expected:
        require(array.shape == shape and array.size, "the model's arrays match each other and the columns")
        require(np.isfinite(array).all(), "the model's arrays are finite")
