"""What storing a large or a wide CSV file costs, beside pyarrow's streaming read of the same file.

python -m benchmarks.upload [--megabytes 1000] [--rounds 3]
"""

import argparse
import multiprocessing
import shutil
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from featurizers.formats.datasets.dataset import store_dataset

from .harness import duration, markdown
from .workload import make_table


def write_long(path: Path, megabytes: int) -> None:
    table = make_table(50_000)
    with csv.CSVWriter(path, table.schema) as writer:
        while path.stat().st_size < megabytes * 10**6:
            writer.write_table(table)


def write_wide(path: Path, columns: int = 30_000, rows: int = 200) -> None:
    values = np.random.default_rng(0).normal(size=(columns, rows)).round(4)
    csv.write_csv(pa.table({f"gene_{index}": column for index, column in enumerate(values)}), path)


def store(path: Path) -> int:
    folder = path.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    return store_dataset(path, folder).rows


def stream(path: Path) -> int:
    # Its default block of 1 MiB holds only a few of the wide rows, which would flatter us.
    options = csv.ReadOptions(use_threads=False, block_size=(16 if path.stem == "wide" else 1) << 20)
    return sum(batch.num_rows for batch in csv.open_csv(path, options))


def measure(ours: bool, path: Path) -> tuple[int, float, float]:
    """Rows, CPU seconds, and the peak resident megabytes of the whole process."""
    pa.array([0])  # imports pandas, once in a process's life
    start = time.process_time()
    rows = store(path) if ours else stream(path)
    seconds = time.process_time() - start
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return rows, seconds, int(peak.split()[1]) * 1024 / 1e6


def compare(work: str, path: Path, rounds: int) -> list[str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(measure, ours, path).result() for _ in range(rounds) for ours in (True, False)]
    assert len({rows for rows, _, _ in runs}) == 1, "the two sides read other rows"
    ours, peer = (statistics.median(seconds for _, seconds, _ in runs[side::2]) for side in (0, 1))
    peak = max(megabytes for _, _, megabytes in runs[::2])
    size = f"{path.stat().st_size / 1e6:,.0f} MB"
    return [work, size, duration(ours), duration(peer), f"{ours / peer:.1f}×", f"{peak:,.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        long, wide = Path(folder, "long.csv"), Path(folder, "wide.csv")
        write_long(long, arguments.megabytes)
        write_wide(wide)
        lines = [
            compare("20 numbers and 4 categories", long, arguments.rounds),
            compare("30,000 numbers, 200 rows", wide, arguments.rounds),
        ]
    print(markdown(["Columns", "File", "Ours", "pyarrow", "Cost", "Our peak memory"], lines))


if __name__ == "__main__":
    main()
