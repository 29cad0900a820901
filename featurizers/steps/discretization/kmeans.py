from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats, Form, Ints, Sparse, csr
from ...core.features import Inputs, Output
from ...core.notices import Report
from ...errors import FitError, require
from ...models.kmeans import fit_kmeans
from ...numerics.distances import reduce_distances, squared_distances
from ...step import Kernel, Step, by_column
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

    def compile(self, state: Clusters, inputs: Inputs) -> Kernel:
        centers = np.asfortranarray(state.centers)
        numbers = np.arange(len(centers))[:, None]

        def ordinal(block: Floats, report: Report) -> Floats:
            return reduce_distances(block, centers, _nearest_number)[None, :]

        def one_hot(block: Floats, report: Report) -> Floats:
            nearest = ordinal(block, report)
            return np.where(nearest < np.inf, nearest == numbers, nearest)

        def distances(block: Floats, report: Report) -> Floats:
            return np.sqrt(squared_distances(block, centers))

        if self.encode == "nearest":
            return _compile_nearest(centers, min(self.top or _DEFAULT_TOP, len(centers)))
        return {"ordinal": ordinal, "one_hot": one_hot, "distances": distances}[self.encode]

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


def _nearest_number(squares: Floats) -> Floats:
    """Missing for a row with a gap, and infinite for one so far out that its distances overflow."""
    least = squares.min(axis=1)
    numbers: Floats = np.where(least < np.inf, squares.argmin(axis=1), least)
    return numbers


def _compile_nearest(centers: Floats, top: int) -> Kernel:
    def closest(squares: Floats) -> Floats:
        chosen = np.sort(squares.argsort(axis=1, kind="stable")[:, :top], axis=1)
        return np.stack([chosen.T, np.sqrt(squares[np.arange(len(squares))[:, None], chosen]).T])

    def nearest(block: Floats, report: Report) -> Sparse:
        chosen, distances = reduce_distances(block, centers, closest)
        indices, values, rows = chosen.T.astype(np.intp), distances.T, block.shape[1]
        lost = ~(values < np.inf).all(axis=1)
        if not lost.any():
            return csr(values.ravel(), indices.ravel(), np.arange(rows + 1) * top, len(centers))
        # A missing row is missing in every feature.
        lengths = np.where(lost, len(centers), top)
        kept = np.repeat(~lost, lengths)
        all_values, all_indices = np.repeat(values.max(axis=1), lengths), np.empty(len(kept), dtype=np.intp)
        all_values[kept], all_indices[kept] = values[~lost].ravel(), indices[~lost].ravel()
        all_indices[~kept] = np.tile(np.arange(len(centers)), np.count_nonzero(lost))
        return csr(all_values, all_indices, np.concatenate([[0], np.cumsum(lengths)]), len(centers))

    return nearest
