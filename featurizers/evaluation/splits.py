"""The labels, and which rows each fold trains on and is scored on."""

import warnings
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit

from ..core.blocks import Floats, Ints, Strings
from ..core.labels import numbers_as_strings
from ..core.notices import Notice, notice
from ..core.table import Input, Table
from ..errors import InvalidData, InvalidSpec, nearest_hint
from ..training.target import Target
from .spec import EvaluationRequest


class Labels(NamedTuple):
    """Each row's class number, or its value in a regression."""

    values: NDArray[Any]
    rows: Ints  # the rows that have a label

    @property
    def known(self) -> NDArray[Any]:
        return self.values[self.rows]

    def equals(self, other: "Labels") -> bool:
        return np.array_equal(self.values, other.values, equal_nan=True)


class Split(NamedTuple):
    training: Ints  # with the rows that have no label, which unsupervised steps learn from
    held_out: Ints


def read_labels(table: Table, target: Target) -> Labels:
    column = _column(table, target.name)
    (block,) = table.read([target.name], 0, table.rows)
    classes, values, labelled = target.read(_finite(block) if column.form == "dense" else block, column)
    return Labels(classes if target.task == "classification" else values, np.flatnonzero(labelled))


def read_levels(table: Table, name: str) -> list[str | None]:
    """A column of strings or numbers as categories."""
    column, (block,) = _column(table, name), table.read([name], 0, table.rows)
    strings: Strings = (
        block[0] if column.form == "strings" else numbers_as_strings(_finite(block)[0], column.boolean_labels)
    )
    return strings.to_list()


def make_splits(
    table: Table, target: Target, labels: Labels, request: EvaluationRequest, notices: list[Notice]
) -> list[Split]:
    """The folds that scikit-learn's splitters make of the labelled rows: by time, or shuffled with this seed."""
    if request.time_by is not None:
        return _splits_by_time(_times(table, request.time_by, notices), labels, request)
    stratified, folds = target.task == "classification", request.folds
    groups = np.arange(table.rows) if request.group_by is None else _groups(table, request.group_by, notices)
    unit = "labelled rows" if request.group_by is None else f"groups in {request.group_by!r}"
    _check_folds(folds, len(np.unique(groups[labels.rows])), f"The number of {unit}")
    if stratified:
        sizes = np.bincount(labels.known)
        _check_folds(folds, int(sizes.max()), "The number of rows in the largest class")
        if rare := [repr(label) for label, size in zip(target.labels, sizes, strict=True) if size < folds]:
            detail = (
                f"Some classes have fewer rows than there are folds: {', '.join(rare[:10])}"
                f"{', ...' if len(rare) > 10 else ''}. Their measures are rough, and weigh fully in macro_f1."
            )
            notices.append(notice("rare_classes", detail, target.name, len(rare)))
    if request.group_by is None:
        splitter, given = (StratifiedKFold if stratified else KFold), None
    else:
        splitter, given = (StratifiedGroupKFold if stratified else GroupKFold), groups[labels.rows]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the rare classes
        parts = list(
            splitter(folds, shuffle=True, random_state=request.seed).split(labels.rows, labels.known, given)
        )
    if not all(len(held) for _, held in parts):
        raise InvalidSpec.at(
            "/folds", f"The {unit} do not fill {folds} folds. Set `folds` lower.", "too_few_rows"
        )
    held_out = [labels.rows[held] for _, held in parts]
    return [Split(np.flatnonzero(~np.isin(groups, groups[rows])), rows) for rows in held_out]


def _splits_by_time(times: Floats, labels: Labels, request: EvaluationRequest) -> list[Split]:
    """Those of `TimeSeriesSplit`, with each cut moved so that the rows of one time stay on one side."""
    folds, dated = request.folds, labels.rows[~np.isnan(times[labels.rows])]
    distinct, earlier = np.unique(np.sort(times[dated]), return_index=True)
    _check_folds(
        folds, max(len(distinct) - 1, 0), f"The number of times in {request.time_by!r} after the first"
    )
    wanted = [held[0] for _, held in TimeSeriesSplit(folds).split(dated)]
    nearest = np.array([np.abs(earlier - each).argmin() for each in wanted])
    # The first training set and every fold get one time at least.
    fold = np.arange(folds)
    cuts = np.maximum.accumulate(np.clip(nearest - fold, 1, len(distinct) - folds)) + fold
    return [
        Split(np.flatnonzero(times < start), dated[(times[dated] >= start) & (times[dated] < stop)])
        for start, stop in pairwise([*distinct[cuts], np.inf])
    ]


def _times(table: Table, name: str, notices: list[Notice]) -> Floats:
    column = _named_by("time_by", table, name)
    if column.type not in ("datetime", "number"):
        detail = f"{name!r} is a {column.type} column, and `time_by` takes a date or a number."
        raise InvalidSpec.at("/time_by", f"{detail} Set `types` if it was misread.")
    table.check_usable(name)
    times: Floats = _finite(table.read([name], 0, table.rows)[0])[0]
    if missing := int(np.isnan(times).sum()):
        detail = f"{missing:,} rows have no {name!r}. No fold trains on them or scores them."
        notices.append(notice("missing_time", detail, name, missing))
    return times


def _check_folds(folds: int, most: int, what: str) -> None:
    if most < 2:
        raise InvalidData(f"{what} is {most}, and cross-validation needs 2 or more.", code="too_few_rows")
    if folds > most:
        detail = f"{what} is {most}, too few for {folds} folds. Set `folds` to {most} or less."
        raise InvalidSpec.at("/folds", detail, "too_few_rows")


def _named_by(key: str, table: Table, name: str) -> Input:
    names = [column.name for column in table.inputs]
    if name not in names:
        detail = f"The table has no column {name!r}.{nearest_hint(name, names)}"
        raise InvalidSpec.at(f"/{key}", detail, "unknown_column")
    return _column(table, name)


def _groups(table: Table, name: str, notices: list[Notice]) -> Ints:
    if _named_by("group_by", table, name).type == "vector":
        raise InvalidSpec.at("/group_by", f"{name!r} is a vector. `group_by` takes a category or a number.")
    levels = read_levels(table, name)
    numbers: dict[str | int, int] = {}
    if missing := levels.count(None):
        detail = f"{missing:,} rows have no {name!r}. Each is a group of its own."
        notices.append(notice("missing_group", detail, name, missing))
    keys = (row if level is None else level for row, level in enumerate(levels))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _column(table: Table, name: str) -> Input:
    return next(column for column in table.inputs if column.name == name)


def _finite(block: Floats) -> Floats:
    return np.where(np.isinf(block), np.nan, block)
