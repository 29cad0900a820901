"""The feature F-measure of F-max, and the features that it chooses for each class, from class sums alone."""

from dataclasses import dataclass

import numpy as np

from ...core.blocks import Floats, Ints
from ...errors import FitError
from ._selector import ROUNDING, best_first


@dataclass(frozen=True)
class Choices:
    """One entry for each feature that a class chose: by class, and then by feature."""

    classes: Ints
    features: Ints
    recall: Floats
    precision: Floats
    f_measure: Floats
    contrast: Floats
    spread: Floats  # the feature's largest F-measure over its mean in all classes

    def take(self, entries: Ints) -> "Choices":
        return Choices(*(values[entries] for values in vars(self).values()))

    def ranked(self) -> Ints:
        """The entries by class, and then by falling F-measure."""
        order = best_first(self.f_measure)
        return order[np.argsort(self.classes[order], kind="stable")]

    def capped(self, most: int) -> "Choices":
        """The entries of `most` features: each class's best, then each one's second best, and so on."""
        ranked = self.ranked()
        ranks = np.arange(len(ranked)) - self.classes.searchsorted(self.classes)
        features, first_turns = np.unique(self.features[ranked[np.argsort(ranks, kind="stable")]], True)
        return self.take(np.flatnonzero(np.isin(self.features, features[np.argsort(first_turns)[:most]])))


def choose(sums: Floats, class_count: int, over_all: bool, keep_exclusive: bool) -> tuple[Choices, float]:
    """The choices and the global mean F-measure, from (classes, features) sums of `class_count` classes."""
    feature_totals, class_totals = sums.sum(axis=0), sums.sum(axis=1)
    occurs = feature_totals > 0
    if not occurs.any():
        raise FitError("Every value is zero or missing. Give the step other columns.", code="empty_selection")
    # The harmonic mean of S / a and S / b is 2S / (a + b).
    f_measures = np.add.outer(class_totals / 2, np.where(occurs, feature_totals / 2, 1.0))
    np.divide(sums, f_measures, out=f_measures)
    present, totals = np.count_nonzero(sums, axis=0), f_measures.sum(axis=0)
    means = totals / (class_count if over_all else np.maximum(present, 1))
    global_mean = float(means[occurs].mean())
    exclusive = (present == 1) & (keep_exclusive and not over_all)
    bars = np.where(exclusive, global_mean, np.maximum(means, global_mean)) * (1 + ROUNDING)
    classes, features = np.divmod(np.flatnonzero(f_measures > bars), sums.shape[1])
    if not len(features):
        advice = "`mean_over: all`" if keep_exclusive else "`keep_exclusive: true`, `mean_over: all`"
        raise FitError(
            "No feature stands out in any class: none is above both its own mean F-measure and the global mean. "
            f"Try {advice}, more features, or select_chi2.",
            code="empty_selection",
        )
    chosen, f_measure = sums[classes, features], f_measures[classes, features]
    contrast = f_measure / means[features]
    largest = np.ones(len(sums))
    np.maximum.at(largest, classes, contrast)
    choices = Choices(
        classes,
        features,
        chosen / feature_totals[features],
        chosen / class_totals[classes],
        f_measure,
        np.where(exclusive[features], largest[classes], contrast),
        f_measures.max(axis=0)[features] / totals[features] * class_count,
    )
    return choices, global_mean


def cosines(sums: Floats) -> Floats:
    """The cosine of each two classes' sums. A class whose sums are all zero has 0 with every class."""
    largest = sums.max(axis=1, keepdims=True)
    scaled = sums / np.where(largest > 0, largest, 1.0)
    products = scaled @ scaled.T
    squares = np.maximum(products.diagonal(), 1.0)
    similarity: Floats = np.minimum(products / np.sqrt(np.outer(squares, squares)), 1.0)
    return similarity
