"""What the scores by distance to a cluster share."""

import numpy as np

from ...core.blocks import Bools, Floats, Ints
from ...numerics.distances import reduce_distances


def nearest_centres(block: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """For each row, which centre is nearest and how far it is."""
    which, squared = reduce_distances(
        block, centres, lambda each: np.array([each.argmin(axis=1), np.minimum.reduce(each, axis=1)])
    )
    return which.astype(np.intp), np.sqrt(squared)


def populated(sizes: Ints, least: int) -> Bools:
    """The clusters of `least` rows or more, or else the largest. An outlier would be the centre of its own."""
    enough: Bools = sizes >= min(least, int(sizes.max()))
    return enough
