"""A rough additive model of the target, to find what single columns leave unexplained."""

from collections.abc import Mapping

import numpy as np

from ...core.blocks import Floats, Ints
from .columns import Labels

MOST_ROWS, FEWEST_ROWS = 8000, 200
FINE_BINS = 16
_MOST_CLASSES = 4  # the commonest ones are modelled
_MOST_TERMS = 40
_SWEEPS = 4
_PRIOR_ROWS = 5  # a group's mean is drawn towards zero as if by this many more rows
_EDGE_ROWS = 500
# A gain counts from this many variances of a residual, which chance does not give, and this share of them all.
_LEAST_VARIANCES, _LEAST_SHARE = 10, 0.005


def binned(values: Floats, bins: int) -> Ints:
    """Each value's bin, of up to `bins` with about equal shares. Gaps get one more."""
    ordered = np.sort(values[:_EDGE_ROWS])
    ordered = ordered[ordered == ordered]
    if len(edges := np.unique(ordered)) > bins:
        edges = np.unique(ordered[np.arange(1, bins) * len(ordered) // bins])
    return np.searchsorted(np.append(edges, np.inf), values)


class Effects:
    """Each term puts the rows into numbered groups, and adds one value for each group."""

    def __init__(self, labels: Labels, terms: Mapping[str, Ints]) -> None:
        known = labels.values[:MOST_ROWS]
        if labels.is_regression:
            clipped = np.clip(known, *np.quantile(known, [0.005, 0.995]))
            targets = clipped[None, :] / (np.abs(clipped).max() or 1.0)
        else:
            commonest = np.argsort(-np.bincount(known), kind="stable")
            targets = (known == commonest[: min(len(commonest) - 1, _MOST_CLASSES), None]).astype(float)
        self._residuals: Floats = targets - targets.mean(axis=1, keepdims=True)
        self._half = np.arange(len(known)) % 2
        self._total = self._unexplained()
        alone = {name: self._held_out_gain(groups) for name, groups in terms.items()}
        strongest = sorted(terms, key=alone.__getitem__, reverse=True)
        fitted = dict.fromkeys(strongest[:_MOST_TERMS], np.zeros_like(targets))
        for _ in range(_SWEEPS):
            for name in fitted:
                self._residuals += fitted[name]
                fitted[name] = self.absorb(terms[name])
        self.shares = {name: gain / (self._total or 1.0) for name, gain in alone.items()}  # explained alone
        self.ranked = strongest  # the terms, from the most telling by itself to the least

    def absorb(self, groups: Ints) -> Floats:
        """Add a term to the model. Gives its values."""
        rows = np.bincount(groups) + _PRIOR_ROWS
        values = np.array([(np.bincount(groups, each) / rows).take(groups) for each in self._residuals])
        self._residuals -= values
        return values

    def gain(self, groups: Ints) -> float:
        """How much of what is left a further term would explain: a share, or 0 if that is no more than chance."""
        left = self._unexplained()
        if left <= 1e-4 * self._total:
            return 0.0
        share = self._held_out_gain(groups) / left
        return share if share >= max(_LEAST_SHARE, _LEAST_VARIANCES / len(groups)) else 0.0

    @property
    def signal_to_noise(self) -> float:
        """The variance that the terms explain, over the variance that they leave."""
        return self._total / max(self._unexplained(), 1e-4 * self._total) - 1 if self._total else 0.0

    def _unexplained(self) -> float:
        return float(np.square(self._residuals).sum())

    def _held_out_gain(self, groups: Ints) -> float:
        """The fall in squared error when each half of the rows gets the groups' means in the other half."""
        cells, size = groups * 2 + self._half, 2 * (int(groups.max()) + 1)
        rows, gain = np.bincount(cells, minlength=size).reshape(-1, 2), 0.0
        for residuals in self._residuals:
            sums = np.bincount(cells, residuals, size).reshape(-1, 2)
            means = (sums / (rows + _PRIOR_ROWS))[:, ::-1]
            gain += float((means * (2 * sums - means * rows)).sum())
        return gain
