import heapq
from fractions import Fraction
from typing import Literal, SupportsInt

import numpy as np

from ...training.data import Data
from ._runs import Runs, SortedColumn
from ._supervised import SupervisedBinning

_ROUNDING = 4 * np.finfo(np.float64).eps


class BinCaim(SupervisedBinning):
    """Few bins, each dominated by one class: Kurgan and Cios's CAIM.

    The score is the mean over the bins of (largest class count)² / size. Each round adds the cut that scores
    best, the leftmost of equal ones, for as long as the score rises or there are fewer bins than classes. So
    even a column that says nothing about the class is cut; `bin_mdlp` leaves such a column whole.

    >>> table = {"x": [1, 2, 3, 4, 5, 6], "y": ["a", "a", "b", "b", "c", "c"]}
    >>> fit(table, steps=[{"kind": "bin_caim"}], target="y").parameters["steps"][0]["columns"]["x"]["edges"]
    [2.5, 4.5]
    """

    kind: Literal["bin_caim"] = "bin_caim"

    example = {"kind": "bin_caim", "columns": ["age", "visits"]}

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        # A cut that gains anything is never best inside a stretch of one class, so few columns need every cut.
        edges = self._cut(column.runs(join_pure=True), len(column.totals), only_gains=True)
        if len(edges) + 1 < len(column.totals):
            return self._cut(column.runs(join_pure=False), len(column.totals), only_gains=False)
        return edges

    def _cut(self, whole: Runs, classes: int, only_gains: bool) -> list[float]:
        # A cut changes only its own interval's term, so each interval's best cut is found once.
        offers: list[tuple[Fraction, int, int, Runs]] = []

        def offer(interval: Runs) -> None:
            if not interval.tied.all():
                cut, gain = _best_cut(interval)
                heapq.heappush(offers, (-gain, int(interval.bounds[0]), cut, interval))

        offer(whole)
        total, edges = _term(whole.totals.max(), whole.rows), list[float]()
        while offers:
            loss, _, cut, interval = heapq.heappop(offers)
            bins = len(edges) + 1
            worse = (total - loss) / (bins + 1) <= total / bins
            if (worse and bins >= classes) or (only_gains and not loss):
                break
            total -= loss
            edges.append(interval.edge(cut, self.closed))
            for side in interval.split(cut):
                offer(side)
        return edges


def _term(largest: SupportsInt, rows: SupportsInt) -> Fraction:
    return Fraction(int(largest) ** 2, int(rows))


def _best_cut(runs: Runs) -> tuple[int, Fraction]:
    """The interval's best cut, and exactly what it adds to the sum of terms."""
    largest_left = np.maximum.accumulate(runs.earlier + runs.sizes)[:-1]
    largest_right = np.maximum.accumulate((runs.later + runs.sizes)[::-1])[-2::-1]
    rows_left = runs.rows_left
    scores = largest_left**2 / rows_left
    scores += largest_right**2 / (runs.rows - rows_left)
    scores[runs.tied] = 0.0
    cut = int(np.argmax(scores >= scores.max() * (1 - _ROUNDING)))
    parts = _term(largest_left[cut], rows_left[cut]) + _term(largest_right[cut], runs.rows - rows_left[cut])
    return cut, parts - _term(runs.totals.max(), runs.rows)
