"""An evaluation from its spec to its reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.features import group_positions
from ..core.labels import sort_labels
from ..core.limits import DEFAULT_LIMITS, Limits
from ..core.notices import Notice, notice
from ..core.table import Table
from ..errors import FeaturizerError, InvalidData, InvalidSpec
from ..fitting.fit import Fitting, Progress
from ..formats.options import DEFAULT_OPTIONS, ReadOptions
from ..spec import FitSpec, parse_spec
from ..training.target import Target
from ..versions.version import plain
from .fold import Failure, Fold, Reading, failure
from .measures import classification_measures, regression_measures, root_mean_square
from .models import Logistic, Model, Ridge
from .parallel import run_folds
from .prediction import Prediction
from .spec import EvaluationSpec
from .splits import Labels, Split, make_splits, read_labels, read_levels
from .tables import SeparateTestSet

MAX_CLASSES = 1000  # every result holds a confusion matrix

OpenTable = Callable[[ReadOptions], Table]


def run_evaluation(
    open_table: OpenTable,
    spec: EvaluationSpec,
    *,
    test: Any = None,
    datasets: Callable[[str], Table] | None = None,
    limits: Limits = DEFAULT_LIMITS,
    jobs: int | None = None,
    progress: Progress = lambda share, doing: None,
) -> dict[str, Any]:
    """`open_table` reads the data under the given options. `test` is anything that a transform takes."""
    request = spec.request
    table = open_table(request.over(DEFAULT_OPTIONS))
    target, notices = _learn_target(table, spec, limits)
    if test is None:
        scored: Table = table
        labels = truth = read_labels(table, target)
        splits = make_splits(table, target, labels, request, notices)
    else:
        scored = SeparateTestSet(table, test, target.name, limits)
        target = _with_test_classes(target, scored, notices)
        labels, truth = read_labels(table, target), read_labels(scored, target)
        if not len(truth.rows):
            raise InvalidData(f"The test set has no row with a value in {target.name!r}.", code="no_rows")
        splits = [Split(np.arange(table.rows), truth.rows)]
    classifying = target.task == "classification"
    models = spec.models or [Logistic(name="logistic") if classifying else Ridge(name="ridge")]
    _check_size(target, len(truth.rows) * len(spec.candidates) * len(models), limits)

    def reading_of(candidates: dict[str, FitSpec]) -> Reading:
        options = next(iter(candidates.values())).over(DEFAULT_OPTIONS)
        if options == request.over(DEFAULT_OPTIONS):
            return Reading(table, scored, candidates)
        other = open_table(options)
        _check_same_labels(other, target, labels)
        return Reading(
            other, other if test is None else SeparateTestSet(other, test, target.name, limits), candidates
        )

    readings, corpora, failures = _open_for_candidates(spec, target, reading_of, datasets)
    common = target, models, request.group_by, request.seed, limits, corpora
    folds = [Fold(readings, split, labels.values[split.training], *common) for split in splits]
    outcomes = run_folds(folds, jobs, progress)
    truths = [truth.values[split.held_out] for split in splits]
    results = [
        _result(name, model, [failures.get(name) or each[name][index] for each in outcomes], truths, target)
        for name in spec.candidates
        for index, model in enumerate(models)
    ]
    seen = [(labels.known, truth.known)]
    if request.time_by is not None:  # a baseline must not know the future either
        past = [labels.values[np.intersect1d(split.training, labels.rows)] for split in splits]
        seen = list(zip(past, truths, strict=True))
    reply: dict[str, Any] = plain(
        {
            "id": None,
            "target": target.name,
            "task": target.task,
            "rows": sum(map(len, truths)),
            "folds": len(splits) if test is None else None,
            "seed": request.seed,
            "group_by": request.group_by,
            "time_by": request.time_by,
            **_baselines(seen, classifying),
            "results": results,
            "warnings": notices,
        }
    )
    return reply


def _learn_target(table: Table, spec: EvaluationSpec, limits: Limits) -> tuple[Target, list[Notice]]:
    """The task is settled once: a fold by itself might have too few values to look like a regression."""
    request = spec.request
    written = {"target": request.target, "task": spec.task, "ignore": request.ignore}
    fitting = Fitting.start(table, parse_spec({**written, "steps": [{"kind": "passthrough"}]}), limits=limits)
    target = fitting.training.target
    assert target is not None
    if len(target.labels) == 1:
        detail = f"The target {target.name!r} has one class only, so there is nothing to predict."
        raise InvalidData(detail, code="one_class")
    return target, [*table.warnings, *fitting.warnings]


def _with_test_classes(target: Target, test: Table, notices: list[Notice]) -> Target:
    if target.task == "regression":
        return target
    new = {level for level in read_levels(test, target.name) if level is not None} - set(target.labels)
    if new:
        detail = (
            f"The test set has classes that training lacks, such as {min(new)!r}. Their rows count as errors."
        )
        notices.append(notice("unseen_classes", detail, target.name, len(new)))
    return replace(target, labels=sort_labels([*target.labels, *new]))


def _check_size(target: Target, predictions: int, limits: Limits) -> None:
    if len(target.labels) > MAX_CLASSES:
        detail = (
            f"The target {target.name!r} has {len(target.labels):,} classes, and an evaluation takes at most "
            f"{MAX_CLASSES:,}. Merge the rare ones or, if it holds numbers, set `task` to regression."
        )
        raise InvalidSpec.at("/target", detail, "limit_exceeded")
    what = "The number of scores (rows times classes times candidates times models)"
    advice = "Compare fewer at a time."
    limits.check("max_evaluation_cells", predictions * max(len(target.labels), 1), what, advice)


def _check_same_labels(table: Table, target: Target, labels: Labels) -> None:
    readable = any(
        column.name == target.name and column.type != "vector" and (target.labels or column.form == "dense")
        for column in table.inputs
    )
    if not readable or not read_labels(table, target).equals(labels):
        raise InvalidSpec(
            "This candidate's reading options change the rows or their labels, so it cannot be compared with "
            "the others. Set those options for the whole evaluation, beside `target`."
        )


def _open_for_candidates(
    spec: EvaluationSpec,
    target: Target,
    reading_of: Callable[[dict[str, FitSpec]], Reading],
    datasets: Callable[[str], Table] | None,
) -> tuple[list[Reading], dict[str, Table], dict[str, Failure]]:
    """Every table that the candidates read, each opened once for all folds, and the candidates that fail at that."""
    corpora: dict[str, Table] = {}
    failures: dict[str, Failure] = {}
    for name, candidate in spec.candidates.items():
        try:
            for dataset in candidate.further_datasets() - corpora.keys():
                if datasets is None:
                    raise InvalidSpec(f"The dataset {dataset!r} was not given. Pass it in `datasets`.")
                corpora[dataset] = datasets(dataset)
        except FeaturizerError as error:
            failures[name] = failure(name, error)
    names, readings = [name for name in spec.candidates if name not in failures], []
    for group in group_positions([repr(spec.candidates[name].given()) for name in names]):
        members = {
            names[at]: spec.candidates[names[at]].model_copy(update={"task": target.task}) for at in group
        }
        try:
            readings.append(reading_of(members))
        except FeaturizerError as error:
            failures.update((name, failure(name, error)) for name in members)
    return readings, corpora, failures


def _baselines(pairs: Sequence[tuple[NDArray[Any], NDArray[Any]]], classifying: bool) -> dict[str, Any]:
    """What always answering the commonest class, or the mean, would score. Each pair is training and truth."""
    if classifying:
        right = [truth == np.bincount(training).argmax() for training, truth in pairs]
        return {"majority_accuracy": np.concatenate(right).mean()}
    with np.errstate(all="ignore"):
        errors = np.concatenate([truth - training.mean() for training, truth in pairs])
        return {"majority_accuracy": None, "baseline_rmse": root_mean_square(errors)}


def _result(
    candidate: str,
    model: Model,
    outcomes: Sequence[Prediction | Failure],
    truths: Sequence[NDArray[Any]],
    target: Target,
) -> dict[str, Any]:
    """One failed fold fails the result: measures over the other folds could not be compared with the rest."""
    result: dict[str, Any] = {"candidate": candidate, "model": model.name, "model_spec": model.model_dump()}
    folds = [each for each in outcomes if isinstance(each, Prediction)]
    if failed := [each for each in outcomes if isinstance(each, Mapping)]:
        return {**result, "error": {**failed[0], "failed_folds": len(failed)}}
    counts = [fold.feature_count for fold in folds]
    warnings = {(each["code"], each["column"]): each for fold in folds[::-1] for each in fold.warnings}
    if target.task == "classification":
        measures = classification_measures(truths, folds, target.labels)
    else:
        measures = regression_measures(truths, folds)
    return {
        **result,
        "feature_count": round(sum(counts) / len(counts)),
        "fold_feature_count": counts,
        **measures,
        "warnings": [each for (code, _), each in warnings.items() if code != "unlabelled_rows"],
    }
