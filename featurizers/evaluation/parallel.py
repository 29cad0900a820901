"""Runs folds one after another or in processes. Threads would share liblinear's one random generator."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

Outcome = TypeVar("Outcome")
# Takes a function to which it tells the share of its own work that is done.
Work = Callable[[Callable[[float], None]], Outcome]

_SECONDS_WORTH_PROCESSES = 8.0  # each new process spends about two on its imports
_MAX_AUTOMATIC_JOBS = 4  # each holds a fold's features
_WATCH_SECONDS = 0.5


def run_folds(
    folds: Sequence[Work[Outcome]], jobs: int | None, progress: Callable[[float, str], None]
) -> list[Outcome]:
    """With `jobs` left out, the first fold runs here, and its time says whether the rest get processes."""
    outcomes: list[Outcome] = []

    def tell(within: float) -> None:
        done = len(outcomes)
        progress((done + within) / len(folds), f"Fold {min(done + 1, len(folds))} of {len(folds)}")

    while len(outcomes) < len(folds) and (jobs in (None, 1) or len(folds) - len(outcomes) == 1):
        start = time.monotonic()
        outcomes.append(folds[len(outcomes)](tell))
        if jobs is None:
            ahead = (time.monotonic() - start) * (len(folds) - len(outcomes))
            jobs = min(cpu_count(), _MAX_AUTOMATIC_JOBS) if ahead > _SECONDS_WORTH_PROCESSES else 1
    if remaining := folds[len(outcomes) :]:
        tell(0.0)
        processes = min(cpu_count() if jobs == -1 else jobs or 1, len(remaining))
        pool = Parallel(processes, backend="loky", return_as="generator", max_nbytes=None, batch_size=1)
        results = pool(delayed(partial(_in_worker, os.getpid()))(fold) for fold in remaining)
        try:
            for outcome in results:
                outcomes.append(outcome)
                tell(0.0)
        finally:
            results.close()  # ends the folds that are still running, if `progress` raised
    return outcomes


def _in_worker(parent: int, fold: Work[Outcome]) -> Outcome:
    if os.getpid() != parent:
        _exit_with(os.getppid())
    return fold(lambda within: None)


@cache
def _exit_with(parent: int) -> None:
    """A cancelled job is killed, and joblib's workers would compute on without it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
