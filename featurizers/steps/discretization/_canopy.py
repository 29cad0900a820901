"""Canopy clustering: a quick look at the rows that says how many clusters there are, and roughly where."""

import numpy as np

from ...core.blocks import Bools, Floats
from ...models.kmeans import distinct_rows
from ...numerics.distances import squared_distances

_MOST_ROWS = 1000
_LEAST_SHARE = 0.02  # of the rows, for a canopy to count
_COVERED_SHARE = 0.8
_RADII = np.geomspace(0.04, 1, 32)  # those tried, as shares of the root mean square distance between rows


def canopy_centres(block: Floats, radius: float | None, seed: int) -> Floats:
    """The means of the canopies of a complete dense block, as (canopies, features)."""
    distinct, counts = distinct_rows(block)
    total = int(counts.sum())
    drawn = np.random.default_rng(seed).choice(total, min(total, _MOST_ROWS), replace=False)
    rows = distinct[np.cumsum(counts).searchsorted(np.sort(drawn), "right")]
    squares = squared_distances(rows.T, rows)
    canopies = _steadiest(squares) if radius is None else _canopies(squares <= radius * radius)
    return np.array([rows[members].mean(axis=0) for members in canopies])


def _steadiest(squares: Floats) -> list[Bools]:
    """Of the radii that cover most rows with several canopies, one whose count holds over the widest range."""
    by_count: dict[int, list[list[Bools]]] = {}
    typical = np.minimum(squares, np.quantile(squares, 0.95)).mean()  # a few far rows must not set the scale
    for reach in typical * _RADII**2:
        canopies = _canopies(squares <= reach)
        if len(canopies) > 1 and np.count_nonzero(canopies) >= _COVERED_SHARE * len(squares):
            by_count.setdefault(len(canopies), []).append(canopies)
    steadiest = max(by_count.values(), key=len, default=[[np.ones(len(squares), dtype=bool)]])
    return steadiest[len(steadiest) // 2]


def _canopies(near: Bools) -> list[Bools]:
    """Again and again, the row with most free neighbours takes them. There is at least one canopy."""
    free, neighbours = np.ones(len(near), dtype=bool), near.sum(axis=0)
    canopies: list[Bools] = []
    while free.any():
        members = near[np.argmax(neighbours * free)] & free
        if canopies and np.count_nonzero(members) < _LEAST_SHARE * len(near):
            break
        canopies.append(members)
        free &= ~members
        neighbours -= near[members].sum(axis=0)
    return canopies
