"""How the selectors that count cases see a number: as one of a few levels."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...numerics.edges import quantile_edges
from ...training.data import Data

Bins = Annotated[
    int,
    Field(
        ge=2,
        le=1000,
        description="A dense feature with more distinct values than this is cut into equal-frequency bins.",
    ),
]


class Levels(NamedTuple):
    occurring: Ints  # positions of the sparse features and indicators, which occur in a row or do not
    binned: Ints  # positions of the others
    edges: list[Floats]  # their cuts, closed on the left


def learn_levels(data: Data, bins: int) -> Levels:
    occurs = np.array([each.form == "sparse" or each.indicator for each in data.inputs.features])
    binned = np.flatnonzero(~occurs)
    columns = data.select(binned.tolist(), "dense").sorted_columns() if len(binned) else ()
    return Levels(np.flatnonzero(occurs), binned, [_edges(values, bins) for values in columns])


def _edges(values: Floats, bins: int) -> Floats:
    above_least: Floats = values[1:][values[1:] > values[:-1]]
    return above_least if len(above_least) < bins else quantile_edges(values, bins)
