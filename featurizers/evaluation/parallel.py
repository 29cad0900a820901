"""Runs folds one after another or in processes. Threads would share liblinear's one random generator."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

Outcome = TypeVar("Outcome")
# Takes a function to which it tells the share of its own work that is done.
Work = Callable[[Callable[[float], None]], Outcome]

_SECONDS_WORTH_PROCESSES = 15.0  # each new process spends seconds on its imports
_MAX_AUTOMATIC_JOBS = 4  # each holds a fold's features


def run_folds(
    folds: Sequence[Work[Outcome]], jobs: int | None, progress: Callable[[float, str], None]
) -> list[Outcome]:
    """With `jobs` left out, folds run here until one's time says that the rest are worth processes."""
    outcomes: list[Outcome] = []

    def tell(within: float) -> None:
        done = len(outcomes)
        progress((done + within) / len(folds), f"Fold {min(done + 1, len(folds))} of {len(folds)}")

    processes = cpu_count() if jobs == -1 else jobs or 1
    while (left := len(folds) - len(outcomes)) and min(processes, left) == 1:
        start = time.process_time()
        outcomes.append(folds[len(outcomes)](tell))
        if jobs is None and (time.process_time() - start) * (left - 1) > _SECONDS_WORTH_PROCESSES:
            processes = min(cpu_count(), _MAX_AUTOMATIC_JOBS)
    if left:
        tell(0.0)
        pool = Parallel(
            min(processes, left), backend="loky", return_as="generator", max_nbytes=None, batch_size=1
        )
        tasks = [delayed(fold)(lambda within: None) for fold in folds[len(outcomes) :]]
        with closing(pool(tasks)) as results:  # which ends the folds that still run, if `progress` raises
            for outcome in results:
                outcomes.append(outcome)
                tell(0.0)
    tell(0.0)
    return outcomes
