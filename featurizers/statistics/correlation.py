"""How strongly each feature goes with the target, over the rows in which that feature has a value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.blocks import Floats, csr, with_values
from . import Batch
from .moments import Moments, MomentsOf


class TargetMomentsOf(MomentsOf):
    def summarize(self, batch: Batch) -> Moments:
        return super().summarize(batch._replace(values=batch.target[None, :]))


@dataclass(frozen=True)
class TargetSumsOf:
    """Sums of some terms of the target: an indicator a class, or 1, t and t² of the standardized number t.

    The summary is (2, terms, features): their plain sums, and their sums times the standardized feature.
    """

    features: Moments
    classes: int = 0
    target: Moments | None = None

    def summarize(self, batch: Batch) -> Floats:
        block, terms = batch.values, self._terms(batch).T
        mean, std = self.features.mean, np.where(self.features.constant, np.inf, self.features.std)
        if isinstance(block, np.ndarray):
            missing = np.isnan(block.T)
            scores = np.where(missing, 0.0, (block.T - mean) / std)
            return np.stack([terms @ (~missing).astype(np.float64), terms @ scores])
        missing = np.isnan(block.data)
        present = terms.sum(axis=1)[:, None] - (terms @ with_values(block, missing * 1.0)).toarray()
        scaled = with_values(block, np.where(missing, 0.0, block.data / std[block.indices]))
        return np.stack([present, (terms @ scaled).toarray() - present * (mean / std)])

    def _terms(self, batch: Batch) -> Any:
        rows = len(batch.rows)
        if self.target is None:
            return csr(np.ones(rows), batch.classes, np.arange(rows + 1), self.classes)
        powers = np.vander((batch.target - self.target.mean) / self.target.std, 3, increasing=True)
        return csr(powers.ravel(), np.tile(np.arange(3), rows), np.arange(rows + 1) * 3, 3)

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return earlier + later

    def correlations(self, summary: Floats) -> Floats:
        """The correlation ratio with classes, or the magnitude of Pearson's r with a number."""
        present, sums = summary
        rows = self.features.count
        if self.target is None:
            explained = (sums**2 / np.maximum(present, 1)).sum(axis=0) / rows
        else:
            variance = present[2] / rows - (present[1] / rows) ** 2
            varies = variance > 1e-12 * np.maximum(present[2] / rows, 1e-12)
            explained = np.where(varies, (sums[1] / rows) ** 2 / variance, 0.0)
        correlations: Floats = np.sqrt(np.minimum(explained, 1.0))
        return correlations
