import math
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from heapq import heapify, heappop, heappush
from operator import add
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Ints
from ...core.collector import collector_paused
from ...errors import FitError
from ...numerics.edges import cut_between
from ...training.data import Data
from ._runs import SortedColumn
from ._supervised import SupervisedBinning

_MOST_CELLS = 1 << 25  # distinct values times classes
_MERGES_A_REPORT = 4096
_R_SCALE = 10_000  # R adds 1 / this to every cell
_NO_CUT = sys.maxsize  # the rank of a cut that is gone, and of the two ends

_Counts = tuple[int, ...]  # an interval's rows, by class


class BinChimerge(SupervisedBinning):
    """Merge neighbouring bins until each differs significantly from the next: Kerber's ChiMerge.

    It starts from one bin for each distinct value. The pair with the lowest χ², the leftmost of equal ones, is
    merged while that χ² is at most the 1 - `alpha` quantile with one degree of freedom fewer than there are
    classes, and then until `max_bins` remain. The test alone leaves many bins on a long column, hence that cap.

    >>> table = {"x": [1, 2, 3, 4, 5, 6], "y": ["a", "a", "a", "b", "b", "b"]}
    >>> featurizer = fit(table, steps=[{"kind": "bin_chimerge"}], target="y")
    >>> featurizer.parameters["steps"][0]["columns"]["x"]["class_counts"]
    [[3, 0], [0, 3]]
    """

    kind: Literal["bin_chimerge"] = "bin_chimerge"
    alpha: float = Field(default=0.05, gt=0, lt=1, description="The significance level. Lower merges more.")
    max_bins: int | None = Field(default=20, ge=1, description="How many bins, at most. Null sets no limit.")
    variant: Literal["kerber", "r"] = Field(
        default="kerber",
        description="`kerber` divides each term by at least 0.5. `r` adds 0.0001 to every count, as R's "
        "discretization package does.",
    )

    example = {"kind": "bin_chimerge", "columns": ["age", "visits"], "max_bins": 6}

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        from scipy.special import chdtri

        classes = len(column.totals)
        starts, counts = _first_intervals(column, join_alike=self.variant == "kerber")
        critical = float(chdtri(max(classes - 1, 1), self.alpha))
        chi_square = _kerber if self.variant == "kerber" else _smoothed
        kept = _merge(
            list(zip(*counts.T.tolist(), strict=True)),
            # Most merges are of the same few small counts.
            lru_cache(maxsize=1 << 16)(lambda first, second: _rank(chi_square(first, second))),
            _rank(critical),
            self.max_bins or len(starts),
            data.report_progress,
        )
        cuts = starts[kept]
        return list(cut_between(column.values[cuts - 1], column.values[cuts], self.closed))


def _first_intervals(column: SortedColumn, join_alike: bool) -> tuple[Ints, Ints]:
    """Each interval's first row and class counts."""
    new_value = np.concatenate([[True], column.values[1:] != column.values[:-1]])
    starts, classes = np.flatnonzero(new_value), len(column.totals)
    if len(starts) * classes > _MOST_CELLS:
        raise FitError(
            f"A column has {len(starts):,} distinct values, too many to merge with {classes:,} classes. Put "
            "round before this step, lower `sample_rows`, or use bin_mdlp."
        )
    cells = (np.cumsum(new_value) - 1) * classes + column.classes
    counts = np.bincount(cells, minlength=len(starts) * classes).reshape(-1, classes)
    if not join_alike:
        return starts, counts
    # Neighbours with the same class shares have a χ² of 0 and keep those shares, so all of them merge first.
    sizes = np.diff(starts, append=len(new_value))[:, None]
    differs = (counts[1:] * sizes[:-1] != counts[:-1] * sizes[1:]).any(axis=1)
    firsts = np.flatnonzero(np.concatenate([[True], differs]))
    return starts[firsts], np.add.reduceat(counts, firsts)


def _kerber(first: _Counts, second: _Counts) -> float:
    m, n = sum(first), sum(second)
    half, terms = (m + n) / 2, []
    for a, b in zip(first, second):  # noqa: B905 - `strict` makes the call slow
        # All times the pair's rows: `gap` is observed less expected, and `left` and `right` are expected.
        if gap := a * n - b * m:
            left, right = (a + b) * m, (a + b) * n
            terms.append(
                gap * gap * (1 / (left if left > half else half) + 1 / (right if right > half else half))
            )
    return math.fsum(terms) / (m + n)


def _smoothed(first: _Counts, second: _Counts) -> float:
    m, n = sum(first) * _R_SCALE + len(first), sum(second) * _R_SCALE + len(second)
    terms = [
        ((a * _R_SCALE + 1) * n - (b * _R_SCALE + 1) * m) ** 2 / ((a + b) * _R_SCALE + 2)
        for a, b in zip(first, second, strict=True)
    ]
    return math.fsum(terms) / (m * n * _R_SCALE)


def _rank(chi_square: float) -> int:
    """An integer in the order of χ² at 12 significant digits, so that rounding noise settles no tie."""
    if not chi_square:
        return 0
    exponent = math.floor(math.log10(chi_square))
    # A decade has 9e11 such numbers, so 9.99999999999|9 rounds up to the rank of 10.
    return (exponent + 400) * 900_000_000_000 + round(chi_square * 10.0 ** (11 - exponent))


@collector_paused()
def _merge(
    counts: list[_Counts],
    rank: Callable[[_Counts, _Counts], int],
    critical: int,
    most: int,
    progress: Callable[[float], None],
) -> list[int]:
    """The intervals, after the first, whose left edge survives. Cut `i` is the left edge of interval `i`."""
    end = remaining = len(counts)
    previous, following = list(range(-1, end)), list(range(1, end + 1))
    ranks = [_NO_CUT, *map(rank, counts, counts[1:]), _NO_CUT]
    # Few ranks are shared by many cuts, so cuts wait in a list for each rank. Lists keep cuts that have moved on.
    waiting: defaultdict[int, list[int]] = defaultdict(list)
    for cut in range(1, end):
        waiting[ranks[cut]].append(cut)
    heapify(queue := list(waiting))
    while queue and (lowest := heappop(queue)) != _NO_CUT:
        for cut in sorted(waiting.pop(lowest)):
            # A merge changes only the two cuts beside it, so one of them is next or the list goes on.
            while ranks[cut] <= lowest:
                if ranks[cut] > critical and remaining <= most:
                    return [at for at, each in enumerate(ranks) if each != _NO_CUT]
                left, right = previous[cut], following[cut]
                following[left], previous[right] = right, left
                counts[left] = merged = tuple(map(add, counts[left], counts[cut]))
                ranks[cut] = _NO_CUT
                remaining -= 1
                if not remaining % _MERGES_A_REPORT:
                    progress(1 - remaining / end)
                before = ranks[left] = rank(counts[previous[left]], merged) if left else _NO_CUT
                after = ranks[right] = rank(merged, counts[right]) if right < end else _NO_CUT
                cut = left if before <= after else right
                if before > lowest < after:
                    for each, edge in (before, left), (after, right):
                        if each not in waiting:
                            heappush(queue, each)
                        waiting[each].append(edge)
    return []
