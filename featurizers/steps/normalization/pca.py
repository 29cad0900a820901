from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Floats
from ...core.features import NUMERIC, Inputs, Output
from ...errors import FitError, require
from ...program import Node, ops
from ...step import Step
from ...training.data import Data
from ._axes import Axes, axes_of_covariance, pad_axes, warn_no_variance
from ._wide_axes import WideRows

_COVARIANCE_WIDTH = {"dense": 4096, "sparse": 256}  # up to here, the whole covariance is gathered
_WIDE_COMPONENTS = 100  # the default beyond that
_MOST_FOR_A_SHARE = 800
_LISTED_LOADINGS = 10_000


@dataclass(frozen=True)
class Components:
    mean: Floats
    loadings: Floats  # (features, components)
    variances: Floats
    total_variance: float


class Pca(Step):
    """Principal components: the uncorrelated directions of most variance, largest first.

    Columns are centred but not scaled, so standardize those of different units first. Each component's largest
    loading is positive; of equal loadings, the first. Sparse blocks are centred without being made dense, so
    this reduces text too. Input is wide from 257 sparse or 4,097 dense features; it is then fitted on rows
    held in memory, up to `sample_rows`.

    Unlike scikit-learn, variances divide by n, and a component with no variance gives 0, with a warning,
    in place of an arbitrary direction.

    >>> table = {"a": [0, 3, 6], "b": [0, 4, 8]}
    >>> fit(table, steps=[{"kind": "pca", "components": 1}]).transform(table).round(9).tolist()
    [[-5.0], [0.0], [5.0]]
    """

    kind: Literal["pca"] = "pca"
    components: int | float | None = Field(
        default=None,
        description="A count, or below 1 the share of variance to keep. Left out: all, or 100 of wide input.",
    )

    example = {"kind": "pca", "columns": ["signal"], "components": 3}
    forms = ("dense", "sparse")
    default_types = NUMERIC

    @field_validator("components")
    @classmethod
    def _count_or_share(cls, components: float | None) -> float | None:
        if components is None or 0 < components < 1 or (isinstance(components, int) and components >= 1):
            return components
        if components > 1 and components == int(components):
            return int(components)
        raise ValueError("Give a whole number of components, such as 1, or a share below 1, such as 0.95.")

    def fit(self, data: Data) -> Components:
        data, width = data.complete(), len(data.inputs)
        wide, wanted = width > _COVARIANCE_WIDTH[data.form], self.components
        if wanted is None:
            wanted = min(data.rows, _WIDE_COMPONENTS if wide else width)
        if wanted > width:
            raise FitError(f"`components` is {wanted:,}, and there are only {width:,} features. Lower it.")
        if isinstance(wanted, int):
            data.check_matrix(wanted, "components")
        if not wide or 2 * wanted >= width:
            axes, _ = axes_of_covariance(data.select(range(width), "dense"))
        elif isinstance(wanted, int):
            axes = WideRows(data).leading(wanted)
        else:
            axes = _enough_axes(data, wanted)
        count = wanted if isinstance(wanted, int) else _count_for(wanted, axes)
        warn_no_variance(data, count - len(axes.variances))
        return Components(
            axes.mean, pad_axes(axes.directions, count), pad_axes(axes.variances, count), axes.total_variance
        )

    def outputs(self, state: Components, inputs: Inputs) -> list[Output]:
        return [Output("joint", label=f":{index}") for index in range(len(state.variances))]

    def lower(self, state: Components, x: Node, inputs: Inputs) -> Node:
        if not x.sparse:
            return ops.matmul(x - state.mean, state.loadings)
        # Without BLAS, so that no thread count is in it.
        offset: Floats = np.einsum("f,fc->c", state.mean, np.ascontiguousarray(state.loadings))
        return ops.matmul(x, state.loadings) - offset

    def explain(self, state: Components, inputs: Inputs) -> dict[str, Any]:
        """Every loading, or each component's largest ones where there are too many to read."""
        listed = max(_LISTED_LOADINGS // len(state.variances), 10)
        return {
            "explained_variance": state.variances,
            "explained_variance_ratio": state.variances / (state.total_variance or 1.0),
            "loadings": [
                {inputs.names[at]: each[at] for at in np.argsort(-np.abs(each), kind="stable")[:listed]}
                for each in state.loadings.T
            ],
        }

    def check(self, state: Components, inputs: Inputs) -> None:
        require(state.mean.shape == (len(inputs),) and state.variances.ndim == 1, "there is a mean a feature")
        require(state.loadings.shape == (len(inputs), len(state.variances)), "loadings match the features")
        require(state.loadings.size, "there is a component")
        require(np.isfinite(state.mean).all() and np.isfinite(state.loadings).all(), "loadings are finite")


def _count_for(share: float, axes: Axes) -> int:
    """The fewest components that keep this share of the variance."""
    short = np.cumsum(axes.variances)[:-1] < share * axes.total_variance * (1 - 1e-12)
    return int(np.count_nonzero(short)) + 1


def _enough_axes(data: Data, share: float) -> Axes:
    """Look for ever more axes, until they hold the share or plainly never will."""
    rows, count, most = WideRows(data), 25, min(_MOST_FOR_A_SHARE, len(data.inputs) - 1)
    while True:
        data.check_matrix(count, "components")
        axes = rows.leading(count)
        lacking = share * axes.total_variance - axes.variances.sum()
        if lacking <= 0 or len(axes.variances) < count:
            return axes
        if count == len(data.inputs) - 1:
            return axes_of_covariance(data.select(range(len(data.inputs)), "dense"))[0]
        if lacking > (_MOST_FOR_A_SHARE - count) * axes.variances[-1]:
            raise FitError(
                f"Keeping {share:g} of the variance would take over {_MOST_FOR_A_SHARE} components; the first "
                f"{count} keep {axes.variances.sum() / axes.total_variance:.2f}. Give `components` as a count."
            )
        count = min(2 * count, most)
