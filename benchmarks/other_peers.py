"""The service beside MLServer, which is installed in an environment of its own."""

import json
import tempfile
from functools import partial
from typing import Any

import numpy as np

from . import workload
from .harness import Row, interleaved, table
from .processes import cpu_clock, free_port, peer_python, serving
from .service import TRANSFORM, as_records, fitted_service


def _as_tensors(rows: Any) -> bytes:
    inputs = [
        {"name": name, "shape": [len(rows), 1], "datatype": "FP64", "data": rows[name].to_pylist()}
        | (
            {"datatype": "BYTES", "parameters": {"content_type": "str"}}
            if name in workload.CATEGORIES
            else {}
        )
        for name in rows.column_names
    ]
    return json.dumps(
        {"parameters": {"content_type": "pd"}, "inputs": inputs, "outputs": [{"name": "transform"}]}
    ).encode()


def rows() -> list[Row]:
    ports, found = [free_port() for _ in range(3)], []
    with tempfile.TemporaryDirectory() as folder:
        command = [peer_python("mlserver"), "-m", "benchmarks.peers.with_mlserver", folder, *ports]
        with serving(command, ports[0], "/v2/models/workload/ready") as peer, fitted_service() as ours:
            for work, count in [("1 JSON record", 1), ("1,000 JSON records", 1000)]:
                batch = workload.make_table(count, seed=1)
                calls = [
                    partial(ours.post, TRANSFORM, as_records(batch)),
                    partial(peer.post, "/v2/models/workload/infer", _as_tensors(batch)),
                ]
                our_reply, reply = (json.loads(call()) for call in calls)
                workload.check_agreement(
                    our_reply["data"], np.reshape(reply["outputs"][0]["data"], (count, -1))
                )
                found.append(
                    Row(
                        f"HTTP, {work}",
                        "MLServer",
                        *interleaved(calls, [cpu_clock(ours.pid), cpu_clock(peer.pid)]),
                    )
                )
    return found


if __name__ == "__main__":
    print(table(rows()))
