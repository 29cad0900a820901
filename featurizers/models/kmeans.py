"""Fits k-means so that the order of the rows does not matter."""

import warnings

import numpy as np

from ..core.blocks import Floats, Ints
from ..core.threads import single_threaded

# Restarts guard against a poor local optimum. They get this many row-centre-feature products a round in all.
_RESTART_BUDGET = 20_000_000
_MOST_RESTARTS = 10


def distinct_rows(block: Floats) -> tuple[Floats, Ints]:
    """The distinct rows of a complete dense block as sorted (rows, features), and how often each occurs."""
    order = np.argsort(block[0])
    if (np.diff(block[0].take(order)) == 0).any():
        order = np.lexsort(block[::-1])
    rows = block.T[order] + 0.0  # -0.0 equals 0.0, so either could have come first
    starts = np.flatnonzero(np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)]))
    return rows[starts], np.diff(starts, append=len(rows))


def fit_kmeans(block: Floats, k: int, seed: int, start: Floats | None = None) -> Floats:
    """The centres of a complete dense block, as sorted (centres, features).

    There are fewer than `k` if there are fewer distinct rows. `start` gives `k` first centres, in place of
    k-means++.

    >>> fit_kmeans(np.array([[9.0, 1.0, 11.0, 3.0]]), 2, seed=0).round(9).tolist()
    [[2.0], [10.0]]
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    rows, counts = distinct_rows(block)
    if len(rows) <= k:
        return rows
    # Scaling by a power of two is exact, and keeps squares from overflowing or vanishing.
    exponent = np.frexp(np.abs(rows).max())[1]
    restarts = min(max(_RESTART_BUDGET // (rows.size * k), 1), _MOST_RESTARTS)
    model = KMeans(k, n_init=restarts, random_state=seed)
    scaled = np.ldexp(rows, -exponent)
    # The warning is about centres that coincide, and those are merged below.
    with single_threaded(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if start is None:
            model.fit(scaled, sample_weight=counts)
        else:
            # Weights would change where it stops, and this is to match a plain run from the same start.
            model.set_params(init=np.ldexp(start, -exponent), n_init=1).fit(scaled.repeat(counts, axis=0))
    centres = np.clip(np.ldexp(model.cluster_centers_, exponent), rows.min(axis=0), rows.max(axis=0))
    return distinct_rows(centres.T)[0]
