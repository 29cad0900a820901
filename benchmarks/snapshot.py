"""What taking a PostgreSQL table in costs, beside the ADBC driver's own streaming read of it.

python -m benchmarks.snapshot [--rows 10000000] [--rounds 3]

It starts a PostgreSQL of its own. Times are on the wall clock, since the database's work is part of both sides.
"""

import argparse
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psycopg
import pyarrow as pa
from adbc_driver_postgresql import dbapi

from app.base.refs import new_id
from app.base.settings import Settings
from app.db.migrate import open_database
from app.sources.snapshot import NewSnapshot, take_snapshot
from app.state.folder import DataFolder
from tests.support.postgres import Postgres

from .harness import duration, markdown

TABLE = """
CREATE UNLOGGED TABLE {name} AS SELECT
    i::int8 AS id, random() AS delay, random() * 5000 AS distance, (random() * 300)::int AS seats,
    (random() * 900)::numeric(8, 2) AS fare, timestamptz '2025-01-01' + i * interval '3 s' AS leaves,
    'airport ' || (random() * 300)::int AS origin, (enum_range(NULL::cabin))[1 + i % 3] AS cabin,
    random() < 0.2 AS late
FROM generate_series(1, {rows}) i
"""


class Run(NamedTuple):
    rows: int
    seconds: float
    cpu_seconds: float
    megabytes: float


def take(url: str, table: str) -> Run:
    """All that the route does but listing the dataset: copy, type, profile, write and fsync."""
    with TemporaryDirectory() as folder:
        settings = Settings(
            data_dir=Path(folder), database_url=None, dataset_store=None, source=[f"bench={url}"]
        )
        claim = DataFolder(settings, open_database(settings)).claim(new_id())
        start = time.perf_counter(), time.process_time()
        rows = take_snapshot(settings.source[0], NewSnapshot(table=table), claim, settings, lambda *_: None)[
            "rows"
        ]
        return measured(rows, *start)


def read(url: str, table: str) -> Run:
    start = time.perf_counter(), time.process_time()
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {table}")
        return measured(sum(batch.num_rows for batch in cursor.fetch_record_batch()), *start)


def measured(rows: int, wall: float, cpu: float) -> Run:
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return Run(rows, time.perf_counter() - wall, time.process_time() - cpu, int(peak.split()[1]) * 1024 / 1e6)


def compare(url: str, rows: int, rounds: int) -> tuple[list[str], float]:
    table = f"flights_{rows}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(TABLE.format(name=table, rows=rows))
        connection.execute(f"VACUUM ANALYZE {table}")
    context = multiprocessing.get_context("spawn")
    # An array imports pandas, once in a process's life.
    with ProcessPoolExecutor(1, context, pa.array, ([0],), max_tasks_per_child=1) as pool:
        runs = [pool.submit(side, url, table).result() for _ in range(rounds) for side in (take, read)]
    assert {run.rows for run in runs} == {rows}, "a side lost rows"
    ours, peer = (Run(*map(statistics.median, zip(*runs[side::2], strict=True))) for side in (0, 1))
    times = [duration(ours.seconds), duration(peer.seconds), f"{ours.seconds / peer.seconds:.2f}×"]
    cpu = f"{duration(ours.cpu_seconds)} and {duration(peer.cpu_seconds)}"
    return [f"{rows:,}", *times, cpu, f"{ours.megabytes:,.0f} MB"], ours.megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with Postgres() as postgres:
        url = postgres.new_database()
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TYPE cabin AS ENUM ('economy', 'business', 'first')")
        sizes = (arguments.rows // 10, arguments.rows)
        (short, less), (long, more) = (compare(url, rows, arguments.rounds) for rows in sizes)
    print(
        markdown(["Rows", "Snapshot", "ADBC's read", "Cost", "CPU of each", "Our peak memory"], [short, long])
    )
    print(f"\nTen times the rows take {more / less:.2f} times the memory.")


if __name__ == "__main__":
    main()
