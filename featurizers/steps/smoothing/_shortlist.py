"""Spares a batch the distances to points that are nobody's near neighbour. It never changes an answer."""

from collections.abc import Iterator

import numpy as np

from ...core.blocks import Floats, Ints

_GROUP_ROWS = 64
_MARGIN = 1 + 1e-9  # the tree rounds its distances in its own way
_FARTHEST = 1e100


class Shortlists:
    def __init__(self, points: Floats, k: int) -> None:
        from scipy.spatial import KDTree

        distinct, self._which = np.unique(points, axis=0, return_inverse=True)
        self._tree = KDTree(distinct)
        self._k = k

    def of(self, block: Floats) -> Iterator[tuple[Floats, Ints | slice]]:
        """Runs of a dense block's rows, each with rising point numbers that hold its `k` nearest and their ties."""
        asked = 2 * self._k + 2
        for first in range(0, block.shape[1], _GROUP_ROWS):
            group = block[:, first : first + _GROUP_ROWS]
            yield (
                group,
                self._shortlist(group, asked) if asked * _GROUP_ROWS < 8 * self._tree.n else slice(None),
            )

    def _shortlist(self, group: Floats, asked: int) -> Ints | slice:
        distances, nearest = self._tree.query(np.nan_to_num(group.T).clip(-_FARTHEST, _FARTHEST), asked)
        near = distances <= distances[:, self._k - 1, None] * _MARGIN
        if near[:, -1].any():  # the ties may go on
            return slice(None)
        listed = np.zeros(self._tree.n, dtype=bool)
        listed[nearest[near]] = True
        return np.flatnonzero(listed[self._which.ravel()])
