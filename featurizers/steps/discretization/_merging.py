"""ChiMerge's loop. Each merge depends on the one before, so it runs in Python, where every operation counts.

An interval is one integer, with a field of bits for its rows and one for each class. To merge two is to add them.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from heapq import heapify, heappop, heappush
from math import fsum, inf

import numpy as np

from ...core.blocks import Ints
from ...core.collector import collector_paused

_MERGES_A_REPORT = 4096
_MOST_REMEMBERED = 1 << 16
_MANY_CLASSES = 32
_R_SCALE = 10_000  # R adds 1 / this to every cell


def _packed(counts: Ints) -> tuple[list[int], int]:
    """The intervals, and the bits of a field. Equal ones are one object, which stays in the CPU's cache."""
    field = np.min_scalar_type(int(counts.sum())).newbyteorder("<")
    fields = np.ascontiguousarray(np.column_stack([counts.sum(axis=1), counts]), dtype=field)
    records = fields.view(f"V{fields[0].nbytes}").ravel().tolist()
    return [*map(cache(partial(int.from_bytes, byteorder="little")), records)], 8 * field.itemsize


def _rounded(chi_square: float) -> float:
    """To 40 bits, by Veltkamp's splitting, so that rounding noise settles no tie."""
    scaled = chi_square * 8193.0
    return scaled - (scaled - chi_square)


def _chi_square_of(classes: int, bits: int, smoothed: bool) -> Callable[[int, int], float]:
    mask, shifts = (1 << bits) - 1, [bits * (at + 1) for at in range(classes)]

    def shifts_in_use(interval: int) -> list[int]:
        """A shift copies the integer, so with many classes the absent ones are better passed over."""
        fields = np.frombuffer(interval.to_bytes(bits // 8 * (classes + 1), "little"), f"<u{bits // 8}")
        return [shifts[at] for at in fields[1:].nonzero()[0].tolist()]

    def kerber(first: int, second: int) -> float:
        m, n = first & mask, second & mask
        half, terms = (m + n) / 2, []
        for shift in shifts if classes < _MANY_CLASSES else shifts_in_use(first | second):
            a, b = first >> shift & mask, second >> shift & mask
            # All times the pair's rows: `gap` is observed less expected, and `left` and `right` are expected.
            if gap := a * n - b * m:
                left, right = (a + b) * m, (a + b) * n
                terms.append(
                    gap * gap * (1 / (left if left > half else half) + 1 / (right if right > half else half))
                )
        return _rounded(fsum(terms) / (m + n))

    def as_in_r(first: int, second: int) -> float:
        m, n = (first & mask) * _R_SCALE + classes, (second & mask) * _R_SCALE + classes
        cells = [
            ((first >> shift & mask) * _R_SCALE + 1, (second >> shift & mask) * _R_SCALE + 1)
            for shift in shifts
        ]
        return _rounded(fsum([(a * n - b * m) ** 2 / (a + b) for a, b in cells]) / (m * n * _R_SCALE))

    return as_in_r if smoothed else kerber


@collector_paused()
def surviving_cuts(
    counts: Ints, smoothed: bool, critical: float, most: int, progress: Callable[[float], None]
) -> list[int]:
    """The intervals, after the first, whose left edge survives. Cut `i` is the left edge of interval `i`."""
    intervals, bits = _packed(counts)
    # Most merges are of the same few counts. To keep such a cache in order of use would cost a tenth of the time.
    chi_square, critical = cache(_chi_square_of(counts.shape[1], bits, smoothed)), _rounded(critical)
    end = remaining = len(intervals)
    previous, following = (np.arange(at, at + end + 1, dtype=np.int32).data for at in (-1, 1))
    scores = [inf, *map(chi_square, intervals, intervals[1:]), inf]  # infinite at the ends, and once gone
    # Most cuts over the critical value change before their turn comes, so at first they are not queued.
    for limit in (critical, sys.float_info.max):
        # Few scores are shared by many cuts, so cuts wait in a list for each. Lists keep cuts that have moved on.
        waiting: defaultdict[float, list[int]] = defaultdict(list)
        for cut, score in enumerate(scores):
            if score <= limit:
                waiting[score].append(cut)
        heapify(queue := list(waiting))
        while queue:
            for cut in sorted(waiting.pop(lowest := heappop(queue))):
                # A merge changes only the two cuts beside it, so one of them is next or the list goes on.
                while scores[cut] <= lowest:
                    if remaining <= most and scores[cut] > critical:
                        return [at for at, score in enumerate(scores) if score != inf]
                    left, right = previous[cut], following[cut]
                    following[left], previous[right] = right, left
                    intervals[left] = merged = intervals[left] + intervals[cut]
                    scores[cut] = inf
                    remaining -= 1
                    if not remaining % _MERGES_A_REPORT:
                        progress(1 - remaining / end)
                        if chi_square.cache_info().currsize > _MOST_REMEMBERED:
                            chi_square.cache_clear()
                    before = scores[left] = chi_square(intervals[previous[left]], merged) if left else inf
                    after = scores[right] = chi_square(merged, intervals[right]) if right < end else inf
                    cut = left if before <= after else right
                    if before > lowest < after:
                        for score, edge in (before, left), (after, right):
                            if score <= limit:
                                if score not in waiting:
                                    heappush(queue, score)
                                waiting[score].append(edge)
    return []
