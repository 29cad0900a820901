"""What the kinds that place their cuts by the classes share."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...numerics.edges import Closed
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import Binning
from ._runs import SortedColumn


def labelled_columns(data: Data) -> Iterator[SortedColumn]:
    return (SortedColumn.of(each.values, each.classes, len(data.labels)) for each in data.column_samples())


class SupervisedBinning(Binning):
    closed: Closed = Field(default="right", description="The side on which a bin includes its edge.")
    drop_uncut: bool = Field(default=False, description="Drop the columns in which no cut is found.")

    @property
    def needs(self) -> Literal["classes"]:
        return "classes"

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        """One column's cuts, in any order."""
        raise NotImplementedError

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [np.sort(self.find_cuts(column, data)) for column in labelled_columns(data)]

    def is_dropped(self, edges: Floats) -> bool:
        return self.drop_uncut and not len(edges)
