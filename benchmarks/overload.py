"""A minute of legal requests that together ask for far more memory than there is, beside one-record transforms."""

import gzip
import http.client
import json
import socket
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import psutil

from . import workload
from .harness import duration, markdown
from .processes import Server, our_service
from .service import ARROW, TRANSFORM, as_arrow, as_csv, as_records

SECONDS = 60
STALL_SECONDS = 20  # so that stalled clients are cut, and come back, within the run
MOST_MEMORY = 2 << 30
PARQUET = {"Accept": "application/vnd.apache.parquet"}
ONE_RECORD = "One record, on an open connection"
ON_A_NEW_CONNECTION = "One record, on a new connection"

Outcome = int | str


def _fitted(server: Server, name: str, kind: str, column_type: str, rows: bytes) -> str:
    server.fit(name, dataset=server.upload(rows), steps=[{"kind": kind}], types={"city": column_type})
    return f"/v1/featurizers/{name}@1/transform"


def _cities(rows: int, levels: int = 5000) -> bytes:
    return b"city\n" + b"".join(b"c%d\n" % (row % levels) for row in range(rows))


def _call(
    server: Server,
    path: str,
    body: bytes | None = None,
    headers: dict[str, str] | None = None,
    *,
    leave_after: float = 300,
    unread_until: float = 0,
) -> Outcome:
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=leave_after)) as connection:
        try:
            connection.request(
                "GET" if body is None else "POST", path, body, {**server.headers, **(headers or {})}
            )
            reply = connection.getresponse()
            if unread_until and reply.status == 200:
                time.sleep(max(min(STALL_SECONDS + 5, unread_until - time.monotonic()), 0))
                return "unread"
            while reply.read(1 << 20):
                pass
            return reply.status
        except TimeoutError:
            return "left"
        except (OSError, http.client.HTTPException):
            return "cut"


def _stall(server: Server, stack: ExitStack) -> list[socket.socket]:
    """A thousand connections: silent, with half a header, and with half a body."""
    lines = [f"POST {TRANSFORM} HTTP/1.1", "Host: localhost", *map(": ".join, server.headers.items())]
    head = "\r\n".join([*lines, "Content-Length: 200000", "", ""]).encode()
    clients = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(1000)]
    for at, client in enumerate(clients):
        client.sendall([b"", head[:40], head + b"1" * 100_000][at % 3])
    _call(server, "/healthz")  # by its answer, the server has accepted them all
    return clients


def _is_open(client: socket.socket) -> bool:
    client.setblocking(False)
    try:
        while client.recv(1 << 16):
            pass
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _clients(server: Server) -> Callable[[float], dict[str, tuple[int, float, Callable[[], Outcome]]]]:
    """For the time at which the run ends: each kind of client, how many there are, their pause, and one call."""
    server.fit("workload", dataset=server.upload(as_arrow(workload.make_table(10_000))), steps=workload.STEPS)
    wide = _fitted(server, "wide", "one_hot", "category", _cities(5000))
    widest = _fitted(server, "widest", "bag_of_words", "text", _cities(100_000, 100_000))
    header, _, lines = as_csv(workload.make_table(50_000, seed=1)).partition(b"\n")
    large = header + b"\n" + lines * (200_000_000 // len(lines))
    tensor = {"name": "city", "datatype": "BYTES", "shape": [1], "data": ["c1"]}
    packed = gzip.compress(json.dumps({"inputs": [tensor], "id": "", "padding": "x" * 250_000_000}).encode())
    one, thousand = (as_records(workload.make_table(rows, seed=1)) for rows in (1, 1000))
    odd = json.dumps([{"city": "c1", "id": [{}]}]).encode()
    call, kept = partial(_call, server), server.another_connection()  # which raises on any refusal
    return lambda end: {
        ONE_RECORD: (1, 0.02, lambda: kept.send("POST", TRANSFORM, one).read() and 200),
        ON_A_NEW_CONNECTION: (1, 0.02, partial(call, TRANSFORM, one)),
        "1,000 records": (1, 0.5, partial(call, TRANSFORM, thousand)),
        "2 rows of CSV on 5,000 features": (1, 0.5, partial(call, wide, _cities(2))),
        "/metrics": (1, 1, partial(call, "/metrics")),
        "/signature": (1, 1, partial(call, wide.replace("/transform", "/signature"))),
        "9,900 rows on 5,000 features, reply unread": (
            12,
            1,
            partial(call, wide, _cities(9900), unread_until=end),
        ),
        "The same as Arrow": (4, 1, partial(call, wide, _cities(9900), {"Accept": ARROW}, unread_until=end)),
        "The same as CSV, left after a second": (
            4,
            1,
            partial(call, wide, _cities(9900), {"Accept": "text/csv"}, leave_after=1),
        ),
        "200 MB of CSV, to Arrow": (20, 5, partial(call, TRANSFORM, large, {"Accept": ARROW})),
        "250 MB in 243 KB of gzip, to /v2": (
            4,
            2,
            partial(call, "/v2/models/wide@1/infer", packed, {"Content-Encoding": "gzip"}),
        ),
        "Dense Parquet of 100,000 features": (2, 1, partial(call, widest, _cities(2000), PARQUET)),
        "An odd carried column, to Parquet": (
            1,
            1,
            partial(call, f"{wide}?carry=id&format=sparse", odd, PARQUET),
        ),
    }


def run() -> tuple[str, bool]:
    """The report, and whether the service stayed within its promises."""
    outcomes: defaultdict[str, list[tuple[Outcome, float]]] = defaultdict(list)
    with our_service("--stall-seconds", str(STALL_SECONDS)) as server, ExitStack() as stack:
        clients, process = _clients(server), psutil.Process(server.pid)
        stalled, before = _stall(server, stack), process.memory_info().rss
        end = time.monotonic() + SECONDS

        def repeat(name: str, pause: float, call: Callable[[], Outcome]) -> None:
            while (began := time.monotonic()) < end:
                outcomes[name].append((call(), time.monotonic() - began))
                time.sleep(pause)

        kinds, peak = clients(end), 0
        with ThreadPoolExecutor(100) as pool:
            running = [
                pool.submit(repeat, name, pause, call)
                for name, (count, pause, call) in kinds.items()
                for _ in range(count)
            ]
            while not all(each.done() for each in running):
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        for each in running:
            each.result()
        still_open = sum(map(_is_open, stalled))
        alone = {name: call() for name, (_, _, call) in kinds.items() if name[:3] in ("200", "250")}
    lines = []
    for name, (count, _, _) in kinds.items():
        ends, times = zip(*outcomes[name], strict=True)
        counted = ", ".join(f"{outcome}: {number:,}" for outcome, number in Counter(ends).most_common())
        lines.append([name, str(count), counted, duration(statistics.median(times)), duration(max(times))])
    held = (
        peak < MOST_MEMORY
        and not still_open
        and all(outcome not in (500, "cut") for each in outcomes.values() for outcome, _ in each)
        and {outcome for outcome, _ in outcomes[ON_A_NEW_CONNECTION]} == set(alone.values()) == {200}
    )
    summary = (
        f"The serving process went from {before >> 20:,} MiB to a peak of {peak >> 20:,} MiB. Of 1,000 stalled "
        f"connections {still_open} stayed open. Afterwards and alone, the two largest requests got {[*alone.values()]}."
    )
    return f"{markdown(['Work', 'Clients', 'Outcomes', 'Median', 'Longest'], lines)}\n\n{summary}", held


if __name__ == "__main__":
    report, passed = run()
    print(report)
    sys.exit(not passed)
