"""The optional peers: MLServer beside the service, and ONNX Runtime beside the library."""

import json
import subprocess
import tempfile
import time
import warnings
from functools import partial
from typing import Any

import numpy as np

import featurizers

from . import workload
from .harness import Row, interleaved, table
from .processes import cpu_clock, free_port, peer_python, serving, started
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


def mlserver_rows() -> list[Row]:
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


def onnx_rows() -> list[Row]:
    """Each side is checked against scikit-learn. ONNX Runtime gets its tensors ready-made, in float32."""
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    training = workload.training_table()
    ours = featurizers.fit(training, steps=workload.STEPS)
    reference = workload.scikit_learn_pipeline().fit(training.to_pandas())
    command, found = [peer_python("onnx"), "-m", "benchmarks.peers.with_onnx"], []
    with started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as peer:

        def run_peer(count: int, calls: int) -> None:
            print(count, calls, file=peer.stdin)
            if not peer.stdout.readline():
                raise RuntimeError("ONNX Runtime stopped.")

        def run_ours(source: Any, calls: int) -> None:
            for _ in range(calls):
                ours.transform(source)

        for work, count, calls in [("1 record", 1, 500), ("1M rows of Arrow", 1_000_000, 1)]:
            batch = workload.make_table(count, seed=1)
            source = batch.to_pylist() if count == 1 else batch
            workload.check_agreement(ours.transform(source), reference.transform(batch.to_pandas()))
            works = [partial(run_ours, source, calls), partial(run_peer, count, calls)]
            times = interleaved(works, [time.process_time, cpu_clock(peer.pid)])
            found.append(Row(f"Library, {work}", "ONNX Runtime", *(each / calls for each in times)))
    return found


def rows() -> list[Row]:
    return mlserver_rows() + onnx_rows()


if __name__ == "__main__":
    print(table(rows()))
