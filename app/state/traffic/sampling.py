"""Which served rows are kept until they are counted. This alone runs on a request's path.

Each round, a version's first rows are all kept. After that, each time that its traffic doubles, half as many
are kept and each weighs twice as much. So the work grows with the logarithm of the traffic.
"""

from collections import defaultdict
from collections.abc import Iterator
from random import random
from struct import Struct
from typing import Any

import numpy as np

from featurizers.compare.counts import Baseline, Counts
from featurizers.core.blocks import Strings, join_rows, size_in_bytes
from featurizers.core.limits import MIB
from featurizers.core.notices import Report
from featurizers.core.table import Frame
from featurizers.formats.rows.reader import OpenRows, ReadRows
from featurizers.versions.record import Cells
from featurizers.versions.runtime import Runtime
from featurizers.versions.version import Version

WATCHED_INPUTS = 1000
WHOLE_ROWS = 5000  # of one version, in one round
WHOLE_RECORDS = 2000  # the same, for rows that come one by one, which cost more to keep
_WHOLE_BYTES = 8 * MIB  # the same, for large rows
_BYTES_OF_A_CHARACTER = 16  # a text is small to hold, but slow to split into words
_BYTES_OF_A_STRING = 64  # as a Python object, without its characters

_generator = np.random.default_rng()

Sample = tuple[int, Frame, int]  # the weight of its rows, the rows, and about how many bytes they hold


def baseline_of(version: Version) -> Baseline:
    return Baseline(version.inputs[:WATCHED_INPUTS], version.profiles[:WATCHED_INPUTS])


class Sampler:
    """One version's rows of this round. Their `load`, in bytes, sets the rate."""

    def __init__(self, runtime: Runtime) -> None:
        version = runtime.version
        self.baseline = baseline_of(version)
        self.rows = self.load = 0
        self.records_to_pass, self._record_weight = 0, 1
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
        self._record_load = max(_WHOLE_BYTES // WHOLE_RECORDS, self.row_load)
        self._strings = sum(column.form == "strings" for column in version.inputs)
        self._numbers = len(version.inputs) - self._strings
        self._pack = Struct(f"{self._numbers}d").pack
        self.record_bytes = self.row_bytes + self._strings * _BYTES_OF_A_STRING
        self._records: dict[int, tuple[bytearray, list[Any]]] = defaultdict(lambda: (bytearray(), []))

    def keep_record(self, cells: Cells, body_bytes: int) -> None:
        """Keep a record for those that were passed over, and draw how many to pass over next."""
        numbers, strings = self._records[self._record_weight]
        numbers += self._pack(*cells[: self._numbers])  # the cheapest form to hold and to count
        strings += cells[self._numbers :]
        self.load += self._record_weight * max(body_bytes, self._record_load)
        self._record_weight = _weight_at(self.load)
        self.records_to_pass = int(random() * (2 * self._record_weight - 1))

    def end_round(self) -> tuple[int, list[Sample]]:
        packed = [(weight, self._unpacked(*kept), 0) for weight, kept in self._records.items()]
        ended = self.rows, self.samples + packed
        self.rows, self.load, self.samples = 0, 0, []
        self.records_to_pass, self._record_weight = 0, 1
        self._records.clear()
        return ended

    def _unpacked(self, numbers: bytearray, strings: list[str | None]) -> Frame:
        width = self._strings
        rows = (len(numbers) // 8 + len(strings)) // (self._numbers + width)
        dense = np.frombuffer(numbers).reshape(rows, self._numbers).T
        return Frame(rows, dense, [Strings(strings[at::width]) for at in range(width)], [], [])

    def count_rows(self, rows: int, samples: list[Sample]) -> Counts:
        return self.baseline.count_samples(rows, _joined(samples))


def _joined(samples: list[Sample]) -> Iterator[tuple[int, Frame]]:
    """One frame for each weight, since counting costs by the call more than by the row."""
    frames = defaultdict(list)
    for weight, frame, _ in samples:
        frames[weight].append(frame.blocks)
    for weight, blocks in frames.items():
        dense, strings, vectors, *sparse = map(join_rows, zip(*blocks, strict=True))
        yield weight, Frame(dense.shape[1], dense, strings, vectors, sparse)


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
