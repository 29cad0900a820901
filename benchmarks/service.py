"""The service beside the usual stack: the servers' CPU time for a request over loopback."""

import io
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.csv

from . import workload
from .harness import Clock, Row, Work, interleaved, table
from .processes import Server, cpu_clock, free_port, our_service, serving

TRANSFORM = "/v1/featurizers/workload@latest/transform"
TRAFFIC = TRANSFORM.replace("/transform", "/traffic")
ONE_RECORD = "HTTP, 1 JSON record"
SHORT_ROUNDS = 25  # a shared machine changes its pace by the second, and five rounds take two
ARROW = "application/vnd.apache.arrow.stream"
ARROW_BOTH_WAYS = {"Content-Type": ARROW, "Accept": ARROW}


def as_records(rows: Any) -> bytes:
    return json.dumps({"rows": rows.to_pylist()}).encode()


def as_split(rows: Any) -> bytes:
    return json.dumps(
        {"columns": rows.column_names, "data": [[*row.values()] for row in rows.to_pylist()]}
    ).encode()


def as_csv(rows: Any) -> bytes:
    sink = io.BytesIO()
    pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(quoting_style="none"))
    return sink.getvalue()


def as_arrow(rows: Any) -> bytes:
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue()


def in_turns(calls: Sequence[Work], clocks: Sequence[Clock], turns: int = 200) -> list[float]:
    """The mean time of a call of each, 50 calls a turn: close times need the machine's pace to be the same for all."""
    began = [clock() for clock in clocks]
    for _ in range(turns):
        for call in calls:
            for _ in range(50):
                call()
    return [(clock() - start) / (50 * turns) for clock, start in zip(clocks, began, strict=True)]


@contextmanager
def fitted_service() -> Iterator[Server]:
    with our_service() as server:
        server.fit(
            "workload", dataset=server.upload(as_arrow(workload.training_table())), steps=workload.STEPS
        )
        yield server


def _beside_an_empty_app(ours: Server) -> Row:
    port, body = free_port(), as_records(workload.make_table(1, seed=1))
    with serving([sys.executable, "-m", "benchmarks.peers.empty_app", port], port, "/", ours.headers) as peer:
        calls = [partial(server.post, TRANSFORM, body) for server in (ours, peer)]
        times = interleaved(calls, [cpu_clock(ours.pid), cpu_clock(peer.pid)], SHORT_ROUNDS)
    return Row(ONE_RECORD, "an ASGI app on uvicorn that does nothing", *times, 1.25, 1, as_cost=True)


def _either(*rows: Row) -> list[Row]:
    """One of them must reach its target: where system calls are dear, even an empty app is near the other's."""
    reached = any(row.reaches(row.must) for row in rows)
    return [replace(row, must=None) if reached and not row.reaches(row.must) else row for row in rows]


def rows() -> list[Row]:
    port = free_port()
    usual_stack = serving([sys.executable, "-m", "benchmarks.peers.usual_stack", port], port, "/openapi.json")
    with usual_stack as peer, fitted_service() as ours:
        our_clock, peer_clock = cpu_clock(ours.pid), cpu_clock(peer.pid)

        def beside_the_usual_stack(work: str, count: int, must: float, aim: float) -> Row:
            body = as_records(workload.make_table(count, seed=1))
            calls = [partial(ours.post, TRANSFORM, body), partial(peer.post, "/transform", body)]
            workload.check_agreement(*(json.loads(call())["data"] for call in calls))
            times = interleaved(calls, [our_clock, peer_clock], SHORT_ROUNDS)
            return Row(work, "the usual stack", *times, must, aim)

        found = _either(beside_the_usual_stack(ONE_RECORD, 1, 50, 100), _beside_an_empty_app(ours))
        found.append(beside_the_usual_stack("HTTP, 1,000 JSON records", 1000, 7, 12))

        large = workload.make_table(100_000, seed=1)
        body = as_records(large)
        calls = [
            partial(ours.post, TRANSFORM, body),
            partial(ours.post, TRANSFORM, as_arrow(large), ARROW_BOTH_WAYS),
            partial(peer.post, "/transform", body),
        ]
        expected = json.loads(calls[2]())["data"]
        workload.check_agreement(json.loads(calls[0]())["data"], expected)
        workload.check_agreement(pa.ipc.open_stream(calls[1]()).read_pandas(), expected)
        del expected
        in_json, in_arrow, usual = interleaved(calls, [our_clock, our_clock, peer_clock])
        found.append(Row("HTTP, 100,000 JSON records", "the usual stack", in_json, usual, must=4))
        found.append(Row("HTTP, 100,000 rows as Arrow", "the usual stack's JSON", in_arrow, usual, 55, 100))

        batch = workload.make_table(1000, seed=1)
        calls = [
            partial(ours.post, TRANSFORM, encode(batch), {}) for encode in (as_records, as_split, as_csv)
        ]
        assert len({call() for call in calls}) == 1, "the formats give different replies"
        records, *others = interleaved(calls, [our_clock] * 3)
        for name, time in zip(["split JSON", "CSV"], others, strict=True):
            found.append(
                Row(f"HTTP, 1,000 rows as {name}", "JSON records", time, records, must=2, as_cost=True)
            )
    return found


if __name__ == "__main__":
    print(table(rows()))
