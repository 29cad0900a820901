"""What a one-record request would cost with the stock libraries in place of our protocol and our counters."""

import os
import sys
import tempfile
from contextlib import ExitStack
from functools import partial

from . import workload
from .harness import Row, interleaved, table
from .processes import cpu_clock, free_port, serving
from .service import SHORT_ROUNDS, TRANSFORM, as_arrow, as_records

STOCK = {"protocol": "plain uvicorn", "metrics": "prometheus-client's multiprocess mode"}


def _use_stock_metrics() -> None:
    from featurizers_server.state.metrics import BOUNDS, Metrics
    from prometheus_client import Counter, Histogram

    requests = Counter("requests", "", ["method", "route", "status"])
    request_time = Histogram("request_time", "", ["method", "route"], buckets=BOUNDS)
    transforms = Counter("transforms", "", ["featurizer", "version", "status"])
    transform_rows = Counter("rows", "", ["featurizer", "version"])
    transform_time = Histogram("transform_time", "", ["featurizer", "version"], buckets=BOUNDS)
    series = {}  # `labels` is slow, so the library gets the benefit of a cache

    def request(_, method, route, status, name, number, rows, seconds):
        if (labels := (method, route, status, name, number)) not in series:
            series[labels] = (
                requests.labels(method, route, status).inc,
                request_time.labels(method, route).observe,
                transforms.labels(name, number, status).inc,
                transform_rows.labels(name, number).inc,
                transform_time.labels(name, number).observe,
            )
        for add, amount in zip(series[labels], (1, seconds, 1, rows, seconds), strict=True):
            add(amount)

    Metrics.request = request


def _serve(stock: str, port: str, folder: str) -> None:
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # read when prometheus-client is imported
    from featurizers_server.base.settings import Settings
    from featurizers_server.server import supervisor

    if stock == "protocol":
        supervisor.HttpProtocol = "httptools"
    if stock == "metrics":
        _use_stock_metrics()
    supervisor.serve(Settings(port=int(port), data_dir=folder))


def rows() -> list[Row]:
    body, training = as_records(workload.make_table(1, seed=1)), as_arrow(workload.make_table(1000))
    with ExitStack() as stack:
        servers = []
        for stock in ("nothing", *STOCK):
            port, folder = free_port(), stack.enter_context(tempfile.TemporaryDirectory())
            command = [sys.executable, "-m", "benchmarks.shortcuts", stock, port, folder]
            servers.append(server := stack.enter_context(serving(command, port, "/readyz")))
            server.fit("workload", dataset=server.upload(training), steps=workload.STEPS)
        calls = [partial(server.post, TRANSFORM, body) for server in servers]
        assert len({call() for call in calls}) == 1, "the replies differ"
        ours, *others = interleaved(calls, [cpu_clock(server.pid) for server in servers], SHORT_ROUNDS)
    return [
        Row("HTTP, 1 JSON record", f"ours with {name}", ours, time, must=1.1)
        for name, time in zip(STOCK.values(), others, strict=True)
    ]


if __name__ == "__main__":
    _serve(*sys.argv[1:]) if sys.argv[1:] else print(table(rows()))
