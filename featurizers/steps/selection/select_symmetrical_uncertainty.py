from typing import Literal

import numpy as np

from ...core.blocks import Floats
from ...training.data import Data
from ._information import information_of
from ._levels import Bins
from ._selector import RankingSelector


class SelectSymmetricalUncertainty(RankingSelector):
    """Keep the `k` features of highest information gain over the mean of the feature's and the class's entropy.

    Scores lie between 0 and 1. The division takes away the edge that a feature has by having many levels.
    Levels are those of `select_information_gain`.

    >>> rows = [{"id": n, "odd": n % 2, "y": "ab"[n % 2]} for n in range(8)]
    >>> featurizer = fit(rows, steps=[{"kind": "select_symmetrical_uncertainty", "k": 1}], target="y")
    >>> featurizer.feature_names, featurizer.parameters["steps"][0]["scores"]
    (['odd'], {'id': 0.5, 'odd': 1.0})
    """

    kind: Literal["select_symmetrical_uncertainty"] = "select_symmetrical_uncertainty"
    bins: Bins = 10

    example = {
        "kind": "select_symmetrical_uncertainty",
        "columns": ["age", "income", "visits", "member"],
        "k": 2,
    }

    def _scores(self, data: Data) -> Floats:
        gain, feature_entropy, class_entropy = information_of(data, self.bins)
        return np.minimum(2 * gain / (feature_entropy + class_entropy), 1.0)
