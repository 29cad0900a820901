"""Counters that cost a request almost nothing, and their export to Prometheus.

A series is a fixed record: its labels, then float64 slots. With several workers each maps its records from a
file of its own, and a scrape adds the files up, so it is exact whichever worker answers.

With prometheus-client's own multiprocess mode, a one-record request takes about 11% more CPU time
(`python -m benchmarks.shortcuts`). That library still writes the text.
"""

import mmap
import os
import secrets
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from ..db.jobs import STATUSES

# The histograms' buckets, in seconds.
BOUNDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_AMOUNT, _SECONDS, _BUCKETS = 0, 1, 2  # the slots
_LABEL_BYTES, _RECORD_BYTES, _PAGE_BYTES = 352, 512, 1 << 16

Labels = tuple[str | int, ...]


class Metrics:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file = folder and folder / secrets.token_hex(8)
        self._series: dict[Labels, Any] = {}
        self._pages: list[mmap.mmap] = []

    def request(
        self, method: str, route: str, status: int, name: str, number: int, rows: int, seconds: float
    ) -> None:
        """`name` is empty unless the request was a transform."""
        labels = ("request", method, route, status, name, number)
        slots = self._series.get(labels) or self._add(labels)
        slots[_AMOUNT] += rows
        slots[_SECONDS] += seconds
        slots[_BUCKETS + bisect_left(BOUNDS, seconds)] += 1

    def warning(self, name: str, number: int, code: str, count: int) -> None:
        labels = ("warning", name, number, code)
        (self._series.get(labels) or self._add(labels))[_AMOUNT] += count

    def export(self, jobs: Mapping[tuple[str, str], int] | None) -> bytes:
        """`jobs` is None while the database is away."""
        totals: defaultdict[Labels, Any] = defaultdict(float)
        for data in map(Path.read_bytes, self._folder.iterdir()) if self._folder else map(bytes, self._pages):
            for start in range(0, len(data) - _RECORD_BYTES + 1, _RECORD_BYTES):
                if (labels := data[start : start + _LABEL_BYTES].partition(b"\0")[0]).startswith(b"["):
                    slots = np.frombuffer(data[start + _LABEL_BYTES : start + _RECORD_BYTES])
                    totals[tuple(orjson.loads(labels))] += slots
        return generate_latest(_Collected([*_traffic(totals), *_jobs(jobs)]))

    def _add(self, labels: Labels) -> Any:
        start = len(self._series) * _RECORD_BYTES % _PAGE_BYTES
        if start == 0:
            self._pages.append(self._new_page())
        record, encoded = memoryview(self._pages[-1])[start : start + _RECORD_BYTES], orjson.dumps(labels)
        record[1 : len(encoded)] = encoded[1:]
        record[0] = encoded[0]  # last, so that a scrape never sees half of the labels
        slots = self._series[labels] = record[_LABEL_BYTES:].cast("d")
        return slots

    def _new_page(self) -> mmap.mmap:
        if self._file is not None:
            try:
                with self._file.open("a+b") as file:
                    offset = os.fstat(file.fileno()).st_size
                    file.write(bytes(_PAGE_BYTES))  # a sparse page would crash us on a full disk
                    file.flush()
                    return mmap.mmap(file.fileno(), _PAGE_BYTES, offset=offset)
            except OSError:
                pass  # better to lose counts than to fail the request
        return mmap.mmap(-1, _PAGE_BYTES)


class _Collected(NamedTuple):
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def _traffic(totals: Mapping[Labels, Any]) -> Iterator[Metric]:
    keys = {
        "request": ("method", "route", "status", "featurizer", "version"),
        "warning": ("featurizer", "version", "code"),
    }
    series = [
        (dict(zip(keys[str(kind)], map(str, rest), strict=True)), slots)
        for (kind, *rest), slots in totals.items()
    ]
    requests = [each for each in series if "route" in each[0]]
    transforms = [each for each in requests if each[0]["featurizer"]]
    warnings = [each for each in series if "code" in each[0]]
    counts, amount, version = slice(_BUCKETS, None), slice(_AMOUNT, _AMOUNT + 1), ["featurizer", "version"]
    for name, text, chosen, labels, counted in (
        ("http_requests", "Requests.", requests, ["method", "route", "status"], counts),
        ("transform_requests", "Transforms.", transforms, [*version, "status"], counts),
        ("transform_rows", "Rows transformed.", transforms, version, amount),
        ("transform_warnings", "Rows that each warning was about.", warnings, [*version, "code"], amount),
    ):
        counter = CounterMetricFamily(f"featurizers_{name}", text, labels=labels)
        for values, slots in _grouped(chosen, labels).items():
            counter.add_metric(values, slots[counted].sum())
        yield counter
    for name, text, chosen, labels in (
        ("http_request", "Time to answer a request.", requests, ["method", "route"]),
        ("transform", "Time to answer a transform.", transforms, version),
    ):
        histogram = HistogramMetricFamily(f"featurizers_{name}_duration_seconds", text, labels=labels)
        for values, slots in _grouped(chosen, labels).items():
            buckets = zip([*map(str, map(float, BOUNDS)), "+Inf"], accumulate(slots[counts]), strict=True)
            histogram.add_metric(values, list(buckets), slots[_SECONDS])
        yield histogram


def _grouped(series: Iterable[tuple[dict[str, str], Any]], labels: list[str]) -> dict[tuple[str, ...], Any]:
    groups: defaultdict[tuple[str, ...], Any] = defaultdict(float)
    for known, slots in series:
        groups[tuple(known[label] for label in labels)] += slots
    return groups


def _jobs(jobs: Mapping[tuple[str, str], int] | None) -> Iterator[Metric]:
    yield GaugeMetricFamily("featurizers_database_up", "1 if the database answers.", jobs is not None)
    if jobs is not None:
        gauge = GaugeMetricFamily(
            "featurizers_jobs", "Jobs on record, of all replicas.", labels=["kind", "status"]
        )
        for kind in sorted({"fit", *(kind for kind, _ in jobs)}):
            for status in STATUSES:
                gauge.add_metric([kind, status], jobs.get((kind, status), 0))
        yield gauge
