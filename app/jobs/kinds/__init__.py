"""Each module here is a kind of job, with a function `run(job: Job, payload: dict) -> dict | Publish`.

A route queues one with `api.submit.queue`. `run` works in the worker's child process, may be killed at any
point, and may be run again. So it stores nothing itself: it returns its JSON result, or a function that stores
rows and returns the result, in the transaction that also finishes the job.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import Connection

from featurizers.formats.datasets.dataset import StoredTable
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions
from featurizers.training.engines import Engine

from ...base.settings import Settings
from ...db.database import Database
from ...db.datasets import require_dataset
from ...state.folder import DataFolder

Publish: TypeAlias = Callable[[Connection], dict[str, Any]]


@dataclass(frozen=True)
class Job:
    id: str
    created_by: str | None
    settings: Settings  # give the library `settings.limits`
    database: Database
    folder: DataFolder
    progress: Callable[[float, str], None]  # the share that is done, and what is being done

    def open_dataset(self, dataset_id: str, options: ReadOptions = DEFAULT_OPTIONS) -> StoredTable:
        with self.database.reading() as connection:
            require_dataset(connection, dataset_id)
        return self.folder.open(dataset_id, options)

    def engine(self) -> AbstractContextManager[Engine | None]:
        """The Dask cluster, if the settings name one."""
        if self.settings.dask_scheduler is None:
            return nullcontext()
        from featurizers.training.engines.dask import dask_engine

        return dask_engine(self.settings.dask_scheduler)
