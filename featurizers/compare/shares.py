"""Whether a share of the rows differs between the training sample and a batch, both of limited size."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.blocks import Floats

# Cohen's h below which a move is too small to act on, however sure: 0% to 1%, 5% to 10%, 50% to 60%.
SMALLEST_MOVE = 0.2
SMALLEST_PSI = 0.1
_EMPTY_SHARE = 1e-4  # stands in for an empty bin, whose logarithm would be infinite
_SMALLEST_EXPECTED = 10  # rows in a cell, for the chi-squared distribution to hold far out in its tail
_SUMMED_TERMS = 2000


def psi(training: ArrayLike, batch: ArrayLike) -> float:
    """The population stability index of two lists of counts.

    >>> round(psi([50, 50], [80, 20]), 4)
    0.4159
    """
    before, after = (_shares(counts) for counts in (training, batch))
    return float(((after - before) * np.log(after / before)).sum())


def _shares(counts: Any) -> Floats:
    shares = np.asarray(counts, dtype=np.float64) / np.sum(counts)
    return np.where(shares > 0, shares, _EMPTY_SHARE)


def rose(before: ArrayLike, before_total: float, after: ArrayLike, after_total: float) -> float:
    """The p-value that the share of any of these groups of rows grew by a material amount.

    It is Fisher's exact test of the group that grew most, times the number of groups.

    >>> rose([0], 200, [10], 50) < 1e-6, rose([5000], 10_000, [520_000], 1_000_000)
    (True, 1.0)
    """
    earlier, later = np.atleast_1d(before), np.atleast_1d(after)
    if not (len(earlier) and before_total and after_total):
        return 1.0
    moves = 2 * (np.arcsin(np.sqrt(later / after_total)) - np.arcsin(np.sqrt(earlier / before_total)))
    most = int(moves.argmax())
    if moves[most] < SMALLEST_MOVE:
        return 1.0
    cells = earlier[most], before_total - earlier[most], later[most], after_total - later[most]
    return min(_fisher(*map(float, cells)) * len(earlier), 1.0)


def moved(before: ArrayLike, before_total: float, after: ArrayLike, after_total: float) -> float:
    """As `rose`, in either direction."""
    earlier, later = np.atleast_1d(before), np.atleast_1d(after)
    both = np.concatenate([earlier, before_total - earlier]), np.concatenate([later, after_total - later])
    return rose(both[0], before_total, both[1], after_total)


def _fisher(a: float, b: float, c: float, d: float) -> float:
    """The chance of `c` or more in the table [[a, b], [c, d]] with its margins fixed.

    SciPy's takes milliseconds on large counts, and a table can have 100,000 columns.
    """
    above = sum(math.lgamma(each + 1) for each in (a + b, c + d, a + c, b + d))
    below = sum(math.lgamma(each + 1) for each in (a, b, c, d, a + b + c + d))
    steps = np.arange(min(int(min(a, d)), _SUMMED_TERMS))
    ratios = (a - steps) * (d - steps) / ((b + steps + 1) * (c + steps + 1))
    return math.exp(above - below) * float(1 + ratios.cumprod().sum())


def reshuffled(before: Floats, after: Floats) -> float:
    """The p-value that many small shares moved, which add up to a material PSI: a chi-squared test."""
    from scipy.special import chdtrc

    table = np.stack([before, after])
    totals = table.sum(axis=1, keepdims=True)
    large = table.sum(axis=0) * totals.min() / totals.sum() >= _SMALLEST_EXPECTED
    table = table[:, large]
    if large.sum() < 2 or not table.any(axis=1).all():
        return 1.0
    sizes, freedom = table.sum(axis=1), table.shape[1] - 1
    if psi(*table) - freedom * (1 / sizes).sum() < SMALLEST_PSI:  # less what chance alone gives
        return 1.0
    expected = np.outer(sizes, table.sum(axis=0)) / sizes.sum()
    return float(chdtrc(freedom, ((table - expected) ** 2 / expected).sum()))
