"""What the outlier scores share: the sample, its units, the flag, and missing rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, as_rows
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

    @property
    def rows(self) -> Floats:
        return as_rows(self.block)


class OutlierScore(Step):
    """Adds `<name>:score`, which is higher for stranger rows, and `<name>:flag`."""

    keep: bool = Field(default=True, description="Keep the inputs beside the score and the flag.")
    contamination: float = Field(
        default=0.01,
        ge=0,
        le=0.5,
        description="The share of training rows that is flagged. After a small fit, more new rows are.",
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
        block = np.ascontiguousarray(complete.sample(most).values)
        if block.shape[1] < 2:
            raise FitError("An outlier score needs two training rows or more. Fit it on more rows.")
        units = self.units_of(block)
        return Sample(complete, units, units.apply(block))

    def with_threshold(self, sample: Sample, model: Model) -> Scored[Model]:
        scores = evaluate(partial(self.score, model), sample.block)[0]
        if not np.isfinite(scores).all():
            raise FitError("The model gives training rows no finite score. Use less extreme parameters.")
        return Scored(
            sample.units, model, float(quantiles_of_sorted(np.sort(scores), 1 - self.contamination))
        )

    def outputs(self, state: Scored[Any], inputs: Inputs) -> list[Output]:
        return [Output("joint", label=":score"), Output("joint", label=":flag", indicator=True)]

    def lower(self, state: Scored[Any], x: Node, inputs: Inputs) -> Node:
        score = self.score(state.model, state.units.lower(x))
        return ops.blank(ops.concat([score, score > state.threshold]), ops.any_missing(x))

    def explain(self, state: Scored[Any], inputs: Inputs) -> dict[str, Any]:
        return {"threshold": state.threshold, **self.explain_model(state.model, state.units)}

    def check(self, state: Scored[Any], inputs: Inputs) -> None:
        state.units.check(len(inputs))
        require(np.isfinite(state.threshold), "the threshold is finite")
        self.check_model(state.model, len(inputs))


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


def without_own_point(squared: Node) -> Node:
    """Among squared distances to stored rows, put one that is zero infinitely far away.

    A stored training row is then scored as a new row would be, and not as its own perfect neighbour.
    """
    if squared.width == 1:
        return squared
    own = ops.where(ops.reduce("min", squared) > 0, -1, ops.reduce("argmin", squared))
    return ops.where(ops.equal(own, np.arange(squared.width)), np.inf, squared)
