from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...numerics.edges import cut_between
from ...statistics import Batch
from ...statistics.bins import BinTotalsOf
from ...statistics.moments import Ranges
from ...training.data import Data
from .._levels import event_class
from ._evidence import against_the_rest, evidence
from ._supervised import SupervisedBinning

_EVEN_CUTS, _TREND_CUTS, _TREE_LEAVES = 200, 80, 20
_SIGNS = {"auto": (1, -1), "rising": (1,), "falling": (-1,)}


class BinMonotonic(SupervisedBinning):
    """Scorecard bins: the event rate only rises or only falls from bin to bin, and says as much as it can.

    Each bin holds both classes, and at least `min_share` of all the labelled rows. Gaps stay outside the bins.
    Among a few hundred candidate cuts, it finds the set of highest information value exactly. The candidates are
    quantiles, the steps of an isotonic fit and the splits of a small tree, so they include about what optbinning
    chooses from. They may come from a sample, while the limits hold on every row. Use it with `encode: woe`.

    >>> table = {"debt": [1, 1, 1, 2, 2, 2, 3, 3, 3], "late": [0, 0, 1, 0, 0, 1, 1, 1, 0]}
    >>> featurizer = fit(table, steps=[{"kind": "bin_monotonic", "encode": "woe"}], target="late")
    >>> featurizer.transform({"debt": [1, 2, 3, None]}).round(2).tolist()
    [[0.47], [0.47], [-0.92], [0.0]]
    """

    kind: Literal["bin_monotonic"] = "bin_monotonic"
    max_bins: int = Field(default=8, ge=2, le=100, description="The most bins of a column.")
    min_share: float = Field(default=0.05, ge=0, le=0.5, description="The least share of the rows in a bin.")
    direction: Literal["auto", "rising", "falling"] = Field(
        default="auto", description="How the event rate goes with the value. `auto` takes the better."
    )

    example = {"kind": "bin_monotonic", "columns": ["age", "visits"], "event": "leaves", "encode": "woe"}

    @property
    def weighs_evidence(self) -> bool:
        return True

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        event, rows = event_class(data.labels, self.event), data.select([0]).class_sums().rows
        columns = zip(data.column_samples(), ranges.count.tolist(), strict=True)
        candidates = [self._candidates(column, event, present, data.rows) for column, present in columns]
        statistic = BinTotalsOf(candidates, self.closed, len(data.labels))
        totals = against_the_rest(rows[None, :], event)[:, 0]
        return [
            cuts[self._best(against_the_rest(counts, event), totals)]
            for cuts, counts in zip(
                candidates, statistic.by_feature(data.compute(statistic).counts), strict=True
            )
        ]

    def _candidates(self, column: Batch, event: int, present: int, labelled: int) -> Floats:
        values, places, rows = np.unique(column.values, return_inverse=True, return_counts=True)
        after = np.arange(len(values) - 1)  # cut i lies after value i
        if len(after) > _EVEN_CUTS + _TREND_CUTS:
            events, below = np.bincount(places, column.classes == event).astype(np.float64), rows.cumsum()
            # The sampled rows of the smallest bin allowed, and of one leaf in an even tree.
            least, leaf = (
                np.ceil(np.array([self.min_share, 1 / _TREE_LEAVES]) * labelled) * below[-1] / present
            )
            even = below.searchsorted(np.linspace(0, below[-1], _EVEN_CUTS + 1)[1:-1])
            outermost = [
                below.searchsorted(least),
                max(below.searchsorted(below[-1] - least, "right") - 1, 0),
            ]
            trees = (_tree_cuts(rows, events, size) for size in {least, leaf})
            found = np.concatenate([even, outermost, *_trend_cuts(rows, events), *trees])
            after = np.unique(found[found < len(after)])
        return cut_between(values[after], values[after + 1], self.closed)

    def _best(self, counts: Floats, totals: Floats) -> list[int]:
        """The candidates to cut at, given the counts between them."""
        before = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
        spans = before[:, None, :] - before[:, :, None]  # of the bin from each bound to each other
        rows = spans.sum(axis=0)
        allowed = (spans > 0).all(axis=0) & (rows / totals.sum() >= self.min_share)
        worth = np.where(allowed, evidence(spans, totals)[1], -np.inf)
        most = min(self.max_bins, int(1 / max(self.min_share, 0.01)) + 1)
        found = [_best_chain(worth, sign * spans[1] / rows, most) for sign in _SIGNS[self.direction]]
        return [bound - 1 for bound in max(found, key=lambda each: each[0])[1]]


def _best_chain(worth: Floats, rates: Floats, most: int) -> tuple[float, list[int]]:
    """The worth and inner bounds of the best bins from the first bound to the last, whose rates rise strictly."""
    size = len(worth)
    starts: list[Ints] = [
        np.empty(0, dtype=np.intp)
    ]  # of the bins that can end at each bound, by rising rate
    # The best worth of a chain, by the end and the start of its last bin, and the number of bins before that.
    reach = np.full((size, size, most), -np.inf)
    reach[:, 0, 0] = worth[0]
    for bound in range(1, size):
        possible = np.flatnonzero(worth[:bound, bound] > -np.inf)
        starts.append(possible[rates[possible, bound].argsort(kind="stable")])
        best = np.maximum.accumulate(np.vstack([np.full(most, -np.inf), reach[bound, starts[bound]]]))
        lower = rates[starts[bound], bound].searchsorted(rates[bound, bound + 1 :])
        reach[bound + 1 :, bound, 1:] = best[lower, :-1] + worth[bound, bound + 1 :, None]
    end = size - 1
    count, start = map(int, np.unravel_index(reach[end].T.argmax(), (most, size)))
    total, bounds = float(reach[end, start, count]), []
    while start:
        bounds.append(start)
        earlier = starts[start][rates[starts[start], start] < rates[start, end]]
        end, count = start, count - 1
        start = int(earlier[reach[end, earlier, count].argmax()])
    return total, bounds[::-1]


def _trend_cuts(rows: Ints, events: Floats) -> list[Ints]:
    """The steps of the isotonic fits, which are the best cuts when nothing limits them."""
    from scipy.optimize import isotonic_regression

    fits = (isotonic_regression(events / rows, weights=rows, increasing=each) for each in (True, False))
    steps = [each.blocks[1:-1] - 1 for each in fits]
    return [each[:: len(each) // _TREND_CUTS + 1] for each in steps]


def _tree_cuts(rows: Ints, events: Floats, least: float) -> Ints:
    """The splits of a tree with leaves of `least` rows or more: what a limit on size leaves of the steps."""
    from sklearn.tree import DecisionTreeRegressor

    share = np.clip((least - 0.5) / rows.sum(), 0, 0.5)
    model = DecisionTreeRegressor(max_leaf_nodes=_TREE_LEAVES, min_weight_fraction_leaf=share, random_state=0)
    tree = model.fit(np.arange(len(rows))[:, None], events / rows, rows).tree_
    return np.asarray(tree.threshold[tree.feature == 0].astype(np.intp))
