"""How time and memory grow at ten times the rows, columns, vocabulary and stored versions."""

import json
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

import featurizers

from . import workload
from .harness import Work, duration, interleaved, markdown
from .processes import cpu_clock, memory
from .service import TRAFFIC, TRANSFORM, as_records, fitted_service

_HEADER = ["Work", "CPU time", "Growth", "Memory", "Growth", "scikit-learn", "Growth"]


def _side_by_side(table: Any, steps: list[dict], peer: Any, peer_table: Any) -> tuple[Work, Work]:
    """Our fit and transform, and scikit-learn's."""
    works = (
        lambda: featurizers.fit(table, steps=steps).transform(table),
        lambda: clone(peer).fit(peer_table).transform(peer_table),
    )
    found, expected = (work() for work in works)
    assert abs(found - expected).max() < 1e-9, "the answers differ"
    return works


def _rows(count: int) -> tuple[Work, Work]:
    table = workload.make_table(count)
    return _side_by_side(table, workload.STEPS, workload.scikit_learn_pipeline(), table.to_pandas())


def columns(count: int, rows: int) -> tuple[Work, Work]:
    steps = [{"kind": "impute"}, {"kind": "standardize"}, {"kind": "bin_quantile"}]
    bins = KBinsDiscretizer(10, encode="ordinal", quantile_method="linear", subsample=None)
    matrix = np.random.default_rng(0).normal(size=(rows, count))
    return _side_by_side(
        matrix, steps, make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), bins), matrix
    )


def _vocabulary(count: int) -> tuple[Work, Work]:
    """Each term occurs five times, so the text grows with the vocabulary."""
    terms = np.random.default_rng(0).permutation(np.arange(5 * count) % count).reshape(-1, 50)
    texts = [" ".join(f"w{term}" for term in row) for row in terms.tolist()]
    return _side_by_side({"text": texts}, [{"kind": "tfidf", "columns": ["text"]}], TfidfVectorizer(), texts)


def _allocated(work: Work) -> int:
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
            # A report counts the rows served so far, which would otherwise fall among the timed requests.
            server.send("GET", TRAFFIC).read()
            time.sleep(0.5)
            times += interleaved([partial(server.post, TRANSFORM, body)], [cpu_clock(server.pid)])
            peaks.append(memory(server.pid))
    return _line("One request, stored versions", sizes, times, peaks)


def _tenfold(what: str, make: Callable[[int], tuple[Work, Work]], size: int) -> list[str]:
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    ours, peers = zip(make(size), make(10 * size), strict=True)
    *times, small, large = interleaved([*ours, *peers])
    line = _line(f"Fit and transform, {what}", (size, 10 * size), times, list(map(_allocated, ours)))
    return [*line, f"{duration(small)} to {duration(large)}", f"{large / small:.1f}×"]


def report() -> str:
    lines = [
        _tenfold("rows", _rows, 100_000),
        _tenfold("columns of 1,000 rows", partial(columns, rows=1000), 500),
        _tenfold("terms", _vocabulary, 30_000),
        [*_stored_versions((50, 500)), "", ""],
    ]
    return markdown(_HEADER, lines)


def wide_report() -> str:
    """From a table that the memory engine fits to one that it does not."""
    return markdown(_HEADER, [_tenfold("columns of 4,000 rows", partial(columns, rows=4000), 2000)])


if __name__ == "__main__":
    print(report())
