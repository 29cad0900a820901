"""Squared Euclidean distances from rows to stored points, with the same bits alone and in any batch.

They are summed from differences, feature by feature. The usual |x|² - 2xp + |p|² depends on the batch through
BLAS, and loses every digit where rows lie close together and far from zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Floats

_PIECE_CELLS = 1 << 15  # distances worked on at once, so that they stay in cache
_FEW_PAIRS = 256  # up to here, one call over all the features beats a loop over them
_BROADCAST_CELLS = 1 << 20


def squared_distances(block: Floats, points: Floats) -> Floats:
    """From a dense block to (points, features), as (points, rows). A row with a missing value gets NaN.

    >>> squared_distances(np.array([[0.0, 3.0], [0.0, 4.0]]), np.array([[0.0, 0.0]]))
    array([[ 0., 25.]])
    """
    return reduce_distances(block, points, np.transpose)


def reduce_distances(
    block: Floats, points: Floats, summarize: Callable[[Floats], NDArray[Any]]
) -> NDArray[Any]:
    """Summarize the squared distances a few rows at a time, so that they are never all held.

    `summarize` gets a fresh, contiguous (rows, points), whose reductions along axis 1 are batch-invariant, and
    gives an array whose last axis is the rows. Many points are read fastest in Fortran order.

    >>> reduce_distances(np.array([[1.0, 9.0]]), np.array([[0.0], [7.0]]), lambda each: each.argmin(axis=1))
    array([0, 1])
    """
    rows, step = block.shape[1], max(_PIECE_CELLS // len(points), 1)
    if rows <= step:
        return summarize(_squared(block, points.T))
    by_feature = np.ascontiguousarray(points.T)
    tiles = [
        summarize(_squared(block[:, first : first + step], by_feature)) for first in range(0, rows, step)
    ]
    return np.concatenate(tiles, axis=-1)


def _squared(block: Floats, points: Floats) -> Floats:
    """Both arguments have the features first. Every path adds them up in the same order."""
    pairs = block.shape[1] * points.shape[1]
    if pairs <= _FEW_PAIRS and pairs * len(block) <= _BROADCAST_CELLS:
        gaps = block[:, :, None] - points[:, None, :]
        gaps *= gaps
        return np.ascontiguousarray(np.add.accumulate(gaps, axis=0, out=gaps)[-1])
    if block.shape[1] > points.shape[1]:
        return np.ascontiguousarray(_by_feature(points, block).T)
    return _by_feature(block, points)


def _by_feature(few: Floats, many: Floats) -> Floats:
    """NumPy's inner loop runs along `many`."""
    total = np.zeros((few.shape[1], many.shape[1]))
    gaps = np.empty_like(total)
    for first, second in zip(few[:, :, None], many, strict=True):
        np.subtract(first, second, out=gaps)
        gaps *= gaps
        total += gaps
    return total
