"""What the outlier scores share: the sample, its units, the flag, and missing rows."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs, Output
from ...core.notices import Report
from ...core.threads import single_threaded
from ...errors import FitError, require
from ...models.standard import Units, moments_of
from ...numerics.edges import quantiles_of_sorted
from ...numerics.rowwise import as_rows
from ...step import Kernel, Step
from ...training.data import Data

Model = TypeVar("Model")
Score: TypeAlias = Callable[[Floats], Floats]  # from a dense block, in the model's units and without gaps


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

    def compile_score(self, model: Any) -> Score:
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
        scores = self.compile_score(model)(sample.block)
        if not np.isfinite(scores).all():
            raise FitError("The model gives training rows no finite score. Use less extreme parameters.")
        return Scored(
            sample.units, model, float(quantiles_of_sorted(np.sort(scores), 1 - self.contamination))
        )

    def outputs(self, state: Scored[Any], inputs: Inputs) -> list[Output]:
        return [Output("joint", label=":score"), Output("joint", label=":flag", indicator=True)]

    def compile(self, state: Scored[Any], inputs: Inputs) -> Kernel:
        score, to_units, threshold = self.compile_score(state.model), state.units.apply, state.threshold

        def kernel(block: Floats, report: Report) -> Floats:
            values, result = to_units(block), np.empty((2, block.shape[1]))
            gaps = values != values
            if any_gap := np.count_nonzero(gaps):
                values[gaps] = 0.0
            result[0] = scores = score(values)
            result[1] = scores > threshold
            if any_gap:
                result[:, gaps.any(axis=0)] = np.nan
            return result

        return kernel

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


def log_sum_exp(terms: Floats) -> Floats:
    """Along the last axis of a contiguous matrix, which it overwrites."""
    largest = np.maximum.reduce(terms, axis=1)
    terms -= largest[:, None]
    result: Floats = np.log(np.add.reduce(np.exp(terms, out=terms), axis=1)) + largest
    return result


def without_own_point(squared: Floats) -> Floats:
    """In (rows, points) squared distances, put one point that coincides with the row infinitely far away.

    A stored training row is then scored as a new row would be, and not as its own perfect neighbour.
    """
    if squared.shape[1] > 1 and np.count_nonzero(squared) < squared.size:
        rows, nearest = np.arange(len(squared)), squared.argmin(axis=1)
        own = squared[rows, nearest] == 0
        squared[rows[own], nearest[own]] = np.inf
    return squared
