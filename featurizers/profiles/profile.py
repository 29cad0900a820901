"""What each input looked like in training. A version keeps it for its warnings, for drift and for charts."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ..core.blocks import Block, Floats, incomplete_rows
from ..core.collector import collector_paused
from ..core.features import group_positions
from ..core.table import Table
from ..statistics import Batch
from ..statistics.counts import PresenceOf, ValueCounts, count_values
from ..statistics.moments import Moments, MomentsOf
from ..statistics.sample import SampleOf
from .baselines import Count, Distribution, Vocabulary
from .measures import finite_sorted, terms_of, vector_measures

if TYPE_CHECKING:
    from ..training.data import Data

PROFILE_SAMPLE = 50_000
LISTED_LEVELS = 1000
COUNTED_LEVELS = 20_000  # a category with more is profiled on a sample of this many rows
_VECTOR_SAMPLE = 5000
_TEXT_SAMPLE = 5000
_TEXT_CHARACTERS = 400_000  # about how much of that sample is split into terms


class ColumnProfile(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """It is stored by position, so fields may only be appended, with a default.

    For a vector, the figures are over all its numbers, and `missing` counts the rows with a gap or no vector.
    """

    name: str
    rows: Count
    missing: Count
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    std: float | None = None
    # A number has "value"; a text "length" and "unknown_terms"; a vector "mean", "spread" and "length".
    distributions: dict[str, Distribution] = {}
    # A category: its commonest levels, and their counts among the `counted` values.
    levels: list[str] = []
    counts: list[Count] = []
    counted: Count = 0  # for a text, the terms counted: each once a row
    distinct: int | None = None  # unknown beyond COUNTED_LEVELS
    # A category's levels beyond those listed, or a text's terms.
    vocabulary: Vocabulary | None = None

    def __post_init__(self) -> None:
        counts_agree = len(self.levels) == len(self.counts) and sum(self.counts) <= self.counted
        if not counts_agree or self.missing > self.rows or not self.rows:
            raise ValueError("a profile's counts do not add up")
        if not all(math.isfinite(each or 0.0) for each in (self.min, self.max, self.mean, self.std)):
            raise ValueError("a profile's figures are not finite")

    def summary(self, levels: int = 20) -> dict[str, Any]:
        """The profile for people, as plain JSON, with at most this many of a category's levels."""
        summary: dict[str, Any] = {"name": self.name, "missing": self.missing}
        if self.min is not None:
            summary.update(min=self.min, max=self.max, mean=self.mean, std=self.std)
        if self.levels:
            summary.update(distinct=self.distinct, levels=self.levels[:levels], counts=self.counts[:levels])
        if self.distributions:
            measure, shown = next(iter(self.distributions.items()))
            edges = shown.histogram_edges().tolist()
            summary["histogram"] = {"of": measure, "edges": edges, "counts": shown.histogram}
        return summary


@collector_paused()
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
    distributions = chain.from_iterable(map(Distribution.of_each, data.sorted_tiles(PROFILE_SAMPLE)))
    for name, count, spread, distribution in zip(
        data.names, moments.count.tolist(), _spreads(moments), distributions, strict=True
    ):
        yield ColumnProfile(name, data.rows, data.rows - int(count), *spread, {"value": distribution})


def _categories(data: "Data") -> Iterator[ColumnProfile]:
    for index, exact in enumerate(data.compute(_FewLevels())):
        if exact is None:
            column = data.select([index])
            missing = data.rows - int(column.compute(PresenceOf())[0, 0])
            counts = count_values(_present_sample(column, COUNTED_LEVELS, data.rows - missing))
        else:
            counts, missing = exact, exact.pop(None, 0)
        common = sorted(((str(level), count) for level, count in counts.items()), key=_commonest_first)
        listed, everything = dict(common[:LISTED_LEVELS]), list(counts.values())
        rest = Vocabulary.of(dict(common[LISTED_LEVELS:]))
        yield ColumnProfile(
            data.names[index],
            data.rows,
            missing,
            levels=list(listed),
            counts=list(listed.values()),
            counted=counts.total(),
            distinct=None if exact is None else len(counts),
            vocabulary=Vocabulary(rest.checksums, everything.count(1), everything.count(2)),
        )


def _commonest_first(pair: tuple[str, int]) -> tuple[int, str]:
    return -pair[1], pair[0]


