from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...core.features import NUMERIC, Inputs, Output
from ...core.labels import sort_labels
from ...errors import FitError, require
from ...program import Node, ops
from ...step import ColumnStep, Side, by_column
from ...training.data import Data
from ._target_totals import LevelTotalsOf, folds_of


@dataclass(frozen=True)
class Encodings:
    """After a column's levels come two more: a missing value, and an unseen one."""

    levels: list[list[str]]
    counts: list[Ints]  # training rows
    served: list[Floats]  # (outputs, levels + 2)
    out_of_fold: list[Floats]  # (outputs, folds, levels + 2), each learned without that fold's rows
    classes: list[list[str]]  # the one of each output; none for a numeric target
    seed: Ints  # which, with its number, gives a training row its fold


class TargetEncode(ColumnStep):
    """Replace each level with the target's mean in it, drawn towards the overall mean if the level has few rows.

    For a binary target that is the share of the later class, such as 1 or yes. With more classes, each gets a
    feature, `<column>:<class>`. A missing value is a level of its own, and an unseen one gets the overall mean.
    Served values are those of scikit-learn's `TargetEncoder`, with `smoothing` as its `smooth`.

    A row's own label must not reach its feature, or a model would trust the feature too much. So training rows
    are dealt at random into `folds`, and each gets its level's mean in the other folds, drawn towards the overall
    mean in the same way. The training set, later steps and evaluations get those values. Train on
    `training_set`, never on a `transform` of the training table. The version holds each level's means, so for a
    level of one row it reveals that row's label.

    >>> table = {"shop": ["a", "a", "a", "b"], "sales": [1, 2, 3, 10]}
    >>> steps = [{"kind": "target_encode", "smoothing": 1}]
    >>> featurizer = fit(table, steps=steps, target="sales", task="regression")
    >>> featurizer.transform({"shop": ["a", "b", "new"]}).tolist()
    [[2.5], [7.0], [4.0]]
    """

    kind: Literal["target_encode"] = "target_encode"
    smoothing: Annotated[float, Field(ge=0, strict=True)] | Literal["auto"] = Field(
        default="auto",
        description="How many rows the overall mean counts as. `auto`: the level's variance over the target's.",
    )
    folds: int = Field(default=5, ge=2, le=20, description="Into how many parts the training rows are dealt.")

    example = {"kind": "target_encode", "columns": ["city", "plan"]}
    takes = NUMERIC | {"category", "text"}
    forms = ("strings",)
    default_types = frozenset({"category"})
    always_finite = True

    @property
    def needs(self) -> Literal["target"]:
        return "target"

    @property
    def has_training_values(self) -> bool:
        return True

    def fit(self, data: Data) -> Encodings:
        statistic = LevelTotalsOf.for_target(data, self.folds)
        if statistic.classes == 1:
            raise FitError(f"The target is always {data.labels[0]!r}, so there is nothing to learn from it.")
        classes = [] if data.is_regression else data.labels[len(data.labels) == 2 :]
        state = Encodings([], [], [], [], [classes] * len(data.names), np.full(len(data.names), data.seed))
        for found in statistic.run(data):
            state.levels.append(sort_labels(level for level in found.positions if level is not None))
            by_fold = np.pad(found.of([*state.levels[-1], None]), ((0, 1), (0, 0), (0, 0)))
            totals = by_fold.sum(axis=1)
            overall = _summary(totals.sum(axis=0, keepdims=True), statistic)
            others = (np.delete(by_fold, fold, axis=1).sum(axis=1) for fold in range(self.folds))
            served, *out_of_fold = (
                self._blended(_summary(each, statistic), overall) * statistic.unit
                for each in (totals, *others)
            )
            state.counts.append(_summary(totals, statistic)[0].astype(np.int64))
            state.served.append(served)
            state.out_of_fold.append(np.stack(out_of_fold, axis=1))
        return state

    def _blended(self, levels: tuple[Floats, ...], overall: tuple[Floats, ...]) -> Floats:
        """Micci-Barreca's blend of each level's mean with the overall one."""
        (rows, mean, variance), (_, prior, spread) = levels, overall
        weight = rows / (rows + (variance / spread if self.smoothing == "auto" else self.smoothing))
        # A level without rows, or a constant target, leaves the weight undefined.
        return np.where(weight > 0, weight * mean + (1 - weight) * prior, prior)

    def outputs(self, state: Encodings, inputs: Inputs) -> list[Output]:
        if len(state.classes[0]) < 2:
            return [Output("replaced", index) for index in range(len(inputs))]
        return [
            Output("expanded", at, f":{label}") for at in range(len(inputs)) for label in state.classes[0]
        ]

    def lower_with(self, state: Encodings, x: Node, inputs: Inputs, side: Side) -> Node:
        def describe(at: int, unseen: list[str]) -> str:
            return (
                f"{inputs.names[at]!r} has a value that training did not, such as {unseen[0][:80]!r}. "
                "It gets the target's overall mean."
            )

        def look_up(entries: list[list[Any]]) -> Node:
            pairs = zip(state.levels, entries, strict=True)
            tables = [ops.table_of(levels, each[:-2], each[-2]) for levels, each in pairs]
            return ops.lookup(x, tables, [each[-1] for each in entries], inputs.names, describe)

        outputs = len(state.served[0])
        if side.row is None and outputs == 1:
            return look_up([each[0].tolist() for each in state.served])
        tables = (
            state.served if side.row is None else [each.reshape(outputs, -1) for each in state.out_of_fold]
        )
        sizes, runs = np.array([len(each) + 2 for each in state.levels]), [each.shape[1] for each in tables]
        starts = ops.starts(runs).tolist()
        places = look_up(
            [list(range(start, start + size)) for start, size in zip(starts, sizes, strict=True)]
        )
        if side.row is not None:
            places = places + self._fold(side.row, int(state.seed[0])) * sizes
        by_output = ops.table(places, np.hstack(tables), runs)
        return by_output[np.arange(by_output.width).reshape(outputs, -1).T.ravel()]

    def _fold(self, row: Node, seed: int) -> Node:
        """Only training rows have a number, so no served or exported program has this NumPy function."""
        fold = ops.opaque(
            row, lambda rows, report: folds_of(rows.astype(np.int64), self.folds, seed) + 0.0, 1
        )
        return ops.bucketize(fold, [np.arange(1.0, self.folds)], "left")

    def explain(self, state: Encodings, inputs: Inputs) -> dict[str, Any]:
        values = [each[0] if len(each) == 1 else each.T for each in state.served]
        columns = by_column(
            inputs,
            levels=state.levels,
            counts=[each[:-2] for each in state.counts],
            encodings=[each[:-2] for each in values],
            missing=[each[-2] for each in values],
            unseen=[each[-1] for each in values],
        )
        return {"labels": state.classes[0], "columns": columns}

    def check(self, state: Encodings, inputs: Inputs) -> None:
        outputs = max(len(state.classes[0]), 1)
        for levels, counts, served, out_of_fold in zip(
            state.levels, state.counts, state.served, state.out_of_fold, strict=True
        ):
            size = len(set(levels)) + 2
            shapes = (len(levels) + 2, counts.shape, served.shape, out_of_fold.shape)
            expected = (size, (size,), (outputs, size), (outputs, self.folds, size))
            require(shapes == expected, "each level is listed once, with its encodings")
            require(np.isfinite(served).all() and np.isfinite(out_of_fold).all(), "encodings are finite")
        require((state.seed >= 0).all(), "the seed is not negative")


def _summary(totals: Floats, statistic: LevelTotalsOf) -> tuple[Floats, Floats, Floats]:
    """Each level's rows, and the mean and variance of each output as (outputs, levels)."""
    if statistic.classes:
        rows = totals.sum(axis=1)
        shares = totals.T[statistic.classes == 2 :] / rows
        return rows, shares, shares * (1 - shares)
    rows, sums, squares = totals.T
    mean = sums[None, :] / rows
    return rows, mean, np.maximum(squares / rows - (mean - statistic.centre) ** 2, 0.0)
