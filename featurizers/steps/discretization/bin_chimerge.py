import math
from collections.abc import Callable
from functools import lru_cache
from heapq import heapify, heappop, heappush
from struct import Struct
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Ints
from ...errors import FitError
from ...numerics.edges import cut_between
from ...training.data import Data
from ._runs import SortedColumn
from ._supervised import SupervisedBinning

_MOST_CELLS = 1 << 25  # distinct values times classes
_R_SCALE = 10_000  # R adds 1 / this to every cell

# An interval's class counts are packed into one integer, 32 bits a class: merging two is then one addition,
# and a pair is a cheap key. An entry of the heap is one integer too: a χ² above the position of its cut.
_POSITION_BITS = 32
_POSITION = (1 << _POSITION_BITS) - 1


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
        packed = counts.astype("<u4").view(f"V{4 * classes}").ravel().tolist()
        kept = _merge(
            [int.from_bytes(each, "little") for each in packed],
            _compile_rank(classes, _kerber if self.variant == "kerber" else _smoothed),
            _rank(critical),
            self.max_bins or len(starts),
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


def _kerber(first: tuple[int, ...], second: tuple[int, ...]) -> float:
    m, n = sum(first), sum(second)
    half, terms = (m + n) / 2, []
    for a, b in zip(first, second, strict=True):
        # All times the pair's rows: `gap` is observed less expected, and `left` and `right` are expected.
        if gap := a * n - b * m:
            left, right = (a + b) * m, (a + b) * n
            terms.append(
                gap * gap * (1 / (left if left > half else half) + 1 / (right if right > half else half))
            )
    return math.fsum(terms) / (m + n)


def _smoothed(first: tuple[int, ...], second: tuple[int, ...]) -> float:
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
    rank = (exponent + 400) * 900_000_000_000 + round(chi_square * 10.0 ** (11 - exponent))
    return rank << _POSITION_BITS


def _compile_rank(
    classes: int, chi_square: Callable[[tuple[int, ...], tuple[int, ...]], float]
) -> Callable[[int, int], int]:
    unpack, size = Struct(f"<{classes}I").unpack, 4 * classes

    @lru_cache(maxsize=1 << 16)  # most merges are of the same few small counts
    def rank(first: int, second: int) -> int:
        return _rank(
            chi_square(unpack(first.to_bytes(size, "little")), unpack(second.to_bytes(size, "little")))
        )

    return rank


def _merge(counts: list[int], rank: Callable[[int, int], int], critical: int, most: int) -> list[int]:
    """The intervals, after the first, whose left edge survives. Cut `i` is the left edge of interval `i`."""
    end = remaining = len(counts)
    previous, following = list(range(-1, end)), list(range(1, end + 1))
    # A cut's current entry, or -1 once it is gone. Other entries for it in the heap are out of date.
    entries = [-1, *(each | cut for cut, each in enumerate(map(rank, counts, counts[1:]), 1))]
    heap, highest = entries[1:], critical | _POSITION
    heapify(heap)
    while heap:
        entry = heappop(heap)
        cut = entry & _POSITION
        if entries[cut] != entry:
            continue
        if entry > highest and remaining <= most:
            break
        left, right = previous[cut], following[cut]
        following[left], previous[right] = right, left
        counts[left] = merged = counts[left] + counts[cut]
        entries[cut] = -1
        remaining -= 1
        if left:
            entries[left] = entry = rank(counts[previous[left]], merged) | left
            heappush(heap, entry)
        if right < end:
            entries[right] = entry = rank(merged, counts[right]) | right
            heappush(heap, entry)
    return [cut for cut, entry in enumerate(entries) if entry >= 0]
