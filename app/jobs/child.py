"""The process in which jobs run. It tells its worker ("progress", share, stage), then how the job ended."""

import gc
import os
import pkgutil
import signal
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection as Pipe
from pathlib import Path
from time import monotonic
from typing import Any

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import FitSpec
from featurizers.steps import kind_names, step_class

from ..base.logs import configure_logs, request_id
from ..base.problems import as_problem, is_database_away
from ..base.processes import when_parent_dies
from ..base.settings import Settings
from ..db import jobs
from ..db.database import Database
from ..state.folder import DataFolder
from . import kinds

_PROGRESS_SECONDS = 0.05


def main(settings: Settings, pipe: Pipe) -> None:
    os.setsid()  # a group of its own: Ctrl-C is the worker's to handle, and joblib's processes end with us
    when_parent_dies(lambda: os.killpg(0, signal.SIGKILL))
    with suppress(OSError):  # if memory runs out, Linux should take this process and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    configure_logs(settings)
    runner = _Runner(settings, pipe)
    _warm_up()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(runner.run(pipe.recv()))


def _warm_up() -> None:
    # What fails here fails again, with its reason, in the job that needs it.
    for kind in kind_names():
        with suppress(Exception):
            step_class(kind)
    for module in pkgutil.iter_modules(kinds.__path__):
        with suppress(Exception):
            import_module(f"{kinds.__name__}.{module.name}")
    with suppress(Exception):  # pyarrow and the reader load much on first use
        fit_version(read_table(b"x,y\n1,a\n2,b\n"), FitSpec())
    gc.freeze()


class _Runner:
    def __init__(self, settings: Settings, pipe: Pipe) -> None:
        self._settings, self._pipe = settings, pipe
        self._database = Database(settings)
        self._folder = DataFolder(settings, self._database)
        self._reported: tuple[float, str] = (0.0, "")
        self._reporting = threading.Lock()

    def run(self, attempt: jobs.Attempt) -> tuple[Any, ...]:
        request_id.set(attempt.request_id)
        try:
            self._run(attempt)
        except Exception as error:
            if is_database_away(error):
                return ("lost", "the database could not be reached")
            return ("failed", as_problem(error).document())
        return ("succeeded",)

    def _run(self, attempt: jobs.Attempt) -> None:
        with self._database.reading() as connection:
            payload = jobs.payload_of(connection, attempt)
        if payload is None:
            return
        job = kinds.Job(
            attempt.id, attempt.created_by, self._settings, self._database, self._folder, self._progress
        )
        outcome = import_module(f"{kinds.__name__}.{attempt.kind}").run(job, payload)
        # Hours of work are worth waiting out a restart of the database.
        for trial in Retrying(
            retry=retry_if_exception(is_database_away),
            stop=stop_after_delay(600),
            wait=wait_fixed(0.5),
            reraise=True,
        ):
            with trial, self._database.writing() as connection:
                if jobs.payload_of(connection, attempt) is not None:  # else it is no longer ours
                    jobs.succeed(connection, attempt, outcome(connection) if callable(outcome) else outcome)

    def _progress(self, share: float, stage: str) -> None:
        with self._reporting:
            if stage != self._reported[1] or monotonic() > self._reported[0] + _PROGRESS_SECONDS:
                self._reported = (monotonic(), stage)
                self._pipe.send(("progress", float(share), stage))
