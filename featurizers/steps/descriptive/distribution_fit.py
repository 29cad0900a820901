from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs, Output
from ...numerics.sorted_columns import quantiles_of_sorted
from ...program import Node
from ...step import NoState
from ...training.data import Data
from ._summary import RowMoments, RowSummary, summary

_NO_SPREAD = 1e-12  # in the row's own deviations
_LARGEST_COUNT = 1e300  # SciPy's Poisson distribution overflows near the end of float64


class DistributionFit(RowSummary):
    """How far a row's values are from a family of distributions: 0 is a perfect fit, and 1 none at all.

    It takes several columns, or a vector of any length, and gives `<name>:distance`. That is the
    Kolmogorov–Smirnov distance between the row's values and the member of the family that is fitted to that row:

    | `family` | Fitted by |
    |---|---|
    | `normal` | The mean and the standard deviation |
    | `poisson` | The mean |
    | `bimodal` | Two normals of one deviation, on either side of the cut that leaves the least variance |
    | `student_t` | The median and the interquartile range, or the standard deviation if that range is 0 |

    Missing values are skipped, and a row with no values gives missing. Equal values fit every family but
    `poisson` perfectly. Chance alone gives about 0.6 / √length, so compare rows of similar lengths.

    >>> rows = [{"v": [1, 2, 3, 3, 4, 5]}, {"v": [1, 1, 1, 1, 9]}]
    >>> fit(rows, steps=[{"kind": "distribution_fit", "columns": ["v"]}]).transform(rows).round(2).tolist()
    [[0.17], [0.49]]
    """

    kind: Literal["distribution_fit"] = "distribution_fit"
    family: Literal["normal", "poisson", "bimodal", "student_t"] = Field(
        default="normal", description="What the row is compared with."
    )
    degrees_of_freedom: float = Field(
        default=3, ge=1, le=1000, description="Of `student_t`. Fewer give fatter tails."
    )

    example = {"kind": "distribution_fit", "columns": ["purchases"]}
    always_finite = True

    def fit(self, data: Data) -> NoState:
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [Output("joint", label=":distance")]

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        continuous = {"normal": _normal, "bimodal": _bimodal, "student_t": self._student_t}.get(self.family)

        def distance(values: Floats) -> Floats:
            row = RowMoments(np.sort(values, axis=1))
            return _poisson(row) if continuous is None else np.where(row.flat, 0.0, continuous(row.z_scores))

        return summary(x, distance, [np.nan])

    def _student_t(self, z: Floats) -> Floats:
        from scipy.special import stdtr, stdtrit

        low, median, high = (quantiles_of_sorted(z.T, share)[:, None] for share in (0.25, 0.5, 0.75))
        scale = np.where(high > low, (high - low) / (2 * stdtrit(self.degrees_of_freedom, 0.75)), 1.0)
        return _largest_gap(stdtr(self.degrees_of_freedom, (z - median) / scale))


def _largest_gap(up_to: Floats, below: Floats | None = None) -> Floats:
    """From the model's chance of at most each sorted value, and of less than it if those differ."""
    steps = np.arange(up_to.shape[1] + 1) / up_to.shape[1]
    gaps = np.maximum(steps[1:] - up_to, (up_to if below is None else below) - steps[:-1])
    largest: Floats = np.maximum.reduce(gaps, axis=1)
    return largest


def _normal(z: Floats) -> Floats:
    from scipy.special import ndtr

    return _largest_gap(ndtr(z))


def _poisson(row: RowMoments) -> Floats:
    from scipy.special import pdtr

    rate = np.clip(row.mean, 0.0, _LARGEST_COUNT)[:, None]
    values = np.minimum(row.values, _LARGEST_COUNT)
    up_to, below = (
        np.where(count < 0, 0.0, pdtr(np.maximum(count, 0.0), rate))
        for count in (np.floor(values), np.ceil(values) - 1)
    )
    return _largest_gap(up_to, below)


def _bimodal(z: Floats) -> Floats:
    from scipy.special import ndtr

    length = z.shape[1]
    if length < 2:
        return np.zeros(len(z))
    # The z-scores add up to 0, so the sum left of a cut gives both means.
    sums, sizes = np.add.accumulate(z, axis=1)[:, :-1], np.arange(1.0, length)
    cut = (sums * sums / (sizes * (length - sizes))).argmax(axis=1)
    total, size = sums[np.arange(len(z)), cut][:, None], sizes[cut][:, None]
    from_low, from_high = z - total / size, z + total / (length - size)
    residuals = np.where(np.arange(length) < size, from_low, from_high)
    spread = np.sqrt(np.add.reduce(residuals * residuals, axis=1, keepdims=True) / length)
    up_to = (size * ndtr(from_low / spread) + (length - size) * ndtr(from_high / spread)) / length
    return np.where(spread[:, 0] > _NO_SPREAD, _largest_gap(up_to), 0.0)
