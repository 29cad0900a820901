from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats, Form, Ints
from ...core.features import Inputs, Output
from ...errors import FitError, require
from ...models.kmeans import fit_kmeans
from ...numerics.distances import reduce_distances
from ...program import Node, ops
from ...step import Step, by_column
from ...training.data import Data
from ._canopy import canopy_centres

_DEFAULT_TOP = 3


@dataclass(frozen=True)
class Clusters:
    centers: Floats  # (clusters, features)
    counts: Ints
    discretization_error: float


class Kmeans(Step):
    """Cluster the rows across the columns, and describe each row by the clusters near it.

    Distances are Euclidean on the columns as they are, so standardize those of different units first. Clusters
    are numbered in the order of their centres. `nearest` is sparse: the distances to the `top` nearest centres,
    and 0 for the others. With `k` "canopy", the number of clusters is that of the dense patches of a given
    `radius` that hold 2% of the rows or more. A cluster of one distinct row stores that row as its centre.

    Unlike scikit-learn, the order of the rows does not change the clusters, and up to ten starts are tried.

    >>> table = {"a": [0, 1, 10, 11], "b": [0, 1, 10, 11]}
    >>> fit(table, steps=[{"kind": "kmeans", "k": 2}]).transform([{"a": 2, "b": 0}, {"a": 9, "b": 9}]).tolist()
    [[0.0], [1.0]]
    """

    kind: Literal["kmeans"] = "kmeans"
    k: Annotated[int, Field(ge=1, le=4096)] | Literal["canopy"] = Field(
        default=8, description="How many clusters, at most, or canopy to let the data say."
    )
    encode: Literal["ordinal", "one_hot", "distances", "nearest"] = Field(
        default="ordinal",
        description="The nearest cluster's number, an indicator a cluster, or the distance to each or the `top`.",
    )
    top: int | None = Field(default=None, ge=1, description="The centres that `nearest` keeps. Left out: 3.")
    radius: float | None = Field(
        default=None, gt=0, description="The reach of a canopy. Left out: where the count is steadiest."
    )

    example = {"kind": "kmeans", "columns": ["lat", "lon"], "k": 4}

    @model_validator(mode="after")
    def _options_apply(self) -> "Kmeans":
        if self.top is not None and self.encode != "nearest":
            raise ValueError("`top` goes with the encoding nearest.")
        if self.radius is not None and self.k != "canopy":
            raise ValueError('`radius` goes with a `k` of "canopy".')
        return self

    def fit(self, data: Data) -> Clusters:
        block = data.complete().sample().values
        spans = block.max(axis=1) - block.min(axis=1)
        if spans.any() and not 1e-140 < spans.max() < 1e140:
            name = data.names[int(spans.argmax())]
            raise FitError(
                f"Squared distances in {name!r} are beyond float64. Rescale it first.", column=name
            )
        if self.k == "canopy":
            start = canopy_centres(block, self.radius, data.seed)
            centers = fit_kmeans(block, len(start), data.seed, start)
            if len(centers) == 1:
                detail = "The canopies show one cluster only. Give a smaller `radius`, or a number as `k`."
                data.warn("fewer_clusters", detail, count=1)
        else:
            centers = fit_kmeans(block, self.k, data.seed)
            if len(centers) < self.k:
                detail = (
                    f"There are too few distinct rows for {self.k} clusters, so there are {len(centers)}."
                )
                data.warn("fewer_clusters", detail, count=len(centers))
        nearest, squares = reduce_distances(
            block, centers, lambda each: np.stack([each.argmin(axis=1), each.min(axis=1)])
        )
        counts = np.bincount(nearest.astype(np.intp), minlength=len(centers))
        return Clusters(centers, counts, float(np.sqrt(np.sort(squares)).mean()))

    def outputs(self, state: Clusters, inputs: Inputs) -> list[Output]:
        form: Form = "sparse" if self.encode == "nearest" else "dense"
        count = 1 if self.encode == "ordinal" else len(state.centers)
        return [Output("joint", 0, f":{index}", form, self.encode == "one_hot") for index in range(count)]

    def lower(self, state: Clusters, x: Node, inputs: Inputs) -> Node:
        squares, numbers = ops.squared_distances(x, state.centers), np.arange(len(state.centers))
        if self.encode == "distances":
            return ops.sqrt(squares)
        if self.encode == "nearest":
            return _nearest(squares, min(self.top or _DEFAULT_TOP, len(numbers)))
        nearest, least = ops.reduce("argmin", squares), ops.reduce("min", squares)
        # The least is missing for a row with a gap, and infinite for one so far out that its distances overflow.
        return ops.where(
            least < np.inf, nearest if self.encode == "ordinal" else ops.equal(nearest, numbers), least
        )

    def explain(self, state: Clusters, inputs: Inputs) -> dict[str, Any]:
        return {
            "k": len(state.centers),
            "counts": state.counts,
            "discretization_error": state.discretization_error,
            "columns": by_column(inputs, centers=state.centers.T),
        }

    def check(self, state: Clusters, inputs: Inputs) -> None:
        require(state.centers.shape == (state.counts.size, len(inputs)), "centres match the features")
        require(state.centers.size and np.isfinite(state.centers).all(), "centres are finite")


def _nearest(squares: Node, top: int) -> Node:
    """The `top` least distances, of which ties go to the earlier centre."""
    left, numbers = squares, np.arange(squares.width)
    for _ in range(top):
        farthest = ops.reduce("min", left)
        left = ops.where(ops.equal(ops.reduce("argmin", left), numbers), np.inf, left)
    distances = ops.where(left > squares, ops.sqrt(squares), 0.0)
    return ops.concat([ops.where(farthest < np.inf, distances, farthest)], sparse=True)
