"""What /metrics reports, counted by prometheus-client."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from threading import Lock
from time import time
from typing import NamedTuple

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from ..db.jobs import STATUSES
from ..db.versions import Shelf

_SECONDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_ROUTE, _VERSION = ("method", "route"), ("featurizer", "version")
MOST_VERSIONS = 200  # in a scrape
MOST_COLUMNS = 50  # of one version, in the labels of its warnings
_LAST_USED = "featurizers_transform_last_timestamp_seconds"

_Labels = tuple[str, str, int, str, int]  # method, route, status, featurizer and version


class Metrics:
    """`folder` is the PROMETHEUS_MULTIPROC_DIR of several serving processes, whose counts a scrape adds up."""

    def __init__(self, folder: Path | None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = CollectorRegistry()
        self._counts = MultiProcessCollector(None, folder) if folder else registry  # type: ignore[no-untyped-call]

        # Each gives the series for some values of its labels. The library's own look-up is slow, so it is cached.
        def counter(name: str, text: str, *labels: str) -> Callable[..., Counter]:
            return cache(Counter(name, text, labels, "featurizers", registry=registry).labels)

        def timer(name: str, text: str, *labels: str) -> Callable[..., Histogram]:
            return cache(
                Histogram(name, text, labels, "featurizers", registry=registry, buckets=_SECONDS).labels
            )

        self._requests = counter("http_requests", "Requests.", *_ROUTE, "status")
        self._request_time = timer("http_request_duration_seconds", "Time to answer a request.", *_ROUTE)
        self._transforms = counter("transform_requests", "Transforms.", *_VERSION, "status")
        self._transform_time = timer("transform_duration_seconds", "Time to answer a transform.", *_VERSION)
        self._rows = counter("transform_rows", "Rows transformed.", *_VERSION)
        self._warnings = counter(
            "transform_warnings", "Rows that each warning was about.", *_VERSION, "code", "column"
        )
        self._last_used = Gauge(
            _LAST_USED,
            "When a version last transformed.",
            _VERSION,
            registry=registry,
            multiprocess_mode="max",
        )
        self._uncounted: deque[tuple[_Labels, int, float]] = deque()  # with rows and seconds
        self._most_uncounted = 0 if folder else 64  # another process may be the one that is scraped
        self._counting = Lock()
        self._stamped: dict[tuple[str, int], int] = {}
        self._columns: defaultdict[tuple[str, int], set[str]] = defaultdict(set)

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._request_time(method, route).observe(seconds)

    def transform(
        self, method: str, route: str, status: int, name: str, number: int, rows: int, seconds: float
    ) -> None:
        """It is counted as a request too."""
        self._uncounted.append(((method, route, status, name, number), rows, seconds))
        if len(self._uncounted) > self._most_uncounted:
            self._count_transforms()
        if self._stamped.get((name, number)) != (now := int(time())):
            self._stamped[name, number] = now
            self._last_used.labels(name, number).set(now)

    def _count_transforms(self) -> None:
        """Many at a time, since the library's locks would cost a one-record request more than its features do."""
        times, rows = defaultdict(list), defaultdict[_Labels, int](int)
        with self._counting:
            for _ in range(len(self._uncounted)):
                labels, count, seconds = self._uncounted.popleft()
                times[labels].append(seconds)
                rows[labels] += count
            for labels, taken in times.items():
                method, route, status, name, number = labels
                self._requests(method, route, status).inc(len(taken))
                self._transforms(name, number, status).inc(len(taken))
                self._rows(name, number).inc(rows[labels])
                for histogram in (self._request_time(method, route), self._transform_time(name, number)):
                    for seconds in taken:
                        histogram.observe(seconds)

    def warning(self, name: str, number: int, code: str, column: str, count: int) -> None:
        known, column = self._columns[name, number], column[:100].encode(errors="replace").decode()
        if len(known) < MOST_COLUMNS:
            known.add(column)
        self._warnings(name, number, code, column if column in known else "(other)").inc(count)

    def export(self, jobs: Mapping[tuple[str, str], int] | None, shelves: Mapping[str, Shelf]) -> bytes:
        """Of the versions in `shelves`, those that were used last. `jobs` is None while the database is away."""
        self._count_transforms()
        families = list(self._counts.collect())
        stamps = (sample for family in families if family.name == _LAST_USED for sample in family.samples)
        used = sorted((each.value, int(each.labels["version"]), each.labels["featurizer"]) for each in stamps)
        stored = [
            (name, str(number))
            for _, number, name in used
            if name in shelves and number in shelves[name].versions
        ]
        shown = {*stored[-MOST_VERSIONS:], (None, None)}
        for family in families:
            family.samples = [
                each for each in family.samples if tuple(map(each.labels.get, _VERSION)) in shown
            ]
        return generate_latest(_Collected([*families, *_jobs(jobs)]))


class _Collected(NamedTuple):
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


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
