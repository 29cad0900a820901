"""What the outlier scores share: the sample, its units, the flag, and missing rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints, as_rows
from ...core.features import Inputs, Output
from ...core.threads import single_threaded
from ...errors import FitError, require
from ...models.standard import Units, moments_of
from ...numerics.sorted_columns import quantiles_of_sorted
from ...program import Node, ops
from ...program.numpy_backend import evaluate
from ...step import Step
from ...training.data import Data

Model = TypeVar("Model")


@dataclass(frozen=True)
class Scored(Generic[Model]):
    units: Units
    model: Model
    threshold: float


class Sample(NamedTuple):
    """Complete training rows, in the units that the model works in."""

    data: Data
    units: Units
    block: Floats
    numbers: Ints  # in the training table
    classes: Ints

    @property
    def rows(self) -> Floats:
        return as_rows(self.block)

    def take(self, positions: Ints) -> "Sample":
        block = self.block.take(positions, axis=1)
        return Sample(self.data, self.units, block, self.numbers[positions], self.classes[positions])


class OutlierScore(Step):
    """Adds `<name>:score`, which is higher for stranger rows, and `<name>:flag`."""

    keep: bool = Field(default=True, description="Keep the inputs beside the score and the flag.")
    contamination: float = Field(
        default=0.01, ge=0, le=0.5, description="The share of rows like the training rows that is flagged."
    )

    def score(self, model: Any, x: Node) -> Node:
        """Of rows in the model's units. What it gives for a row with a gap is not used."""
        raise NotImplementedError

    def check_model(self, model: Any, width: int) -> None:
        raise NotImplementedError

    def explain_model(self, model: Any, units: Units) -> dict[str, Any]:
        return {}

    def units_of(self, block: Floats) -> Units:
        return Units.standard(moments_of(block))

    def sample(self, data: Data, most: int) -> Sample:
        complete = data.complete()
        drawn = complete.sample(most)
        block = np.ascontiguousarray(drawn.values)
        if block.shape[1] < 2:
            raise FitError("An outlier score needs two training rows or more. Fit it on more rows.")
        units = self.units_of(block)
        return Sample(complete, units, units.apply(block), drawn.rows, drawn.classes)

    def with_threshold(self, sample: Sample, model: Model) -> Scored[Model]:
        return Scored(sample.units, model, self.threshold_of(self.scores_of(sample, model)))

    def scores_of(self, sample: Sample, model: Any) -> Floats:
        scores: Floats = evaluate(partial(self.score, model), sample.block)[0]
        return scores

    def threshold_of(self, scores: Floats) -> float:
        if not np.isfinite(scores).all():
            raise FitError("The model gives training rows no finite score. Use less extreme parameters.")
        return float(quantiles_of_sorted(np.sort(scores), 1 - self.contamination))

    def outputs(self, state: Scored[Any], inputs: Inputs) -> list[Output]:
        return [Output("joint", label=":score"), Output("joint", label=":flag", indicator=True)]

    def lower(self, state: Scored[Any], x: Node, inputs: Inputs) -> Node:
        return with_flag(self.score(state.model, state.units.lower(x)), state, x)

    def explain(self, state: Scored[Any], inputs: Inputs) -> dict[str, Any]:
        return {"threshold": state.threshold, **self.explain_model(state.model, state.units)}

    def check(self, state: Scored[Any], inputs: Inputs) -> None:
        state.units.check(len(inputs))
        require(np.isfinite(state.threshold), "the threshold is finite")
        self.check_model(state.model, len(inputs))


def with_flag(score: Node, state: Scored[Any], x: Node) -> Node:
    return ops.blank(ops.concat([score, score > state.threshold]), ops.any_missing(x))


@contextmanager
def fitting_model() -> Iterator[None]:
    """Around a call of scikit-learn, once that is imported. Its advice names options that users do not have."""
    with single_threaded(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except ValueError as error:
            raise FitError(f"The model cannot be fitted on these rows: {error}") from error


def log_sum_exp(terms: Node) -> Node:
    largest = ops.reduce("max", terms)
    return ops.log(ops.reduce("sum", ops.exp(terms - largest))) + largest


def sum_of_squares(x: Node) -> Node:
    return ops.reduce("sum", x * x)
