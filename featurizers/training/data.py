"""What a step's `fit` may ask about its training data. It gets statistics, never the table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from ..core.blocks import Bools, Floats, Form, Ints
from ..core.features import Feature, Inputs
from ..core.limits import Limits
from ..core.notices import Notice, notice
from ..errors import FitError, InvalidSpec
from ..numerics.sorted_columns import SortedColumns
from ..statistics import Batch, Statistic, Summary
from ..statistics.counts import ClassSums, ClassSumsOf, PresenceOf, RowCount, ValueCounts, ValueCountsOf
from ..statistics.moments import CoMoments, CoMomentsOf, Moments, MomentsOf, Ranges, RangesOf
from ..statistics.sample import PresentSamplesOf, SampleOf
from ..statistics.tiles import count_present, tiles
from .engines import Engine
from .query import Query, View
from .spool import by_features, spool_cells

# Bounds on memory, in float64 cells: a sample across columns, and the columns that are held to be sorted.
_SAMPLE_CELLS = 1 << 25
_SORTED_CELLS = 1 << 24
_MAX_MATRIX_CELLS = 1 << 27


@dataclass
class Session:
    """What the parts of one step share while it is fitted, and what they leave to be reported."""

    engine: Engine
    limits: Limits
    sample_rows: int
    on_chunk: Callable[[float], None] = lambda done: None  # gets the share of the current pass that is done
    on_work: Callable[[float], None] = lambda done: None  # the same for a calculation between passes
    corpus: Callable[[str, Inputs, "Session"], "Data"] | None = None
    warnings: list[Notice] = field(default_factory=list)
    rows: int | None = None  # set if the step fitted on fewer rows than it was offered
    sample_size: int | None = None  # set if it drew a sample


class Data:
    def __init__(self, view: View, session: Session, context: int = 0, side: Sequence[Feature] = ()) -> None:
        self._view = view
        self._session = session
        self.inputs = Inputs(view.features, view.form, context, side)
        self.form: Form = view.form
        self.seed = view.training.seed
        self.limits = session.limits
        self._column = 0  # the one that `column_samples` gave last

    @property
    def names(self) -> list[str]:
        return self.inputs.names

    @property
    def labels(self) -> list[str]:
        """The classes, for a supervised step. Empty if the target is a number and has no bins."""
        target = self._view.training.target
        return target.labels if target is not None and self._view.rows != "all" else []

    @property
    def is_regression(self) -> bool:
        target = self._view.training.target
        return target is not None and target.task == "regression"

    @cached_property
    def rows(self) -> int:
        view = self._view
        if view.complete:
            return self.compute(RowCount())
        if view.rows == "all" and not view.training.filters:
            return view.training.table.rows
        return self._with(features=[], form="dense").compute(RowCount())

    def warn(self, code: str, detail: str, column: str | None = None, count: int = 0) -> None:
        self._session.warnings.append(notice(code, detail, column, count))

    def report_progress(self, share: float) -> None:
        """During long work on a column of `column_samples`: the share of that column's work that is done."""
        self._session.on_work((self._column + share) / len(self.inputs))

    def declared_order(self, name: str) -> tuple[str, ...] | None:
        """The levels of the table's column of that name, if it is an ordered category."""
        return next((each.order for each in self._view.training.table.inputs if each.name == name), None)

    def select(self, positions: Sequence[int], form: Form | None = None) -> "Data":
        """Some of the features, perhaps in another form: numbers as strings, or sparse as dense."""
        return self._with(features=[self._view.features[at] for at in positions], form=form or self.form)

    def side(self, name: str, form: Form | None = None) -> "Data":
        """One of the step's side columns. Samples of equal size hold the same rows of both."""
        (feature,) = (each for each in self.inputs.side if each.name == name)
        return self._with(features=[feature], form=form or feature.side_form)

    def complete(self) -> "Data":
        """The rows without a missing value, on which steps across columns fit."""
        complete = self._with(complete=True)
        lost = self.rows - complete.rows
        if 2 * lost > self.rows:
            raise FitError(
                f"{lost:,} of {self.rows:,} rows have a missing value in these columns, and this step fits on "
                "complete rows. Put an impute step before it.",
                code="too_many_missing",
            )
        if lost:
            detail = f"{lost:,} rows with a missing value were left out of the fit. An impute step would keep them."
            self.warn("incomplete_rows", detail, count=lost)
            self._session.rows = complete.rows
        return complete

    def corpus(self, dataset: str) -> "Data":
        """The columns of the same names in another dataset."""
        if self._session.corpus is None:
            raise InvalidSpec(f"The dataset {dataset!r} was not given. Pass it in `datasets`.")
        return self._session.corpus(dataset, self.inputs, self._session)

    def compute(self, statistic: Statistic[Summary]) -> Summary:
        """Run any statistic, in one pass."""
        return reduce(statistic.merge, self._summaries(statistic))

    def ranges(self) -> Ranges:
        ranges = self.compute(RangesOf())
        self._require_values(ranges.count)
        return ranges

    def moments(self) -> Moments:
        moments = self.compute(MomentsOf())
        self._require_values(moments.count)
        return moments

    def has_missing(self, ranges: Ranges) -> Bools:
        """Which features have a gap in any training row, also one that a supervised step does not see."""
        if self._view.rows == "all":
            return ranges.count < self.rows
        everything = self._with(rows="all")
        return everything.has_missing(everything.ranges())

    def comoments(self) -> CoMoments:
        """Of dense rows: call `complete` first."""
        self.check_matrix(len(self.inputs), "features")
        return self.compute(CoMomentsOf())

    def value_counts(self) -> list[ValueCounts]:
        """For each column, how often each value occurs. Numbers count under their labels, and None is missing."""
        counts = self._with(form="strings").compute(ValueCountsOf(self.names, self.limits))
        self._require_values(np.array([len(each) - (None in each) for each in counts]))
        return counts

    def class_sums(self) -> ClassSums:
        self.check_matrix(len(self.labels), "classes")
        return self.compute(ClassSumsOf(len(self.labels)))

    def check_matrix(self, height: int, of_what: str) -> None:
        """Refuse to hold a matrix of `height` by the features that would not fit in memory."""
        if height * len(self.inputs) > _MAX_MATRIX_CELLS:
            raise FitError(
                f"This step needs a matrix of {height:,} {of_what} by {len(self.inputs):,} features, over "
                f"{_MAX_MATRIX_CELLS:,} cells. Give it fewer columns."
            )

    def sample(self, most: int | None = None) -> Batch:
        """All rows up to the spec's `sample_rows` and `most`; beyond that, a seeded sample of that size."""
        size = self._sample_size(most)
        if self.form == "dense":
            size = min(size, max(_SAMPLE_CELLS // max(len(self.inputs), 1), 1000))
        sample = SampleOf(size, self.rows, self.seed)
        return self._finished(sample, self.compute(sample))

    def column_samples(self, most: int | None = None) -> Iterator[Batch]:
        """For each numeric feature in turn, its present values as a 1-D array, sampled as in `sample`."""
        size = self._sample_size(most)
        first = 0
        for batch in self._samples_by_features(size):
            present = count_present(batch.values)
            # A sample of rows says little about a column that is mostly gaps, so it gets one of its own.
            gappy = (2 * present < size) & (self.rows > size)
            own_samples = self._present_samples(np.flatnonzero(gappy) + first, size)
            for index, values in enumerate(batch.values):
                column = batch._replace(values=values[None, :])
                if gappy[index]:
                    column = next(own_samples)
                elif present[index] < len(values):
                    column = column.take(np.flatnonzero(values == values))
                if not len(column.rows):
                    raise no_values(self.names[first + index])
                self._column = first + index
                yield column._replace(values=column.values[0])
            first += len(present)

    def sorted_tiles(self, most: int | None = None) -> Iterator[SortedColumns]:
        """The values of `column_samples` in rising order, a few features at a time."""
        # Adding 0.0 turns -0.0 into 0.0, whose order among equals would otherwise follow the rows'.
        if self.rows > (size := self._sample_size(most)):
            yield from (
                SortedColumns.of_one(np.sort(each.values) + 0.0) for each in self.column_samples(most)
            )
            return
        first = 0
        for batch in self._samples_by_features(size):
            counts = count_present(batch.values)
            self._require_values(counts, first)
            for features, values in tiles(batch.values):
                ordered = np.sort(values, axis=1)
                yield SortedColumns(np.add(ordered, 0.0, out=ordered), counts[features, None])
            first += len(counts)

    def sorted_columns(self, most: int | None = None) -> Iterator[Floats]:
        return chain.from_iterable(tile.columns() for tile in self.sorted_tiles(most))

    def quantiles(self, shares: ArrayLike) -> Floats:
        """Linear quantiles, as (features, shares)."""
        return np.concatenate([tile.quantiles(shares) for tile in self.sorted_tiles()])

    def _sample_size(self, most: int | None) -> int:
        return min(self._session.sample_rows, most or self._session.sample_rows)

    def _summaries(self, statistic: Statistic[Summary]) -> Iterator[Summary]:
        chunks = len(self._view.training.chunks())
        for done, summary in enumerate(self._session.engine.summaries(Query(self._view, statistic)), 1):
            self._session.on_chunk(done / chunks)
            yield summary

    def _finished(self, sample: SampleOf, chunks: list[Batch]) -> Batch:
        batch = sample.finish(chunks)
        if sample.total > sample.size:
            self._session.sample_size = len(batch.rows)
        return batch

    def _samples_by_features(self, size: int) -> Iterator[Batch]:
        """One dense sample of rows, in as many features at a time as fit in memory."""
        sample, width = SampleOf(size, self.rows, self.seed), len(self.inputs)
        rows = max(min(size, self.rows), 1)
        in_a_pass = together = max(_SORTED_CELLS // rows, 1)
        if width > 2 * together:  # each pass replays earlier steps whole, so many would take quadratic time
            in_a_chunk = _SORTED_CELLS // self._view.training.chunk_rows
            in_a_pass = max(min(spool_cells() // rows, in_a_chunk), together)
        for first in range(0, width, in_a_pass):
            part = self.select(range(first, min(first + in_a_pass, width)), "dense")
            if len(part.inputs) <= together:
                yield self._finished(sample, part.compute(sample))
                continue
            for chunks in by_features(
                chain.from_iterable(part._summaries(sample)), len(part.inputs), together
            ):
                yield self._finished(sample, chunks)

    def _present_samples(self, positions: Ints, size: int) -> Iterator[Batch]:
        """For each of these features, a sample of the rows in which it has a value."""
        together = max(_SORTED_CELLS // (len(Batch._fields) * size), 1)
        for first in range(0, len(positions), together):
            part = self.select(positions[first : first + together].tolist(), "dense")
            samples = [SampleOf(size, count, self.seed) for count in part.compute(PresenceOf())[0].tolist()]
            yield from map(self._finished, samples, part.compute(PresentSamplesOf(samples)))

    def _with(self, **changes: object) -> "Data":
        return Data(replace(self._view, **changes), self._session, side=self.inputs.side)  # type: ignore[arg-type]

    def _require_values(self, counts: Ints, first: int = 0) -> None:
        if not counts.all():
            raise no_values(self.names[first + int(np.argmin(counts))])


def no_values(name: str) -> FitError:
    return FitError(
        f"{name!r} has no values to learn from. Leave it out of the step, or list it in `ignore`.",
        column=name,
        code="empty_column",
    )
