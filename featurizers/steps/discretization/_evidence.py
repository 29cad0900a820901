"""The weight of evidence of bins, and their information value."""

import numpy as np

from ...core.blocks import Floats, Ints


def against_the_rest(counts: Ints, event: int) -> Floats:
    """Counts of (bins, classes) as (2, bins): the rows without the event, and those with it."""
    return np.stack([counts.sum(axis=1) - counts[:, event], counts[:, event]]).astype(np.float64)


def evidence(counts: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Each bin's ln(share of non-events / share of events), and its part of the information value.

    A bin with one class gets half a row more of both, which keeps it finite. An empty one says nothing.

    >>> weights, _ = evidence(np.array([[8.0, 2, 0], [2, 0, 0]]), np.array([10.0, 10]))
    >>> np.exp(weights).round(9).tolist()
    [4.0, 5.0, 1.0]
    """
    others, events = counts + 0.5 * (counts == 0).any(axis=0)
    others, events = others / totals[0], events / totals[1]
    weights = np.where(counts.any(axis=0), np.log(others / events), 0.0)
    return weights, (others - events) * weights + 0.0
