"""Ranges, means and spreads of numeric features. Missing values are skipped; sparse zeros count."""

from dataclasses import dataclass

import numpy as np

from ..core.blocks import Block, Bools, Floats, Ints
from ..core.threads import single_threaded
from . import Batch
from .tiles import count_present, tiles

# A range this small, relative to the values, is what a few roundings leave behind.
_ROUNDING = 8 * np.finfo(np.float64).eps
# Beyond 2 to this power, either way, a sum of squares could overflow or vanish.
_SAFE_EXPONENT = 400
_NO_GAPS = np.empty(0, dtype=np.intp)


def only_rounding(low: Floats, high: Floats) -> Bools:
    """Whether each range is no more than rounding error, relative to its ends."""
    return high / 2 - low / 2 <= _ROUNDING / 2 * np.maximum(np.abs(low), np.abs(high))


@dataclass(frozen=True)
class Ranges:
    """A feature with no values has the range (inf, -inf)."""

    count: Ints
    min: Floats
    max: Floats

    @property
    def magnitude(self) -> Floats:
        return np.where(self.count > 0, np.maximum(np.abs(self.min), np.abs(self.max)), 0.0)

    @property
    def constant(self) -> Bools:
        return only_rounding(self.min, self.max)


@dataclass(frozen=True)
class Moments(Ranges):
    mean: Floats
    std: Floats


class RangesOf:
    def summarize(self, batch: Batch) -> Ranges:
        return _ranges(batch.values)

    def merge(self, earlier: Ranges, later: Ranges) -> Ranges:
        return Ranges(
            earlier.count + later.count,
            np.minimum(earlier.min, later.min),
            np.maximum(earlier.max, later.max),
        )


class MomentsOf:
    def summarize(self, batch: Batch) -> Moments:
        block = batch.values
        ranges = _ranges(block)
        exponent = np.frexp(ranges.magnitude)[1]
        exponent[np.abs(exponent) < _SAFE_EXPONENT] = 0
        spread = _dense_spread if isinstance(block, np.ndarray) else _sparse_spread
        mean, variance = spread(block, ranges.count, exponent)
        mean = np.where(ranges.count > 0, np.clip(np.ldexp(mean, exponent), ranges.min, ranges.max), 0.0)
        std = np.where(ranges.max > ranges.min, np.ldexp(np.sqrt(np.maximum(variance, 0)), exponent), 0.0)
        return Moments(ranges.count, ranges.min, ranges.max, mean, std)

    def merge(self, earlier: Moments, later: Moments) -> Moments:
        """Chan's update, arranged so that nothing is squared."""
        ranges = RangesOf().merge(earlier, later)
        total = np.maximum(ranges.count, 1)
        first, second = earlier.count / total, later.count / total
        half_gap = later.mean / 2 - earlier.mean / 2
        mean = np.where(
            first >= second, earlier.mean + half_gap * (2 * second), later.mean - half_gap * (2 * first)
        )
        within = np.hypot(np.sqrt(first) * earlier.std, np.sqrt(second) * later.std)
        std = np.hypot(within, half_gap * (2 * np.sqrt(first * second)))
        return Moments(ranges.count, ranges.min, ranges.max, mean, std)


@dataclass(frozen=True)
class CoMoments:
    count: int
    mean: Floats
    scatter: Floats  # sums of products of deviations from the mean

    @property
    def covariance(self) -> Floats:
        return self.scatter / self.count


class CoMomentsOf:
    """Of dense, complete rows."""

    def summarize(self, batch: Batch) -> CoMoments:
        mean = MomentsOf().summarize(batch).mean
        centred = batch.values - mean[:, None]
        with single_threaded():
            return CoMoments(len(batch.rows), mean, centred @ centred.T)

    def merge(self, earlier: CoMoments, later: CoMoments) -> CoMoments:
        count = earlier.count + later.count
        share = later.count / max(count, 1)
        gap = later.mean - earlier.mean
        scatter = earlier.scatter + later.scatter + np.outer(gap, gap) * (earlier.count * share)
        return CoMoments(count, earlier.mean + gap * share, scatter)


def _ranges(block: Block) -> Ranges:
    if isinstance(block, np.ndarray):
        return Ranges(
            count_present(block),
            np.fmin.reduce(block, axis=1, initial=np.inf),
            np.fmax.reduce(block, axis=1, initial=-np.inf),
        )
    rows, width = block.shape
    has_zeros = np.bincount(block.indices, minlength=width) < rows
    low, high = np.where(has_zeros, 0.0, np.inf), np.where(has_zeros, 0.0, -np.inf)
    present = ~np.isnan(block.data)
    np.minimum.at(low, block.indices[present], block.data[present])
    np.maximum.at(high, block.indices[present], block.data[present])
    return Ranges(rows - np.bincount(block.indices[~present], minlength=width), low, high)


def _dense_spread(block: Floats, count: Ints, exponent: Ints) -> tuple[Floats, Floats]:
    """Mean and variance by the corrected two-pass method."""
    mean, variance = np.zeros(len(block)), np.zeros(len(block))
    divisors, has_gaps = np.maximum(count, 1), count < block.shape[1]
    for features, values in tiles(block):
        gaps = np.flatnonzero(values != values) if has_gaps[features].any() else _NO_GAPS
        # A fresh array either way, which is then worked on in place.
        work = np.ldexp(values, -exponent[features, None]) if exponent[features].any() else values.copy()
        work.put(gaps, 0.0)
        rough = work.sum(axis=1) / divisors[features]
        work -= rough[:, None]
        work.put(gaps, 0.0)
        correction = work.sum(axis=1) / divisors[features]
        work *= work
        mean[features] = rough + correction
        variance[features] = work.sum(axis=1) / divisors[features] - correction**2
    return mean, variance


def _sparse_spread(block: Block, count: Ints, exponent: Ints) -> tuple[Floats, Floats]:
    present = ~np.isnan(block.data)
    features, width = block.indices[present], block.shape[1]
    values = np.ldexp(block.data[present], -exponent[features])
    divisor = np.maximum(count, 1)
    mean = np.bincount(features, values, width) / divisor
    zeros = count - np.bincount(features, minlength=width)
    return mean, (np.bincount(features, (values - mean[features]) ** 2, width) + zeros * mean**2) / divisor
