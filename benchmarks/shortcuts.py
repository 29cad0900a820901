"""What a one-record request would cost on plain uvicorn, without the short cut in our protocol."""

import sys
import tempfile
from contextlib import ExitStack
from functools import partial

from . import workload
from .harness import Row, table
from .processes import cpu_clock, free_port, serving
from .service import TRANSFORM, as_arrow, as_records, in_turns


def _serve(protocol: str, port: str, folder: str) -> None:
    from featurizers_server.base.settings import Settings
    from featurizers_server.server import supervisor

    if protocol != "ours":
        supervisor.HttpProtocol = protocol
    supervisor.serve(Settings(port=int(port), data_dir=folder))


def rows() -> list[Row]:
    body, training = as_records(workload.make_table(1, seed=1)), as_arrow(workload.make_table(1000))
    with ExitStack() as stack:
        servers = []
        for protocol in ("ours", "httptools"):
            port, folder = free_port(), stack.enter_context(tempfile.TemporaryDirectory())
            command = [sys.executable, "-m", "benchmarks.shortcuts", protocol, port, folder]
            servers.append(server := stack.enter_context(serving(command, port, "/readyz")))
            server.fit("workload", dataset=server.upload(training), steps=workload.STEPS)
        calls = [partial(server.post, TRANSFORM, body) for server in servers]
        assert len({call() for call in calls}) == 1, "the replies differ"
        times = in_turns(calls, [cpu_clock(server.pid) for server in servers])
    return [Row("HTTP, 1 JSON record", "ours on plain uvicorn", *times, must=1.1)]


if __name__ == "__main__":
    _serve(*sys.argv[1:]) if sys.argv[1:] else print(table(rows()))
