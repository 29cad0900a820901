from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...training.data import Data
from ._relief import relieff_weights
from ._selector import RankingSelector, require_two_classes


class SelectRelieff(RankingSelector):
    """Keep the `k` features that differ between near rows of other classes, and not of the same class.

    This is Kononenko's ReliefF, which also finds features that matter only together. Each probe row is compared
    with its nearest rows of every class, by Manhattan distance over features divided by their ranges. Other
    classes count by their size. Scores lie between -1 and 1. A missing value counts as its feature's mean.

    Time grows with `probes` times `max_rows`. Beyond those sizes, rows are a seeded sample.

    >>> rows = [{"a": n % 2, "b": n // 2 % 2, "noise": n // 4, "y": n % 2 != n // 2 % 2} for n in range(16)]
    >>> fit(rows, steps=[{"kind": "select_relieff", "k": 2, "neighbors": 2}], target="y").feature_names
    ['a', 'b']
    """

    kind: Literal["select_relieff"] = "select_relieff"
    neighbors: int = Field(default=10, ge=1, le=1000, description="Nearest rows to take from each class.")
    probes: int = Field(default=2000, ge=1, le=100_000, description="Rows whose neighbours are compared.")
    max_rows: int = Field(
        default=10_000, ge=2, le=100_000, description="Rows among which to find neighbours."
    )

    example = {"kind": "select_relieff", "columns": ["age", "income", "visits", "member"], "k": 2}

    def _scores(self, data: Data) -> Floats:
        # A smaller sample lies inside a larger one.
        probes, pool = data.sample(min(self.probes, self.max_rows)).rows, data.sample(self.max_rows)
        require_two_classes(np.bincount(pool.classes), data)
        return relieff_weights(pool, np.flatnonzero(np.isin(pool.rows, probes)), self.neighbors)
