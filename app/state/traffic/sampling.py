"""Which served rows are kept until they are counted. This alone runs on a request's path.

Each round, a version's first rows are all kept. After that, each time that its traffic doubles, half as many
are kept and each weighs twice as much. So the work grows with the logarithm of the traffic.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import random
from typing import Any

import numpy as np

from featurizers.compare.counts import Baseline, Counts
from featurizers.core.blocks import join_rows, size_in_bytes
from featurizers.core.limits import LIBRARY_LIMITS, MIB
from featurizers.core.notices import Report
from featurizers.core.table import Frame
from featurizers.formats.rows.reader import OpenRows, ReadRows
from featurizers.formats.sources.base import picker, transposed
from featurizers.versions.runtime import Runtime
from featurizers.versions.version import Version

WATCHED_INPUTS = 1000
WHOLE_ROWS = 5000  # of one version, in one round
_WHOLE_BYTES = 8 * MIB  # the same, for large rows
_BYTES_OF_A_CHARACTER = 16  # a text is small to hold, but slow to split into words
_CELL_GROWTH = 8  # of a cell as a Python object, against one in an array

_generator = np.random.default_rng()

Cells = Sequence[Any]  # of one record, as they were sent
Sample = tuple[
    int, Frame | Cells, int
]  # the weight of its rows, the rows, and about how many bytes they hold


def baseline_of(version: Version) -> Baseline:
    return Baseline(version.inputs[:WATCHED_INPUTS], version.profiles[:WATCHED_INPUTS])


class Sampler:
    """One version's rows of this round. Their `load`, in bytes, sets the rate."""

    def __init__(self, runtime: Runtime) -> None:
        version, self._reader = runtime.version, runtime.reader
        self.baseline, self._cells_of = baseline_of(version), picker(self._reader.names)
        self.rows = self.load = 0
        self.samples: list[Sample] = []
        characters = sum(
            profile.distributions["length"].high
            for column, profile in zip(*self.baseline, strict=True)
            if column.type == "text" and "length" in profile.distributions
        )
        self.row_bytes = 8 * sum(1 if column.sparse else column.width for column in version.inputs)
        self.row_load = max(
            _WHOLE_BYTES // WHOLE_ROWS, self.row_bytes + int(characters) * _BYTES_OF_A_CHARACTER
        )

    def sample_record(self, record: dict[str, Any], body_bytes: int) -> Sample | None:
        """Of a request that succeeded. Its cells are read later, in bulk."""
        self.load += max(self.row_load, body_bytes)
        weight = _weight_at(self.load)
        if random() * weight >= 1:
            return None
        return weight, self._cells_of(record), body_bytes + _CELL_GROWTH * self.row_bytes

    def end_round(self) -> tuple[int, list[Sample]]:
        ended = self.rows, self.samples
        self.rows, self.load, self.samples = 0, 0, []
        return ended

    def count_rows(self, rows: int, samples: list[Sample]) -> Counts:
        return self.baseline.count_samples(rows, self._joined(samples))

    def _joined(self, samples: list[Sample]) -> Iterator[tuple[int, Frame]]:
        """Few frames for each weight, since counting costs by the call more than by the row."""
        frames, records, names = defaultdict(list), defaultdict(list), self._reader.names
        for weight, kept, _ in samples:
            if isinstance(kept, Frame):
                frames[weight].append(kept.blocks)
            else:
                records[weight].append(kept)
        for weight, blocks in frames.items():
            dense, strings, vectors, *sparse = map(join_rows, zip(*blocks, strict=True))
            yield weight, Frame(dense.shape[1], dense, strings, vectors, sparse)
        for weight, cells in records.items():
            columns = dict(zip(names, transposed(cells, len(names)), strict=True))
            for frame, _ in self._reader.open(columns, limits=LIBRARY_LIMITS).batches(Report()):
                yield weight, frame


class Served:
    """What was kept of one request. It counts, also towards the rate, only if the request succeeds."""

    __slots__ = ("load", "sampler", "samples")

    def __init__(self, sampler: Sampler) -> None:
        self.sampler, self.load = sampler, 0
        self.samples: list[Sample] = []

    def sample(self, opened: OpenRows, body_bytes: int) -> OpenRows:
        """Fill `samples` now or, for rows that are not read yet, while the result is read."""
        if type(opened) is not ReadRows:
            return _Tapped(self, opened)
        rows = opened.rows or 1
        weight = self.weight_for(rows, body_bytes)
        for frame in opened.frames:
            if kept := _one_in(weight, frame):
                self.samples.append((weight, kept, kept.rows * (body_bytes // rows + self.sampler.row_bytes)))
        return opened

    def weight_for(self, rows: int, size: int = 0) -> int:
        """Once these rows are added to the request's."""
        self.load += max(rows * self.sampler.row_load, size)
        return _weight_at(self.sampler.load + self.load)


class _Tapped(OpenRows):
    """Rows that are sampled as they go by. A long reply reads them twice, and only the first pass counts."""

    def __init__(self, served: Served, opened: OpenRows) -> None:
        self.rows, self._opened, self._served, self._begun = opened.rows, opened, served, False

    def batches(self, report: Report) -> Iterator[tuple[Frame, dict[str, Any]]]:
        if self._begun:
            yield from self._opened.batches(report)
            return
        self._begun, served = True, self._served
        served.weight_for(self.rows or 0)  # so that a request of known length has one rate
        for frame, carried in self._opened.batches(report):
            weight = served.weight_for(frame.rows if self.rows is None else 0)
            if kept := _one_in(weight, frame):
                size = sum(map(size_in_bytes, kept.blocks))
                served.samples.append((weight, kept, size))
                served.weight_for(0, size * weight - frame.rows * _WHOLE_BYTES // WHOLE_ROWS)
            yield frame, carried


def _weight_at(load: int) -> int:
    """A power of two."""
    return 1 << (load // _WHOLE_BYTES).bit_length()


def _one_in(weight: int, frame: Frame) -> Frame | None:
    """A row at random from each stretch of about `weight` rows. A fixed step could fall in with a pattern."""
    taken = int(frame.rows / weight + random())
    if taken >= frame.rows or not taken:
        return frame if taken else None
    return frame.take(((np.arange(taken) + _generator.random(taken)) * (frame.rows / taken)).astype(np.intp))
