"""Take a table or a file of a source in as a dataset."""

from typing import Any

from ...base.refs import new_id
from ...db.datasets import add_dataset, reserve_for_job
from ...sources.snapshot import NewSnapshot, find_source, take_snapshot
from . import Job, Publish


def run(job: Job, payload: dict[str, Any]) -> Publish:
    """The payload has the source's name alone: its URL is in the worker's own settings."""
    source, wanted = find_source(job.settings, payload["source"]), NewSnapshot(**payload["request"])
    # An id for each attempt, so that one which was given up cannot write into the files of the next.
    claim = job.folder.claim(new_id())
    try:
        with job.database.writing() as connection:
            reserve_for_job(connection, claim.id, job.id)
        table = take_snapshot(source, wanted, claim, job.settings, job.progress)
    finally:
        claim.settle()
    return lambda connection: add_dataset(connection, claim.id, wanted.dataset_name, table)
