"""In how many rows of each class each feature of a sparse block occurs."""

from dataclasses import dataclass

import numpy as np

from ..core.blocks import with_values
from . import Batch
from .counts import ClassSums, ClassSumsOf


@dataclass(frozen=True)
class ClassPresenceOf(ClassSumsOf):
    """A feature occurs where it is neither zero nor missing."""

    def summarize(self, batch: Batch) -> ClassSums:
        occurs = (np.abs(batch.values.data) > 0).astype(np.float64)
        return super().summarize(batch._replace(values=with_values(batch.values, occurs)))
