"""What the selectors share."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...core.features import NUMERIC, Inputs, Output
from ...errors import FitError, require
from ...statistics.counts import ClassSums
from ...step import Step
from ...training.data import Data

ROUNDING = 1e-12  # a relative difference that the order of summation can make
_RANKED_BITS = 40


@dataclass(frozen=True)
class Selection:
    scores: Floats  # one an input
    selected: Ints  # positions among the inputs, best first


class Selector(Step):
    """Takes every number by default, indicators and sparse blocks too."""

    forms = ("dense", "sparse")
    default_types = NUMERIC

    @property
    def needs(self) -> Literal["classes"] | None:
        return "classes"


class ScoringSelector(Selector):
    """A selector whose state is a `Selection`. It computes nothing at transform."""

    def outputs(self, state: Selection, inputs: Inputs) -> list[Output]:
        return [Output("selected", position) for position in sorted(state.selected.tolist())]

    def explain(self, state: Selection, inputs: Inputs) -> dict[str, Any]:
        return {
            "selected": [inputs.names[position] for position in state.selected.tolist()],
            "scores": dict(zip(inputs.names, state.scores.tolist(), strict=True)),
        }

    def check(self, state: Selection, inputs: Inputs) -> None:
        require(state.scores.shape == (len(inputs),), "each input has a score")
        require(are_positions(state.selected, len(inputs)), "the selected features are inputs")
        require(len(np.unique(state.selected)) == len(state.selected), "no feature is selected twice")


class RankingSelector(ScoringSelector):
    k: int = Field(
        default=10, ge=1, description="Keep this many of the best features, or all. Ties go to the earlier."
    )

    def fit(self, data: Data) -> Selection:
        scores = self._scores(data)
        return Selection(scores, best_first(scores)[: self.k])

    def _scores(self, data: Data) -> Floats:
        raise NotImplementedError


def best_first(scores: Floats) -> Ints:
    """Positions by falling score. Scores that differ by rounding alone keep their order."""
    fractions, exponents = np.frexp(scores)
    return np.argsort(
        -np.ldexp(np.rint(fractions * 2.0**_RANKED_BITS), exponents - _RANKED_BITS), kind="stable"
    )


def are_positions(positions: Ints, size: int) -> bool:
    return (
        positions.ndim == 1 and len(positions) > 0 and bool(positions.min() >= 0 and positions.max() < size)
    )


def require_two_classes(class_rows: Ints, data: Data) -> None:
    if np.count_nonzero(class_rows) < 2:
        raise FitError(
            f"Every row has the class {data.labels[int(np.argmax(class_rows))]!r}, and this step compares "
            "classes. Fit on rows of two or more, or use select_variance.",
            code="one_class",
        )


def sums_of_counts(data: Data) -> ClassSums:
    """The class sums of features that count or weigh something, and so are not negative."""
    sums = data.class_sums()
    require_two_classes(sums.rows, data)
    if len(sums.negative):
        name = data.names[sums.negative[0]]
        raise FitError(
            f"{name!r} has negative values, and this step needs counts or weights. Leave it out of `columns`, "
            "or put min_max, or a bin step with `encode: one_hot`, before this step.",
            column=name,
            code="negative_values",
        )
    if not np.isfinite(4 * sums.sums.sum()):
        raise FitError("The values are too large to add up. Put log1p or max_abs before this step.")
    return sums
