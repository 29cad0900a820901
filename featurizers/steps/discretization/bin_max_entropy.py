from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...numerics.edges import cut_between
from ...statistics.moments import Ranges
from ...training.data import Data
from ._binning import Binning
from ._entropy import n_log_n_table

_MOST_CELLS = 1 << 25  # rows times bins, which bounds the search's time and memory


class BinMaxEntropy(Binning):
    """Bins whose counts are as even as the ties allow: no other cuts give them a higher entropy.

    Where `bin_quantile` loses bins to a tied value, this gives all `bins`, if there are that many distinct
    values. Cuts are midpoints between neighbouring values, found by an exact search. Beyond 2^25 rows times
    bins, the search runs on a sample.

    >>> table = {"x": [0, 0, 0, 0, 0, 0, 1, 2, 3, 4]}
    >>> featurizer = fit(table, steps=[{"kind": "bin_max_entropy", "bins": 3}])
    >>> featurizer.parameters["steps"][0]["columns"]["x"]["counts"]
    [6, 2, 2]
    """

    kind: Literal["bin_max_entropy"] = "bin_max_entropy"
    bins: int = Field(default=10, ge=1, le=1000, description="How many bins, at most.")

    example = {"kind": "bin_max_entropy", "columns": ["age", "visits"], "bins": 4}

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return [self._edges(values) for values in data.sorted_columns(_MOST_CELLS // self.bins)]

    def _edges(self, values: Floats) -> Floats:
        bounds = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
        cuts = bounds[1:-1] if len(bounds) - 1 <= self.bins else _evenest_cuts(bounds, self.bins)
        return cut_between(values[cuts - 1], values[cuts], self.closed)


def _evenest_cuts(bounds: Ints, bins: int) -> Ints:
    """Of the row counts at which a cut can go, those of least summed n log n, by dynamic programming."""
    rows, longest_tie = int(bounds[-1]), int(np.diff(bounds).max())
    cost_of = n_log_n_table(rows).take
    places, costs, layers = bounds[:1], np.zeros(1, dtype=np.int64), []
    for cut in range(1, bins + 1):
        # At best, neighbouring bins differ by no more than one tie, so a cut lies near its even place.
        even, reach = rows * cut / bins, longest_tie * cut * (bins - cut) / 2 + 0.5
        ends = bounds[bounds.searchsorted(even - reach) : bounds.searchsorted(even + reach, "right")]
        choices, costs = _cheapest_starts(places, costs, ends, cost_of)
        layers.append((places, choices.astype(np.int32)))
        places = ends
    cuts, at = [], 0
    for places, chosen in reversed(layers[1:]):
        at = chosen[at]
        cuts.append(places[at])
    return np.array(cuts[::-1], dtype=np.intp)


def _cheapest_starts(
    starts: Ints, costs: Ints, ends: Ints, cost_of: Callable[[Ints], Ints]
) -> tuple[Ints, Ints]:
    """For each end of a bin, its best start and the total cost.

    The cost is convex, so the best start never falls as the end rises. Ends are settled at ever finer strides,
    each searching only between the choices of its settled neighbours.
    """
    count = len(ends)
    latest = starts.searchsorted(ends, "right") - 1
    choices, totals = np.zeros(count + 2, dtype=np.intp), np.empty(count, dtype=np.int64)
    choices[-1] = len(starts) - 1  # the two outer entries are only bounds
    for stride in 1 << np.arange(count.bit_length())[::-1]:
        at = np.arange(stride, count + 1, 2 * stride)
        low = choices[at - stride]
        lengths = np.minimum(choices[np.minimum(at + stride, count + 1)], latest[at - 1]) - low + 1
        firsts = np.cumsum(lengths) - lengths
        tried = np.arange(lengths.sum()) + np.repeat(low - firsts, lengths)
        found = costs.take(tried) + cost_of(np.repeat(ends[at - 1], lengths) - starts.take(tried))
        totals[at - 1] = least = np.minimum.reduceat(found, firsts)
        best = np.flatnonzero(found == np.repeat(least, lengths))
        choices[at] = tried[best[best.searchsorted(firsts)]]
    return choices[1:-1], totals
