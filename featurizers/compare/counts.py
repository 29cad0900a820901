"""Tallies in a form that can be stored and added up. It holds no string of any row, and no exact number."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Floats, Ints
from ..core.table import Frame, Input
from ..profiles.profile import ColumnProfile
from .tallies import Tally, tally_for

_KEPT_HASHES = 10  # of one column


class Counts(NamedTuple):
    """Of some rows, or of a sample of them in which each row stands for `weight` others."""

    rows: int
    counted_rows: int
    largest_weight: int
    sums: Ints  # each column's `Tally.sums`, one after the other
    ranges: Floats  # each column's rounded minimum and maximum
    unlisted: dict[int, dict[int, int]]  # by column: how often the commonest unlisted levels came, by hash

    def merged(self, other: "Counts") -> "Counts":
        low, high = np.minimum(self.ranges[0], other.ranges[0]), np.maximum(self.ranges[1], other.ranges[1])
        return Counts(
            self.rows + other.rows,
            self.counted_rows + other.counted_rows,
            max(self.largest_weight, other.largest_weight),
            self.sums + other.sums,
            np.stack([low, high]),
            {
                at: _commonest(Counter(self.unlisted.get(at)) + Counter(other.unlisted.get(at)))
                for at in self.unlisted.keys() | other.unlisted.keys()
            },
        )

    def to_bytes(self) -> bytes:
        arrays = {"sums": self.sums.astype("<i8").tobytes(), "ranges": self.ranges.astype("<f8").tobytes()}
        return zlib.compress(msgspec.msgpack.encode(self._asdict() | arrays), 1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Counts":
        fields = msgspec.msgpack.decode(zlib.decompress(stored))
        fields["sums"] = np.frombuffer(fields["sums"], "<i8")
        fields["ranges"] = np.frombuffer(fields["ranges"], "<f8").reshape(2, -1)
        return cls(**fields)


class Baseline(NamedTuple):
    """A version's first inputs, or all of them, and what they looked like in training."""

    inputs: Sequence[Input]
    profiles: Sequence[ColumnProfile]

    def tallies(self) -> list[Tally]:
        return [tally_for(*pair) for pair in zip(self.inputs, self.profiles, strict=True)]

    def count_samples(self, rows: int, samples: Iterable[tuple[int, Frame]]) -> Counts:
        """`samples` are frames, each with the weight of its rows."""
        tallies, counted, largest_weight = self.tallies(), 0, 1
        for weight, frame in samples:
            counted, largest_weight = counted + frame.rows, max(largest_weight, weight)
            for tally, block in zip(tallies, frame.columns(self.inputs), strict=True):
                tally.add(block, weight)
        sums = np.concatenate([tally.sums() for tally in tallies])
        ranges = np.array([tally.rounded_range() for tally in tallies]).T
        unlisted = {at: _hashed(tally.unlisted) for at, tally in enumerate(tallies) if tally.unlisted}
        return Counts(rows, counted, largest_weight, sums, ranges, unlisted)

    def restore(self, counts: Counts, shrink: int = 1) -> list[Tally]:
        """The tallies that gave these counts, with every count divided by `shrink`."""
        tallies = self.tallies()
        sums: NDArray[Any] = counts.sums if shrink == 1 else counts.sums / shrink
        for at, tally in enumerate(tallies):
            sums = tally.take_sums(sums)
            tally.low, tally.high = counts.ranges[:, at].tolist()
            tally.unlisted.update({str(key): n // shrink for key, n in counts.unlisted.get(at, {}).items()})
        return tallies


def _hashed(levels: Counter[str]) -> dict[int, int]:
    """16 bits tell one common level from the rest, and cannot name a person."""
    common = levels.most_common(_KEPT_HASHES)[::-1]
    return {zlib.crc32(level.encode(errors="surrogatepass")) & 0xFFFF: count for level, count in common}


def _commonest(counts: Counter[int]) -> dict[int, int]:
    return dict(counts.most_common(_KEPT_HASHES))
