"""Compares candidate pipelines by how well models do on rows that no step has seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from ..core.limits import LIBRARY_LIMITS
from ..core.notices import emit
from ..errors import InvalidSpec
from ..formats.datasets.opening import open_training_table, table_opener
from ..formats.sources.elsewhere import local_copy


def evaluate(
    table: Any,
    target: str,
    *,
    candidates: Mapping[str, Any] | None = None,
    models: Sequence[str | Mapping[str, Any]] | None = None,
    folds: int = 10,
    seed: int = 0,
    group_by: str | None = None,
    time_by: str | None = None,
    test: Any = None,
    datasets: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: Callable[[float, str], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Cross-validate candidate pipelines, each fitted whole inside every fold, or score them once on `test`.

    `candidates` maps names to fit specs or lists of steps. `options` are `task`, `ignore` and the reader's.
    With `time_by`, a date or number, each fold trains on the past and is scored on the rows that follow.
    `jobs` is the number of processes: -1 for one a core, and left out, several only if the folds are slow.
    It changes no result. A candidate that fails has an `error` in place of its measures.
    `progress` is called with the share that is done and what is being done.

    >>> rows = [{"size": size, "kind": "big" if size > 5 else "small"} for size in (1, 2, 3, 7, 8, 9)]
    >>> reply = evaluate(rows, "kind", candidates={"scaled": [{"kind": "standardize"}]}, folds=3)
    >>> [(result["candidate"], result["model"], result["accuracy"]) for result in reply["results"]]
    [('scaled', 'logistic', 1.0)]
    """
    # A program that only loads and transforms does not pay for scikit-learn.
    from .run import run_evaluation
    from .spec import parse_evaluation

    if jobs is not None and (type(jobs) is not int or (jobs < 1 and jobs != -1)):
        raise InvalidSpec("`jobs` is a number of processes from 1, or -1 for one a core.")
    written = dict(
        options, target=target, models=models, folds=folds, seed=seed, group_by=group_by, time_by=time_by
    )
    if candidates is not None:
        written["candidates"] = candidates
    spec = parse_evaluation(written, LIBRARY_LIMITS, has_test=test is not None)
    with ExitStack() as stack:
        # Both may be read more than once.
        copies = (stack.enter_context(local_copy(each)) for each in (table, test))
        table, test = (list(each) if isinstance(each, Iterator) else each for each in copies)
        reply = run_evaluation(
            lambda reading: stack.enter_context(open_training_table(table, reading)),
            spec,
            test=test,
            datasets=table_opener(datasets, stack),
            limits=LIBRARY_LIMITS,
            jobs=jobs,
            progress=progress or (lambda share, doing: None),
        )
    emit(reply["warnings"])
    return reply
