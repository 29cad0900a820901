"""The parts of a profile that a batch is compared with. They are stored, so fields may only be appended."""

import math
import zlib
from collections.abc import Iterable, Iterator, Mapping
from operator import lt, sub
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Floats, Ints
from ..numerics.edges import cut_between, quantile_edges_of_each
from ..numerics.sorted_columns import SortedColumns

QUANTILE_BINS = 10
HISTOGRAM_BINS = 20
_OUTER_SHARE = 200  # the histogram may leave out one value in this many at each end

Count = Annotated[int, msgspec.Meta(ge=0)]


class Distribution(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A sample of numbers, counted twice. All bins are closed on the left.

    >>> found = Distribution.of(np.array([1.0, 1, 2, 4]))
    >>> found.histogram_edges().tolist(), found.histogram
    ([0.5, 1.5, 2.5, 3.5, 4.5], [0, 2, 1, 0, 1, 0])
    """

    # For drift: cuts at the deciles, and the counts between them.
    edges: list[float]
    counts: list[Count]
    # For charts: the count below `low`, those of equal-width bins, and the count from `high` on.
    low: float
    high: float
    histogram: list[Count]

    def __post_init__(self) -> None:
        rising = all(map(lt, [-math.inf, *self.edges], [*self.edges, math.inf]))
        spans = -math.inf < self.low <= self.high < math.inf and len(self.histogram) > 2
        if not (rising and spans and len(self.counts) == len(self.edges) + 1 and any(self.counts)):
            raise ValueError("a profile's counts do not match its bins")

    @classmethod
    def of(cls, ordered: Floats) -> "Distribution":
        """Of sorted values, at least one."""
        return next(cls.of_each(SortedColumns.of_one(ordered)))

    @classmethod
    def of_each(cls, tile: SortedColumns) -> Iterator["Distribution"]:
        columns = list(tile.columns())
        spans = list(map(_histogram_span, columns))
        below_bars = tile.count_below(_evenly(*np.array(spans).T[:, :, None]))
        bars = np.diff(below_bars, prepend=0, append=tile.counts).tolist()
        reach = _reach(int(tile.counts.min()))
        may_tie = (tile.values[:, reach:] == tile.values[:, :-reach]).any(axis=1).tolist()
        for ordered, deciles, (low, high, bins), own_bars, has_ties in zip(
            columns, quantile_edges_of_each(tile, QUANTILE_BINS), spans, bars, may_tie, strict=True
        ):
            edges = _with_ties_apart(deciles, ordered) if has_ties else deciles
            counts = _between(ordered.searchsorted(edges).tolist(), len(ordered))
            yield cls(edges.tolist(), counts, low, high, [*own_bars[: bins + 1], own_bars[-1]])

    def histogram_edges(self) -> Floats:
        return _evenly(*np.array([[self.low], [self.high], [len(self.histogram) - 2]]))


def count_sorted(ordered: Floats, edges: Floats) -> Ints:
    """How many of the sorted values lie before the first edge, between each two, and from the last on."""
    return np.array(_between(ordered.searchsorted(edges).tolist(), len(ordered)))


def _between(below: list[int], count: int) -> list[int]:
    return list(map(sub, [*below, count], [0, *below]))


def _reach(count: int) -> int:
    return max(count // QUANTILE_BINS, 1)


def _with_ties_apart(edges: Floats, ordered: Floats) -> Floats:
    """A value that fills a tenth of the sample gets a bin to itself, so that a move either way shows."""
    starts = ordered[: len(ordered) - (reach := _reach(len(ordered)))]
    tied = starts[starts == ordered[reach:]]
    if not len(tied):
        return edges
    tied = np.unique(tied)
    beside = np.union1d(ordered.searchsorted(tied, "left"), ordered.searchsorted(tied, "right"))
    beside = beside[(beside > 0) & (beside < len(ordered))]
    others = edges[~np.isin(ordered.searchsorted(edges), beside)]
    return np.union1d(others, cut_between(ordered[beside - 1], ordered[beside], "left"))


def _histogram_span(ordered: Floats) -> tuple[float, float, int]:
    """The ends of the histogram and its number of bins. Far outliers would squeeze the rest into one bar."""
    outer = -(-len(ordered) // _OUTER_SHARE) if len(ordered) >= HISTOGRAM_BINS else 0
    least, low, high, most = map(ordered.item, (0, outer, -1 - outer, -1))
    reach = high / 2 - low / 2
    low = least if low - least <= reach or not reach else low
    high = most if most - high <= reach or not reach else high
    if max(-low, high) < 2**52 and low.is_integer() and (ordered == np.floor(ordered)).all():
        # Each bar covers the same number of whole values.
        width = math.ceil((high - low + 1) / HISTOGRAM_BINS)
        bins = math.ceil((high - low + 1) / width)
        return low - 0.5, low - 0.5 + bins * width, bins
    beyond = math.nextafter(high, math.inf)
    return low, beyond if beyond < math.inf else high, HISTOGRAM_BINS if low < high else 1


def _evenly(low: Floats, high: Floats, bins: Floats) -> Floats:
    """Edges along the last axis. Those with fewer bins than the others repeat `high`."""
    steps = np.arange(bins.max() + 1)
    edges = (low / 2 + (high / 2 - low / 2) / bins * np.minimum(steps, bins)).clip(low / 2, high / 2) * 2
    edges = np.where(steps == 0, low, np.where(steps >= bins, high, edges))
    return np.maximum.accumulate(edges.clip(low, high), axis=-1)


class Vocabulary(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Which strings a sample of rows held. Checksums are kept in their place: four bytes each.

    >>> Vocabulary.of({"red": 5, "blue": 1}).knows(["blue", "teal"])
    array([ True, False])
    """

    checksums: bytes  # CRC-32, little-endian, rising
    # How many strings were in one row only, and in two: they tell how often a fresh row brings a new one.
    once: Count
    twice: Count

    def __post_init__(self) -> None:
        if len(self.checksums) % 4:
            raise ValueError("a profile's checksums are cut short")

    @classmethod
    def of(cls, rows_by_string: Mapping[str, int]) -> "Vocabulary":
        counts = list(rows_by_string.values())
        return cls(np.unique(_checksums(rows_by_string)).tobytes(), counts.count(1), counts.count(2))

    def knows(self, strings: Iterable[str]) -> NDArray[np.bool_]:
        known, asked = np.frombuffer(self.checksums, "<u4"), _checksums(strings)
        if not len(known):
            return np.zeros(len(asked), dtype=bool)
        return np.asarray(known.take(known.searchsorted(asked), mode="clip") == asked)


def _checksums(strings: Iterable[str]) -> NDArray[Any]:
    return np.array([zlib.crc32(each.encode(errors="surrogatepass")) for each in strings], dtype="<u4")
