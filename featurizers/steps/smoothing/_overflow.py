"""Keeps an overflow from passing for a missing input."""

import numpy as np

from ...core.blocks import Bools, Floats


def with_overflow_shown(result: Floats, present: Bools) -> Floats:
    """Infinities that cancelled leave a NaN. Turn it back into one, so that the pipeline warns of it."""
    lost = (result != result) & present
    return np.where(lost, np.inf, result) if np.count_nonzero(lost) else result
