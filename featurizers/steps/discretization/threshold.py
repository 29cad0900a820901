from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Form
from ...core.features import Inputs, Output
from ...errors import require
from ...program import Node, ops
from ...program.primitives import Prune
from ...step import ColumnStep
from ...training.data import Data
from ..normalization._scaling import find_middle, require_finite
from ._entropy import EntropyCuts
from ._runs import SortedColumn
from ._supervised import labelled_columns


@dataclass(frozen=True)
class Thresholds:
    threshold: Floats


class Threshold(ColumnStep):
    """1 where a value is at or above the threshold, else 0.

    `supervised` takes the one cut that leaves the lowest class entropy. A threshold that puts all the training
    values on one side, as the median of a mostly zero column does, gives a warning.

    Unlike scikit-learn's `Binarizer`, a value equal to the threshold gives 1.

    >>> table = {"x": [1, 2, 9]}
    >>> fit(table, steps=[{"kind": "threshold"}]).transform(table).tolist()
    [[0.0], [1.0], [1.0]]
    """

    kind: Literal["threshold"] = "threshold"
    at: Literal["median", "mean", "midrange", "supervised"] | float = Field(
        default="median", description="How each column's threshold is learned, or a number for all."
    )

    example = {"kind": "threshold", "columns": ["age", "visits"]}
    always_finite = True
    sparse_advice = "Set `at` to a number above 0, which keeps the zeros."

    @property
    def forms(self) -> tuple[Form, ...]:  # type: ignore[override]
        return ("dense", "sparse") if isinstance(self.at, float) and self.at > 0 else ("dense",)

    @property
    def needs(self) -> Literal["classes"] | None:
        return "classes" if self.at == "supervised" else None

    def fit(self, data: Data) -> Thresholds:
        if isinstance(self.at, int | float):
            thresholds = np.full(len(data.inputs), float(self.at))
        elif self.at == "supervised":
            thresholds = np.array([_purest_cut(column) for column in labelled_columns(data)]) + 0.0
        else:
            thresholds = find_middle(data, self.at)
        ranges = data.ranges()
        for index in np.flatnonzero((thresholds <= ranges.min) | (thresholds > ranges.max)).tolist():
            name = data.names[index]
            detail = (
                f"All the training values of {name!r} lie on one side of its threshold, {thresholds[index]:g}. "
                "Try another `at`."
            )
            data.warn("no_cuts", detail, name)
        return Thresholds(thresholds)

    def outputs(self, state: Thresholds, inputs: Inputs) -> list[Output]:
        return [Output("replaced", index, form=inputs.form, indicator=True) for index in range(len(inputs))]

    def lower(self, state: Thresholds, x: Node, inputs: Inputs) -> Node:
        flags = ops.unless_missing(x, x >= state.threshold)
        return Prune((flags,), flags.width, sparse=True) if flags.sparse else flags

    def check(self, state: Thresholds, inputs: Inputs) -> None:
        require_finite(state.threshold)
        require(inputs.form == "dense" or (state.threshold > 0).all(), "a sparse block keeps its zeros")


def _purest_cut(column: SortedColumn) -> float:
    runs = column.runs(join_pure=True)
    cut = EntropyCuts(runs.rows).best(runs)
    return float(column.values[0]) if cut is None else runs.edge(cut, "left")
