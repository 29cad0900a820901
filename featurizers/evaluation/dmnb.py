"""Discriminative multinomial naive Bayes (Su, Zhang, Ling and Matwin, ICML 2008)."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from ..core.blocks import Floats, Ints, Sparse, with_values


class DiscriminativeNB:
    """One naive Bayes model for each class against the rest, in which a row counts for as much as it was missed.

    Smoothing and the use of presence in place of counts are those of Weka's DMNBtext. The result depends on
    the order of the rows, so they are shuffled by `seed`; with None they are taken as they come.

    >>> model = DiscriminativeNB().fit([[2, 0], [0, 1], [1, 0], [0, 3]], np.array([0, 1, 0, 1]))
    >>> model.predict_proba([[1, 0], [0, 1]]).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(self, iterations: int = 1, binary: bool = True, seed: int | None = 0) -> None:
        self.iterations, self.binary, self.seed = iterations, binary, seed

    def fit(self, features: Any, labels: Ints) -> "DiscriminativeNB":
        counts = self._counts(features)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        rows, width = counts.shape
        # Weka counts the label among the attributes. The middle axis is the class, then the rest.
        smoothing = np.log(width + 1)
        terms = np.full((width, 2, len(self.classes_)), smoothing)
        totals = np.full(terms.shape[1:], smoothing * (width + 1))
        priors = np.ones(terms.shape[1:])
        order = np.arange(rows) if self.seed is None else np.random.default_rng(self.seed).permutation(rows)
        for row in np.tile(order, self.iterations).tolist():
            span = slice(counts.indptr[row], counts.indptr[row + 1])
            present, amounts, own = counts.indices[span], counts.data[span], classes[row]
            seen, length = terms[present], amounts.sum()
            belief = expit(_log_ratio(priors) + amounts @ _log_ratio(seen) - length * _log_ratio(totals))
            missed = np.zeros_like(priors)
            missed[1] = belief
            missed[:, own] = 1 - belief[own], 0
            terms[present] = seen + amounts[:, None, None] * missed
            totals += length * missed
            priors += missed
        self._weights = _log_ratio(terms) - _log_ratio(totals)
        self._bias = _log_ratio(priors)
        return self

    def predict_proba(self, features: Any) -> Floats:
        log_odds = self._counts(features) @ self._weights + self._bias
        if len(self.classes_) == 2:  # the two models mirror each other, so one says it all
            log_odds[:, 1] = 0
        probabilities: Floats = softmax(log_odds, axis=1)
        return probabilities

    def _counts(self, features: Any) -> Sparse:
        counts = csr_array(features, dtype=np.float64)
        return with_values(counts, (counts.data > 0).astype(np.float64)) if self.binary else counts


def _log_ratio(sides: Floats) -> Floats:
    ratio: Floats = np.log(sides[..., 0, :] / sides[..., 1, :])
    return ratio
