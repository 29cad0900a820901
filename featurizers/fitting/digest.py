"""A digest of a table's values and their order, by which a version knows its training table again.

It guards against mistakes, not against forgery. Each cell adds a term that depends on its value, row and column,
so that no engine or chunking changes the sum.
"""

import zlib
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Floats, Ints, Strings, Vectors, with_values
from ..core.features import group_positions
from ..core.table import Input
from ..statistics import Batch
from ..statistics.sample import mixed_bits
from ..statistics.tiles import tiles
from ..training.data import Data

Words: TypeAlias = NDArray[np.uint64]  # whose sums and products wrap round


def digest_columns(
    inputs: Sequence[Input], chosen: Collection[int], data_of: Callable[[list[int]], Data]
) -> int:
    """Of the chosen columns, whatever their order in the table. Those of separate choices add up."""
    positions, total = sorted(set(chosen)), 0
    for group in group_positions([inputs[at].form for at in positions]):
        data = data_of([positions[at] for at in group])
        total += int(mixed_bits(_codes(data.names), 0) @ data.compute(_WeightedSums()))
    return total


def as_text(digest: int) -> str:
    return f"{digest % (1 << 64):016x}"


class _WeightedSums:
    """For each feature, the sum of its values' bits, each times its row's own odd number."""

    def summarize(self, batch: Batch) -> Words:
        block, weights = batch.values, mixed_bits(batch.rows, 0) | np.uint64(1)
        if isinstance(block, np.ndarray):
            return np.concatenate([_bits(values) @ weights for _, values in tiles(block)])
        if isinstance(block, list):
            return np.array([_of_column(column, weights) for column in block])
        sums: Words = weights @ with_values(block, _bits(block.data))  # type: ignore[arg-type]
        return sums

    def merge(self, earlier: Words, later: Words) -> Words:
        return earlier + later


def _of_column(column: Strings | Vectors, weights: Words) -> Words:
    if isinstance(column, Strings):
        terms: Words = column.per_row(_codes(column.values).astype(np.uint64))
    else:
        places = np.arange(len(column.values)) - column.offsets[:-1].repeat(column.lengths)
        terms, weights = (
            _bits(column.values) * (mixed_bits(places, 1) | np.uint64(1)),
            weights.repeat(column.lengths),
        )
    return terms @ weights


def _bits(values: Floats) -> Words:
    """Every gap has the same ones. The high half, where round numbers differ, is folded into the low half."""
    words = np.fmax(values, -np.inf).view(np.uint64)
    words ^= words >> np.uint64(32)
    return words


def _codes(texts: Sequence[str | None]) -> Ints:
    codes = [-1 if text is None else zlib.crc32(text.encode(errors="surrogatepass")) for text in texts]
    return np.array(codes, dtype=np.int64)
