"""Standard units for models that work across columns, and covariances measured in them."""

from dataclasses import dataclass

import numpy as np

from ..core.blocks import Floats
from ..errors import require
from ..statistics import Batch
from ..statistics.moments import CoMoments, CoMomentsOf, Moments, MomentsOf

# In deviations. Squares of this, times any weight that a model holds, are still finite.
_FARTHEST = 1e100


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

    def apply(self, block: Floats) -> Floats:
        """A dense block in these units. Far-out values are held where a model's arithmetic stays finite."""
        result = block - self.shift[:, None]
        result /= self.divisor[:, None]
        np.minimum(result, _FARTHEST, out=result)
        return np.maximum(result, -_FARTHEST, out=result)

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
