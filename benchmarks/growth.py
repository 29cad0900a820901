"""How time and memory grow at ten times the rows, columns, vocabulary and stored versions."""

import json
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import featurizers

from . import workload
from .harness import duration, interleaved, markdown
from .processes import cpu_clock, memory
from .service import TRANSFORM, as_records, fitted_service


def _fit_and_transform(table: object, steps: list[dict]) -> Callable[[], object]:
    return lambda: featurizers.fit(table, steps=steps).transform(table)


def _rows(count: int) -> Callable[[], object]:
    return _fit_and_transform(workload.make_table(count), workload.STEPS)


def _columns(count: int) -> Callable[[], object]:
    steps = [{"kind": "impute"}, {"kind": "standardize"}, {"kind": "bin_quantile"}]
    return _fit_and_transform(np.random.default_rng(0).normal(size=(1000, count)), steps)


def _vocabulary(count: int) -> Callable[[], object]:
    """Each term occurs five times, so the text grows with the vocabulary."""
    terms = np.random.default_rng(0).permutation(np.arange(5 * count) % count).reshape(-1, 50)
    texts = [" ".join(f"w{term}" for term in row) for row in terms.tolist()]
    return _fit_and_transform({"text": texts}, [{"kind": "tfidf", "columns": ["text"]}])


def _allocated(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _line(what: str, sizes: tuple[int, int], times: list[float], peaks: list[int]) -> list[str]:
    return [
        f"{what}: {sizes[0]:,} to {sizes[1]:,}",
        f"{duration(times[0])} to {duration(times[1])}",
        f"{times[1] / times[0]:.1f}×",
        f"{peaks[0] >> 20:,} to {peaks[1] >> 20:,} MiB",
        f"{peaks[1] / peaks[0]:.1f}×",
    ]


def _stored_versions(sizes: tuple[int, int]) -> list[str]:
    """A request for the latest version once that many are stored, and each has been served."""
    body, times, peaks = as_records(workload.make_table(1, seed=1)), [], []
    with fitted_service() as server:
        artifact, stored = server.send("GET", "/v1/featurizers/workload@1/artifact").read(), 1
        for size in sizes:
            while stored < size:
                stored = json.loads(server.post("/v1/featurizers/workload/import", artifact, {}))["version"]
                server.post(TRANSFORM, body)
            time.sleep(0.5)
            times += interleaved([partial(server.post, TRANSFORM, body)], [cpu_clock(server.pid)])
            peaks.append(memory(server.pid))
    return _line("One request, stored versions", sizes, times, peaks)


def report() -> str:
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    lines = []
    for what, make, size in [
        ("rows", _rows, 100_000),
        ("columns", _columns, 500),
        ("terms", _vocabulary, 30_000),
    ]:
        works = [make(size), make(10 * size)]
        times, peaks = interleaved(works), [_allocated(work) for work in works]
        lines.append(_line(f"Fit and transform, {what}", (size, 10 * size), times, peaks))
    lines.append(_stored_versions((50, 500)))
    return markdown(["Work", "CPU time", "Growth", "Memory", "Growth"], lines)


if __name__ == "__main__":
    print(report())
