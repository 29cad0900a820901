"""Uploads and fits larger than the fit's memory: time, and the peak memory of all the service's processes.

It writes up to 25 GB of temporary files.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import workload
from .harness import markdown
from .processes import our_service, peak_memory

_PIECE = 100_000
_WORDS, _CLASSES, _DOCUMENT_WORDS = 50_000, 20, 60
TEXT_SPEC = {
    "target": "label",
    "steps": [{"kind": "tfidf", "columns": ["text"]}, {"kind": "fmax", "columns": ["text"]}],
}


def _documents(count: int, seed: int) -> Any:
    """Zipfian words, of which each class shifts one in ten."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, _CLASSES, count)
    ranks = (_WORDS ** random.random((count, _DOCUMENT_WORDS))).astype(np.int64)
    ranks = np.where(random.random(ranks.shape) < 0.1, (ranks + 1000 * labels[:, None]) % _WORDS, ranks)
    words = pa.array([f"word{rank}" for rank in range(_WORDS)]).take(ranks.ravel())
    lists = pa.ListArray.from_arrays(np.arange(count + 1) * _DOCUMENT_WORDS, words)
    return pa.table({"label": labels, "text": pc.binary_join(lists, " ")})


def _write_csv(path: Path, make: Callable[[int, int], Any], rows: int) -> None:
    with pyarrow.csv.CSVWriter(path, make(1, 0).schema) as writer:
        for seed in range(rows // _PIECE):
            writer.write_table(make(_PIECE, seed))


def _measure(what: str, make: Callable[[int, int], Any], spec: dict[str, Any], rows: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, our_service() as server:
        path = Path(folder) / "table.csv"
        _write_csv(path, make, rows)
        size, times = path.stat().st_size, [time.monotonic()]
        with peak_memory(server.pid) as peak:
            with path.open("rb") as file:
                dataset = server.upload(file)
            times.append(time.monotonic())
            path.unlink()
            server.fit("large", dataset=dataset, **spec)
            times.append(time.monotonic())
            accept = {"Accept": "application/vnd.apache.arrow.stream"}
            query = "?format=sparse" if "target" in spec else ""
            reply = server.send("GET", f"/v1/featurizers/large@1/training-set{query}", None, accept)
            assert sum(len(batch) for batch in pa.ipc.open_stream(reply)) == rows, "rows were lost"
            times.append(time.monotonic())
    return [
        f"{rows:,} {what}",
        f"{size / 1e9:.2f} GB",
        *(f"{each:.1f} s" for each in np.diff(times)),
        f"{peak[0] >> 20:,} MiB",
    ]


def _lines() -> Iterator[list[str]]:
    for rows in (2_000_000, 20_000_000):
        yield _measure("rows of the workload", workload.make_table, {"steps": workload.STEPS}, rows)
    for rows in (100_000, 1_000_000):
        yield _measure("documents, tfidf and fmax", _documents, TEXT_SPEC, rows)


def report() -> str:
    return markdown(["Data", "CSV", "Upload", "Fit", "Training set", "Peak memory"], list(_lines()))


if __name__ == "__main__":
    print(report())
