"""The calls that the operations tests make."""

import io
import json
from functools import cache

import pyarrow.parquet as pq

from benchmarks import workload
from tests.support.server import wait_for

ASYNC = {"prefer": "respond-async"}


def fit_offset(server, name, offset, **options):
    """A version that takes `offset` from x, so that its reply tells which one it is."""
    spec = {"rows": [{"x": offset}, {"x": offset + 1}], "steps": [{"kind": "min_max"}]}
    return server.http.post(f"/v1/featurizers/{name}/fit", json=spec, **options)


def transform_zero(server, ref, rows=1):
    return server.http.post(f"/v1/featurizers/{ref}/transform", json=[{"x": 0}] * rows)


@cache
def large_table():
    sink = io.BytesIO()
    pq.write_table(workload.make_table(150_000), sink)
    return sink.getvalue()


def upload_large(server):
    return server.http.post("/v1/datasets", content=large_table()).raise_for_status().json()["id"]


def queue_large_fit(server, name, dataset):
    spec = {"dataset": dataset, "steps": workload.STEPS}
    reply = server.http.post(f"/v1/featurizers/{name}/fit", json=spec, headers=ASYNC)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def ended(server, job):
    def read():
        document = server.http.get(f"/v1/jobs/{job}").json()
        return document if document["status"] not in ("queued", "running") else None

    return wait_for(read, 120)


def child_running(worker, job, attempt=1):
    """The id of the process that has just been given this attempt."""

    def logged():
        lines = [
            json.loads(line)
            for line in worker.logs().splitlines()
            if '"child_pid"' in line and line[-1] == "}"
        ]
        return next(
            (line["child_pid"] for line in lines if (line["job"], line["attempt"]) == (job, attempt)), None
        )

    return wait_for(logged, pause=0.002)


def version_numbers(server, name):
    reply = server.http.get(f"/v1/featurizers/{name}/versions")
    return [] if reply.status_code == 404 else [item["version"] for item in reply.json()["items"]]