def _texts(data: "Data") -> Iterator[ColumnProfile]:
    for index, present in enumerate(data.compute(PresenceOf())[0].tolist()):
        texts = _present_sample(data.select([index]), _TEXT_SAMPLE, present).to_list()
        lengths = np.array([len(text) for text in texts], dtype=np.float64)
        stride = math.ceil(lengths.sum() / _TEXT_CHARACTERS)
        documents = [terms for text in texts[:: max(stride, 1)] if (terms := terms_of(text))]
        rows_by_term = Counter(chain.from_iterable(documents))
        # What a text shares with no other is what it would not know if it came fresh.
        lone = {term for term, count in rows_by_term.items() if count == 1}
        unknown = np.array([len(terms & lone) / len(terms) for terms in documents])
        yield ColumnProfile(
            data.names[index],
            data.rows,
            data.rows - present,
            distributions=_distributions({"length": lengths, "unknown_terms": unknown}),
            counted=rows_by_term.total(),
            vocabulary=Vocabulary.of(rows_by_term),
        )


def _vector(data: "Data") -> Iterator[ColumnProfile]:
    sample = SampleOf(_VECTOR_SAMPLE, data.rows, data.seed)
    moments, missing, chunks = data.compute(_VectorSummary(sample))
    distributions = _distributions(dict(zip(_MEASURES, sample.finish(chunks).values, strict=True)))
    name = data.inputs.features[0].column
    yield ColumnProfile(name, data.rows, missing, *next(_spreads(moments)), distributions)


def _distributions(measures: dict[str, Floats]) -> dict[str, Distribution]:
    ordered = {name: finite_sorted(values) for name, values in measures.items()}
    return {name: Distribution.of(values) for name, values in ordered.items() if len(values)}


def _spreads(moments: Moments) -> Iterator[tuple[float, float, float, float]]:
    return zip(
        moments.min.tolist(), moments.max.tolist(), moments.mean.tolist(), moments.std.tolist(), strict=True
    )


def _present_sample(column: "Data", size: int, present: int) -> Any:
    """A sample of one column of strings, without its gaps."""
    sample = _PresentSample(size, present, column.seed)
    return sample.finish(column.compute(sample)).values[0]


class _PresentSample(SampleOf):
    def summarize(self, batch: Batch) -> list[Batch]:
        return super().summarize(batch.take(np.flatnonzero(~incomplete_rows(batch.values))))


class _FewLevels:
    """Exact counts for each column of strings, or None once it has too many levels to hold."""

    def summarize(self, batch: Batch) -> list[ValueCounts | None]:
        return [self._bounded(count_values(column)) for column in batch.values]

    def merge(self, earlier: list[ValueCounts | None], later: list[ValueCounts | None]) -> list[Any]:
        pairs = zip(earlier, later, strict=True)
        return [None if a is None or b is None else self._bounded(a + b) for a, b in pairs]

    @staticmethod
    def _bounded(counts: ValueCounts) -> ValueCounts | None:
        return counts if len(counts) <= COUNTED_LEVELS else None


_MEASURES = ("mean", "spread", "length")
_Vectors = tuple[Moments, int, list[Batch]]


@dataclass(frozen=True)
class _VectorSummary:
    """The moments of all a vector column's numbers, its rows with a gap, and the measures of a sample."""

    sample: SampleOf

    def summarize(self, batch: Batch) -> _Vectors:
        moments = MomentsOf().summarize(batch._replace(values=_pooled(batch.values)[None, :]))
        (chosen,) = self.sample.summarize(batch)
        measures = vector_measures(chosen.values)
        measured = chosen._replace(values=np.stack([measures[name] for name in _MEASURES]))
        return moments, int(np.count_nonzero(incomplete_rows(batch.values))), [measured]

    def merge(self, earlier: _Vectors, later: _Vectors) -> _Vectors:
        moments = MomentsOf().merge(earlier[0], later[0])
        return moments, earlier[1] + later[1], self.sample.merge(earlier[2], later[2])


def _pooled(block: Block) -> Floats:
    if isinstance(block, np.ndarray):
        return block.ravel()
    if isinstance(block, list):
        values: Floats = block[0].values
        return values
    return np.append(block.data, 0.0)  # of a sparse vector: its stored values and a zero
