"""Simple Good–Turing estimates, after Gale and Sampson."""

import numpy as np

from ...core.blocks import Floats, Ints

_CONFIDENCE = 1.96


def good_turing(counts: Ints) -> tuple[Floats, float] | None:
    """The probability of each kind, given its count above zero, and the mass that is left for unseen kinds.

    None unless some kinds were seen once and some more often, since one of the two masses would be zero.
    """
    r, which, n_r = np.unique(counts, return_inverse=True, return_counts=True)
    if len(r) < 2 or r[0] != 1:
        return None
    unseen_mass = n_r[0] / counts.sum()
    previous, following = np.append(0, r[:-1]), np.append(r[1:], 2 * r[-1] - r[-2])
    slope = np.polyfit(np.log(r), np.log(2 * n_r / (following - previous)), 1)[0]
    fitted = (r + 1) * (1 + 1 / r) ** slope
    n_next = np.append(np.where(r[1:] == r[:-1] + 1, n_r[1:], 0), 0)
    turing = (r + 1) * n_next / n_r
    deviation = (r + 1) / n_r * np.sqrt(n_next * (1 + n_next / n_r))
    use_turing = np.logical_and.accumulate((n_next > 0) & (np.abs(turing - fitted) > _CONFIDENCE * deviation))
    adjusted = np.where(use_turing, turing, fitted)
    return ((1 - unseen_mass) * adjusted / (adjusted * n_r).sum())[which], float(unseen_mass)
