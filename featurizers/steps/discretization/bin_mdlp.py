import math
from typing import Literal

import numpy as np

from ...training.data import Data
from ._entropy import EntropyCuts, entropy
from ._runs import Runs, SortedColumn
from ._supervised import SupervisedBinning


class BinMdlp(SupervisedBinning):
    """Bins that separate the classes, as many as the data justifies: Fayyad and Irani's MDLP.

    An interval is cut where the weighted class entropy is lowest, at the leftmost of equal cuts. The cut
    stands if it saves more bits than it takes to describe, and both sides are then tried in turn. A column
    that says nothing about the class gets no cut, so `drop_uncut` makes this a selector too.

    >>> table = {"x": [1, 2, 3, 4, 5, 6], "y": ["a", "a", "a", "b", "b", "b"]}
    >>> fit(table, steps=[{"kind": "bin_mdlp"}], target="y").transform({"x": [3.5, 3.6]}).tolist()
    [[0.0], [1.0]]
    """

    kind: Literal["bin_mdlp"] = "bin_mdlp"

    example = {"kind": "bin_mdlp", "columns": ["age", "visits"]}

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        finder, edges = EntropyCuts(len(column.values)), []
        # The lowest entropy never lies inside a stretch of one class.
        pending = [column.runs(join_pure=True)]
        while pending:
            interval = pending.pop()
            if (cut := finder.best(interval)) is None:
                continue
            sides = interval.split(cut)
            if _pays_for_itself(interval, *sides):
                edges.append(interval.edge(cut, self.closed))
                pending.extend(sides)
        return edges


def _pays_for_itself(whole: Runs, left: Runs, right: Runs) -> bool:
    k, k1, k2 = (int(np.count_nonzero(each.totals)) for each in (whole, left, right))
    h, h1, h2 = (entropy(each.totals) for each in (whole, left, right))
    saved = whole.rows * h - left.rows * h1 - right.rows * h2
    return saved > math.log2(whole.rows - 1) + math.log2(3**k - 2) - (k * h - k1 * h1 - k2 * h2)
