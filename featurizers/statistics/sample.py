"""A seeded sample of rows, chosen by hashing row numbers, so that no engine or chunking changes it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Floats, Ints, join_rows
from . import Batch


def mixed_bits(positions: Ints, seed: int) -> NDArray[np.uint64]:
    """The SplitMix64 generator at each position."""
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    mixed: NDArray[np.uint64] = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + start
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def row_draws(rows: Ints, seed: int) -> Floats:
    """A number in [0, 1) for each row number."""
    draws: Floats = (mixed_bits(rows, seed) >> np.uint64(11)).astype(np.float64) * 2.0**-53
    return draws


@dataclass(frozen=True)
class SampleOf:
    """The `size` rows of lowest draw out of `total`, in their order in the table."""

    size: int
    total: int
    seed: int

    def summarize(self, batch: Batch) -> list[Batch]:
        if self.total <= self.size:
            return [batch]
        # Six deviations more than needed, so that `finish` all but surely has enough to trim.
        share = (self.size + 6 * math.sqrt(self.size) + 20) / self.total
        return [batch.take(np.flatnonzero(row_draws(batch.rows, self.seed) < share))]

    def merge(self, earlier: list[Batch], later: list[Batch]) -> list[Batch]:
        earlier.extend(later)
        return earlier

    def finish(self, chunks: list[Batch]) -> Batch:
        if sum(len(chunk.rows) for chunk in chunks) > self.size:
            draws = [row_draws(chunk.rows, self.seed) for chunk in chunks]
            highest = np.partition(np.concatenate(draws), self.size - 1)[self.size - 1]
            for index, draw in enumerate(draws):
                chunks[index] = chunks[index].take(np.flatnonzero(draw <= highest))
        values, rows, classes, target = zip(*chunks, strict=True)
        return Batch(join_rows(values), np.concatenate(rows), np.concatenate(classes), np.concatenate(target))


@dataclass(frozen=True)
class PresentSamplesOf:
    """For each dense feature, the chunks of its own sample of the rows in which it has a value."""

    samples: list[SampleOf]

    def summarize(self, batch: Batch) -> list[list[Batch]]:
        return [
            sample.summarize(batch._replace(values=values[None, :]).take(np.flatnonzero(values == values)))
            for sample, values in zip(self.samples, batch.values, strict=True)
        ]

    def merge(self, earlier: list[list[Batch]], later: list[list[Batch]]) -> list[list[Batch]]:
        return [sample.merge(a, b) for sample, a, b in zip(self.samples, earlier, later, strict=True)]
