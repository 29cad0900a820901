"""What each input looked like in training. A version keeps it for its warnings, for drift and for charts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..blocks import Block, Floats, Vectors, incomplete_rows
from ..edges import quantile_edges
from ..statistics import Batch
from ..statistics.counts import PresenceOf
from ..statistics.moments import Moments, MomentsOf
from ..step import group_positions
from ..table import Table

if TYPE_CHECKING:
    from ..pipeline.data import Data

PROFILE_SAMPLE = 50_000
QUANTILE_BINS = 10
LISTED_LEVELS = 1000


@dataclass(frozen=True)
class ColumnProfile:
    """For a vector, the figures are over all its numbers, and `missing` counts gaps and absent vectors."""

    name: str
    rows: int
    missing: int
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    std: float | None = None
    # Numbers: equal-frequency cuts, closed on the left, and the counts of a sample in those bins.
    edges: list[float] = field(default_factory=list)
    # Categories: the commonest levels, and their counts.
    levels: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    distinct: int | None = None


def profile_columns(
    table: Table, positions: Sequence[int], data_of: Callable[[Sequence[int]], "Data"]
) -> list[ColumnProfile]:
    """Profile the table's columns at these positions. `data_of` opens columns of one form."""
    inputs = table.inputs
    profilers = {"category": _categories, "text": _texts, "vector": _vector}
    found: dict[str, ColumnProfile] = {}
    keys = [at if inputs[at].type == "vector" else profilers.get(inputs[at].type) for at in positions]
    for group in group_positions(keys):
        members = [positions[index] for index in group]
        profiler = profilers.get(inputs[members[0]].type, _numbers)
        found.update((profile.name, profile) for profile in profiler(data_of(members)))
    return [found[inputs[at].name] for at in positions]


def _numbers(data: "Data") -> Iterator[ColumnProfile]:
    moments = data.moments()
    for index, values in enumerate(data.sorted_columns(PROFILE_SAMPLE)):
        edges = quantile_edges(values, QUANTILE_BINS)
        counts = np.diff(values.searchsorted(edges), prepend=0, append=len(values))
        missing = data.rows - int(moments.count[index])
        spread = _spread(moments, index)
        yield ColumnProfile(
            data.names[index], data.rows, missing, *spread, edges.tolist(), [], counts.tolist()
        )


def _categories(data: "Data") -> Iterator[ColumnProfile]:
    for name, counts in zip(data.names, data.value_counts(), strict=True):
        missing = counts.pop(None, 0)
        common = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:LISTED_LEVELS]
        levels, sizes = [str(level) for level, _ in common], [count for _, count in common]
        yield ColumnProfile(name, data.rows, missing, levels=levels, counts=sizes, distinct=len(counts))


def _texts(data: "Data") -> Iterator[ColumnProfile]:
    for name, present in zip(data.names, data.compute(PresenceOf())[0].tolist(), strict=True):
        yield ColumnProfile(name, data.rows, data.rows - present)


def _vector(data: "Data") -> Iterator[ColumnProfile]:
    moments, missing = data.compute(_PooledMoments())
    yield ColumnProfile(data.inputs.features[0].column, data.rows, missing, *_spread(moments, 0))


def _spread(moments: Moments, index: int) -> tuple[float, float, float, float]:
    low, high, mean, std = (
        float(each[index]) for each in (moments.min, moments.max, moments.mean, moments.std)
    )
    return low, high, mean, std


class _PooledMoments:
    """The moments of all the numbers of one vector column, and how many of its rows have a gap."""

    def summarize(self, batch: Batch) -> tuple[Moments, int]:
        values, gaps = _pooled(batch.values)
        return MomentsOf().summarize(batch._replace(values=values[None, :])), gaps

    def merge(self, earlier: tuple[Moments, int], later: tuple[Moments, int]) -> tuple[Moments, int]:
        return MomentsOf().merge(earlier[0], later[0]), earlier[1] + later[1]


def _pooled(block: Block) -> tuple[Floats, int]:
    gaps = int(np.count_nonzero(incomplete_rows(block)))
    if isinstance(block, np.ndarray):
        return block.ravel(), gaps
    if isinstance(block, list):
        column: Vectors = block[0]
        return column.values, gaps
    return np.append(block.data, 0.0), gaps  # of a sparse vector: its stored values and a zero
