"""Statistics of all the values of some columns taken together, whatever row or place each has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Generic

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.blocks import Block, Floats, Ints
from . import Batch, Statistic, Summary

_PIECE_CELLS = 1 << 21


@dataclass(frozen=True)
class Pooled(Generic[Summary]):
    """Another statistic, of the values of a dense block or of vector columns as one feature."""

    statistic: Statistic[Summary]

    def summarize(self, batch: Batch) -> Summary:
        block = batch.values
        values = np.concatenate([each.values for each in block]) if isinstance(block, list) else block.ravel()
        return self.statistic.summarize(_as_batch(values[None, :]))

    def merge(self, earlier: Summary, later: Summary) -> Summary:
        return self.statistic.merge(earlier, later)


@dataclass(frozen=True)
class OfWindows(Pooled[Summary]):
    """Another statistic, of every run of `width` present values in a row's series. A run is a row to it."""

    width: int

    def summarize(self, batch: Batch) -> Summary:
        return reduce(
            self.merge, (self.statistic.summarize(_as_batch(each)) for each in self._runs(batch.values))
        )

    def _runs(self, block: Block) -> Iterator[Floats]:
        # A gap after each series keeps runs from crossing into the next.
        values, ends = _end_to_end(block)
        values = np.concatenate([np.insert(values, ends, np.nan), np.full(self.width, np.nan)])
        windows, step = sliding_window_view(values, self.width), max(_PIECE_CELLS // self.width, 1)
        for first in range(0, len(windows), step):
            some = windows[first : first + step]
            yield np.ascontiguousarray(some[~np.isnan(some).any(axis=1)].T)


def _end_to_end(block: Block) -> tuple[Floats, Ints]:
    if isinstance(block, list):
        (column,) = block
        return column.values, column.offsets[1:]
    return block.T.ravel(), np.arange(1, block.shape[1] + 1) * len(block)


def _as_batch(block: Floats) -> Batch:
    return Batch.unlabelled(block, np.broadcast_to(np.intp(0), block.shape[1]))
