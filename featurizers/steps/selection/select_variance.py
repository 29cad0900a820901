import math
from typing import Literal

import numpy as np
from pydantic import Field

from ...errors import FitError
from ...training.data import Data
from ._selector import ROUNDING, ScoringSelector, Selection, best_first


class SelectVariance(ScoringSelector):
    """Keep the features whose variance is over `threshold`. It needs no target. The scores are the variances.

    Unlike scikit-learn's `VarianceThreshold`, this also drops a feature whose values differ by rounding alone,
    such as 0.3 and 0.1 + 0.2, and one whose variance is over the threshold by rounding alone.

    >>> rows = [{"a": 1, "b": 7}, {"a": 3, "b": 7}]
    >>> fit(rows, steps=[{"kind": "select_variance"}]).feature_names
    ['a']
    """

    kind: Literal["select_variance"] = "select_variance"
    threshold: float = Field(default=0.0, ge=0, description="0 drops constant features alone.")

    example = {"kind": "select_variance", "columns": ["age", "visits", "member", "signal"], "threshold": 0.3}

    @property
    def needs(self) -> None:
        return None

    def fit(self, data: Data) -> Selection:
        moments = data.moments()
        spread = np.where(moments.constant, 0.0, moments.std)  # compared unsquared, so that 1e-200 varies
        ranked = best_first(spread)
        selected = ranked[spread[ranked] > math.sqrt(self.threshold) * (1 + ROUNDING)]
        if not len(selected):
            advice = "Lower `threshold`." if spread.any() else "Give the step columns that vary."
            raise FitError(
                f"No feature has a variance over {self.threshold:g}: the largest is {spread.max() ** 2:g}. {advice}",
                code="empty_selection",
            )
        return Selection(spread**2, selected)
