from typing import Literal

from ...core.blocks import Floats
from ...training.data import Data
from ._information import information_of
from ._levels import Bins
from ._selector import RankingSelector


class SelectInformationGain(RankingSelector):
    """Keep the `k` features that tell most about the class. A score is their mutual information, in bits.

    A sparse feature or an indicator has two levels: it occurs in a row, or it is zero or missing. Any other
    has a level for each value, or `bins` equal-frequency ones if it has more values, and one for missing.
    To score other cuts, put a bin step first. The features that stay keep their values.

    Unlike scikit-learn's `mutual_info_classif`, this counts exactly and adds no noise, is in bits and not nats,
    and does not take each TF-IDF weight for a level of its own.

    >>> rows = [{"a": 1, "b": 5, "y": "x"}, {"a": 1, "b": 9, "y": "z"}]
    >>> featurizer = fit(rows, steps=[{"kind": "select_information_gain", "k": 1}], target="y")
    >>> featurizer.feature_names, featurizer.parameters["steps"][0]["scores"]
    (['b'], {'a': 0.0, 'b': 1.0})
    """

    kind: Literal["select_information_gain"] = "select_information_gain"
    bins: Bins = 10

    example = {"kind": "select_information_gain", "columns": ["age", "income", "visits", "member"], "k": 2}

    def _scores(self, data: Data) -> Floats:
        return information_of(data, self.bins).gain
