from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Floats
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import MAX_BINS, Binning


class BinEdges(Binning):
    """Bins at cuts that you give, such as legal ages. The outer bins are unbounded, so n cuts make n + 1 bins.

    >>> table = {"age": [17, 18, 70]}
    >>> fit(table, steps=[{"kind": "bin_edges", "edges": [18, 65]}]).transform(table).tolist()
    [[0.0], [1.0], [2.0]]
    """

    kind: Literal["bin_edges"] = "bin_edges"
    edges: list[float] = Field(min_length=1, max_length=MAX_BINS - 1, description="The inner cuts, rising.")

    example = {"kind": "bin_edges", "columns": ["age"], "edges": [25, 40, 65]}

    @field_validator("edges")
    @classmethod
    def _rise(cls, edges: list[float]) -> list[float]:
        for low, high in pairwise(edges):
            if low >= high:
                raise ValueError(f"Each edge must be above the one before it, and {high:g} follows {low:g}.")
        return edges

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [np.array(self.edges)] * len(data.inputs)
