"""A threshold for the models that fit their own rows more closely than new ones."""

from typing import Any

import numpy as np

from ...core.blocks import Floats
from ._score import OutlierScore, Sample, Scored

FOLDS = 5
_LEAST_ROWS = 50  # with fewer, a model of four fifths of them says little about the model of all
_ENOUGH_SCORES = 2000


class HeldOutScore(OutlierScore):
    """Also scores rows by models that have not seen them, and takes the higher of the two thresholds."""

    revision = 2  # revision 1 has the same formula, and a threshold from the model's own rows alone

    def learn(self, sample: Sample) -> Any:
        raise NotImplementedError

    def learned_with_threshold(self, sample: Sample) -> Scored[Any]:
        model = self.learn(sample)
        threshold = self.threshold_of(self.scores_of(sample, model))
        if len(sample.numbers) >= _LEAST_ROWS:
            threshold = max(threshold, self.threshold_of(self.held_out_scores(sample)))
        return Scored(sample.units, model, threshold)

    def held_out_scores(self, sample: Sample) -> Floats:
        # Sorted first, so that the folds follow the seed and not the order of the rows.
        shuffled = np.random.default_rng(sample.data.seed).permutation(np.lexsort(sample.block))
        scores: list[Floats] = []
        for fold in range(FOLDS):
            held = slice(fold, None, FOLDS)
            model = self.learn(sample.take(np.delete(shuffled, held)))
            scores.append(self.scores_of(sample.take(shuffled[held]), model))
            if sum(map(len, scores)) >= _ENOUGH_SCORES:
                break
        return np.concatenate(scores)
