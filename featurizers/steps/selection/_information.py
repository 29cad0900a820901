"""The information that each feature has about the class, from exact counts."""

from typing import NamedTuple

import numpy as np

from ...core.blocks import Floats
from ...statistics.bins import BinTotalsOf
from ...statistics.presence import ClassPresenceOf
from ...training.data import Data
from ._levels import learn_levels
from ._selector import require_two_classes

_CELLS_AT_ONCE = 1 << 20


class Information(NamedTuple):
    """In bits."""

    gain: Floats
    feature_entropy: Floats
    class_entropy: float


def information_of(data: Data, bins: int) -> Information:
    classes = len(data.labels)
    data.check_matrix(classes, "classes")
    occurring, binned, edges = learn_levels(data, bins)
    # This pass also counts the classes' rows, so it runs even if no feature needs it.
    presence = data.select(occurring.tolist() or [0], "sparse").compute(ClassPresenceOf(classes))
    require_two_classes(presence.rows, data)
    class_rows = presence.rows.astype(np.float64)
    found = np.zeros((2, len(data.inputs)))
    together = max(_CELLS_AT_ONCE // classes, 1)
    for first in range(0, len(occurring), together):
        span = slice(first, first + together)
        found[:, occurring[span]] = _gain_and_entropy(presence.sums[None, :, span], class_rows)
    if len(binned):
        dense = data.select(binned.tolist(), "dense")
        dense.check_matrix(classes * (max(map(len, edges)) + 1), "bins of classes")
        statistic = BinTotalsOf(edges, "left", classes)
        for position, counts in zip(
            binned, statistic.by_feature(dense.compute(statistic).counts), strict=True
        ):
            found[:, [position]] = _gain_and_entropy(counts[:, :, None].astype(np.float64), class_rows)
    return Information(found[0], found[1], float(_entropy(class_rows / class_rows.sum())))


def _gain_and_entropy(counts: Floats, class_rows: Floats) -> tuple[Floats, Floats]:
    """From (levels, classes, features) counts. The rows that no level has are one more level."""
    counts = np.concatenate([counts, class_rows[:, None] - counts.sum(axis=0, keepdims=True)])
    rows, level_rows = class_rows.sum(), counts.sum(axis=1, keepdims=True)
    # Products of whole numbers, so that a feature independent of the class gains exactly 0.
    lifts = np.where(counts > 0, counts * rows / (level_rows * class_rows[:, None]), 1.0)
    gain = (counts * np.log2(lifts)).sum(axis=(0, 1)) / rows
    return np.maximum(gain, 0.0), _entropy(level_rows[:, 0] / rows)


def _entropy(shares: Floats) -> Floats:
    entropy: Floats = (shares * np.log2(1 / np.where(shares > 0, shares, 1.0))).sum(axis=0)
    return entropy
