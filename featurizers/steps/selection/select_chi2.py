from typing import Literal

from ...core.blocks import Floats
from ...statistics.association import chi_square
from ...training.data import Data
from ._selector import RankingSelector, sums_of_counts


class SelectChi2(RankingSelector):
    """Keep the `k` features whose sums by class are furthest from the classes' shares of the rows.

    It suits counts, TF-IDF weights and indicators. A negative value fails the fit, and a missing one counts
    as 0. The scores are those of scikit-learn's `chi2`.

    Unlike scikit-learn, a feature that is always zero scores 0 and not NaN, and ties go to the earlier feature.

    >>> rows = [{"the": 2, "goal": 3, "topic": "sport"}, {"the": 2, "goal": 0, "topic": "art"}]
    >>> featurizer = fit(rows, steps=[{"kind": "select_chi2", "k": 1}], target="topic")
    >>> featurizer.feature_names, featurizer.parameters["steps"][0]["scores"]
    (['goal'], {'the': 0.0, 'goal': 3.0})
    """

    kind: Literal["select_chi2"] = "select_chi2"

    example = {"kind": "select_chi2", "columns": ["age", "height", "visits", "member"], "k": 2}

    def _scores(self, data: Data) -> Floats:
        return chi_square(sums_of_counts(data))
