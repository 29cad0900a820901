from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.blocks import Floats, Ints, as_rows
from ...core.features import Inputs, Output
from ...core.notices import Report
from ...errors import FitError, require
from ...models.standard import require_shapes
from ...numerics.distances import reduce_distances
from ...program import Node, ops
from ...step import Step
from ...training.data import Data
from ._shortlist import Shortlists

_FEW_PAIRS = 1 << 18  # up to here, measuring every distance beats asking a k-d tree first


@dataclass(frozen=True)
class Neighbours:
    places: Floats  # (rows, `by` columns)
    values: Floats  # (rows, smoothed columns)


class SmoothNeighbors(Step):
    """Move each value toward its mean over the `k` training rows that are nearest in time or place.

    The result is (1 − `blend`) · value + `blend` · that mean. The neighbours are always training rows, never
    others of the batch, and a training row is among its own. **The version stores a sample of up to `max_rows`
    complete training rows.** A missing value stays missing, and a missing place makes the whole row missing.

    `euclidean` measures the `by` columns as they are, dates in seconds, so scale them first if their units differ.
    `haversine` takes a latitude and then a longitude, in degrees.

    Unlike scikit-learn, all rows that tie for the k-th place count, so the order of the rows settles nothing.

    >>> table = {"day": [1, 2, 3, 9], "sales": [10, 20, 30, 500]}
    >>> step = {"kind": "smooth_neighbors", "columns": ["sales"], "by": ["day"], "k": 3}
    >>> fit(table, steps=[step]).transform({"day": [2], "sales": [40]}).tolist()
    [[2.0, 30.0]]
    """

    kind: Literal["smooth_neighbors"] = "smooth_neighbors"
    by: list[str] = Field(min_length=1, description="The time or place columns. They are left as they are.")
    k: int = Field(default=5, ge=1, le=100_000, description="How many neighbours.")
    blend: float = Field(default=0.5, ge=0, le=1, description="The weight of the neighbours' mean.")
    metric: Literal["euclidean", "haversine"] = Field(default="euclidean", description="What near means.")
    max_rows: int = Field(
        default=20_000,
        ge=1,
        le=1_000_000,
        description="The size of the sample. A lone row's cost grows with it.",
    )

    example = {"kind": "smooth_neighbors", "columns": ["income"], "by": ["lat", "lon"]}
    opaque = True

    @field_validator("by", mode="before")
    @classmethod
    def _one_name_will_do(cls, by: Any) -> Any:
        return [by] if isinstance(by, str) else by

    def context_columns(self) -> list[str]:
        return self.by

    def fit(self, data: Data) -> Neighbours:
        width = len(data.inputs) - data.inputs.context
        if both := set(data.names[:width]) & set(data.names[width:]):
            raise FitError(f"{min(both)!r} is in `by`, so take it out of `columns`.", column=min(both))
        block = data.complete().sample(self.max_rows).values
        if self.metric == "haversine" and (data.inputs.context != 2 or (np.abs(block[width]) > 90).any()):
            raise FitError(
                "For haversine, `by` must be a latitude from -90 to 90, then a longitude, in degrees."
            )
        return Neighbours(as_rows(block[width:]), as_rows(block[:width]))

    def outputs(self, state: Neighbours, inputs: Inputs) -> list[Output]:
        return [Output("replaced", index) for index in range(len(inputs) - inputs.context)]

    def lower(self, state: Neighbours, x: Node, inputs: Inputs) -> Node:
        count, width = state.values.shape
        on_globe, k, blend = self.metric == "haversine", min(self.k, count), self.blend
        # Scaling by a power of two is exact, and keeps squares and sums inside float64.
        exponent, shrink = int(np.frexp(np.abs(state.places).max())[1]), 0.5 ** count.bit_length()
        values = np.ascontiguousarray(state.values.T * shrink)

        def locate(places: Floats) -> Floats:
            return _on_unit_sphere(places) if on_globe else np.ldexp(places, -exponent)

        points = np.asfortranarray(locate(state.places.T).T)
        shortlists = cache(lambda: Shortlists(points, k))

        def means_among(places: Floats, listed: Ints | slice) -> Floats:
            return reduce_distances(places, points[listed], partial(_mean_of_nearest, values[:, listed], k))

        def means(places: Floats) -> Floats:
            if places.shape[1] < 2 or places.shape[1] * count <= _FEW_PAIRS:
                return means_among(places, slice(None))
            return np.concatenate([means_among(*each) for each in shortlists().of(places)], axis=1)

        def smooth(block: Floats, report: Report) -> Floats:
            places = block[width:]
            result: Floats = block[:width] * (1 - blend) + means(locate(places)) / shrink * blend
            return np.where(np.abs(places[0]) > 90, np.inf, result) if on_globe else result

        return ops.opaque(x, smooth, width)

    def explain(self, state: Neighbours, inputs: Inputs) -> dict[str, Any]:
        return {"stored_rows": len(state.places)}

    def check(self, state: Neighbours, inputs: Inputs) -> None:
        count, context = len(state.places), inputs.context
        require_shapes((state.places, (count, context)), (state.values, (count, len(inputs) - context)))
        require(self.metric != "haversine" or context == 2, "a place is a latitude and a longitude")


def _mean_of_nearest(values: Floats, k: int, squared: Floats) -> Floats:
    """Of (columns, points) values, given (rows, points) squared distances."""
    reach = np.partition(squared, k - 1, axis=1)[:, k - 1, None]
    # A row without a place takes them all, and is made missing afterwards.
    rows, nearest = np.divmod(np.flatnonzero(~(squared > reach)), squared.shape[1])
    starts = rows.searchsorted(np.arange(len(squared) + 1))
    sums = np.add.reduceat(values.take(nearest, axis=1), starts[:-1], axis=1)
    return np.where(reach[:, 0] == reach[:, 0], sums / (starts[1:] - starts[:-1]), np.nan)


def _on_unit_sphere(degrees: Floats) -> Floats:
    """Straight lines between these points rank neighbours as great circles do."""
    radians = np.radians(np.ascontiguousarray(degrees))
    cosines, sines = np.cos(radians), np.sin(radians)
    return np.array([cosines[0] * cosines[1], cosines[0] * sines[1], sines[0]])
