"""Fit the next version of a featurizer."""

from typing import Any

from sqlalchemy import Connection

from featurizers.fitting.fit import fit_version
from featurizers.spec import parse_spec
from featurizers.versions.artifact import dump_version
from featurizers.versions.runtime import Runtime

from ...db.datasets import add_dataset
from ...db.versions import add_version
from . import Job, Publish


def run(job: Job, payload: dict[str, Any]) -> Publish:
    """`upload` describes a dataset that came with the request. It is listed only if the fit succeeds."""
    limits, upload, base = job.settings.limits, payload.get("upload"), payload.get("base")
    spec, dataset_id = parse_spec(payload["spec"], limits), payload["spec"]["dataset"]
    job.progress(0.0, "Reading the dataset")
    table = job.folder.open(dataset_id, spec)
    with job.engine() as engine:
        version = fit_version(
            table, spec, engine=engine, limits=limits, datasets=job.open_dataset, progress=job.progress
        )
    runtime = Runtime(dump_version(version, limits), limits)
    document = runtime.document()
    if base is not None:
        before, after = set(base["features"]), set(runtime.feature_names)
        document["from"] = base["ref"]
        document["features_added"] = [name for name in runtime.feature_names if name not in before]
        document["features_removed"] = [name for name in base["features"] if name not in after]
    uploaded = None if upload is None else job.folder.open(dataset_id).document()

    def publish(connection: Connection) -> dict[str, Any]:
        job.folder.keep(table)
        if upload is not None and uploaded is not None:
            add_dataset(connection, dataset_id, upload["name"], uploaded)
        return add_version(connection, payload["name"], runtime, job.created_by).document() | document

    return publish
