"""How strongly features go with the classes, worked out from sums and counts by class."""

import numpy as np

from ..core.blocks import Floats
from .counts import ClassSums


def chi_square(class_sums: ClassSums) -> Floats:
    """For each feature, how far its class sums are from shares in proportion to the classes' rows.

    This is scikit-learn's `chi2`, except that a feature that never occurs scores 0.

    >>> chi_square(ClassSums(np.array([2, 2]), np.array([[4.0, 1, 0], [0, 1, 0]]), np.array([], int)))
    array([4., 0., 0.])
    """
    totals, scores = class_sums.sums.sum(axis=0), np.zeros(class_sums.sums.shape[1])
    divisors = np.where(totals > 0, totals, 1.0)
    for share, sums in zip(class_sums.rows / class_sums.rows.sum(), class_sums.sums, strict=True):
        if share:
            scores += (sums / divisors - share) ** 2 / share  # in shares, so that no square overflows
    statistics: Floats = scores * totals
    return statistics
