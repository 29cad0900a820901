"""What `histogram` and `kl_divergence` share: bins over the pooled training values, and a row's counts in them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Block, Floats, Ints
from ...core.features import Inputs
from ...core.notices import Report
from ...errors import FitError, require
from ...numerics.edges import compile_binner, width_edges
from ...numerics.series import as_series
from ...statistics.bins import BinTotalsOf
from ...statistics.counts import FewValuesOf
from ...statistics.moments import RangesOf
from ...statistics.pooled import Pooled
from ...training.data import Data, no_values
from ._summary import RowSummary

MAX_BINS = 4096


@dataclass(frozen=True)
class PooledBins:
    edges: Floats  # inner cuts; or, with a bin for each value, those values
    counts: Ints


class RowHistogram(RowSummary):
    bins: Annotated[int, Field(ge=1, le=MAX_BINS)] | Literal["values"] = Field(
        default=10, description="How many bins of equal width, or `values`: one for each value in training."
    )

    always_finite = True

    def fit(self, data: Data) -> PooledBins:
        ranges = data.compute(Pooled(RangesOf()))
        if not ranges.count[0]:
            raise no_values(data.inputs.features[0].column)
        if self.bins == "values":
            edges = data.compute(Pooled(FewValuesOf(MAX_BINS))) + 0.0
            if len(edges) > MAX_BINS:
                raise FitError(f"There are over {MAX_BINS:,} distinct values. Give `bins` as a number.")
        elif ranges.constant[0]:
            edges = np.empty(0)
            data.warn("no_cuts", "All the training values are equal, so there is one bin.")
        else:
            edges = width_edges(float(ranges.min[0]), float(ranges.max[0]), self.bins)
        totals = data.compute(Pooled(BinTotalsOf([self._cuts(edges)], "left")))
        return PooledBins(edges, totals.counts[:, 0])

    def _cuts(self, edges: Floats) -> Floats:
        return edges[1:] if self.bins == "values" else edges

    def bin_counter(self, state: PooledBins) -> Callable[[Block, Report], Ints]:
        """Gives (rows, bins + 1). The last column counts values that have no bin of their own."""
        binner, size = compile_binner([self._cuts(state.edges)], "left"), len(state.counts) + 1
        exact = self.bins == "values"

        def count(block: Block, report: Report) -> Ints:
            series = as_series(block)
            values, rows = series.values, len(series)
            bins = binner(values[None, :])[0].astype(np.intp)
            if exact:
                bins[state.edges.take(bins) != values] = size - 1
            if rows > 1:
                bins += np.arange(0, rows * size, size).repeat(series.lengths)
            counts = np.bincount(bins, minlength=rows * size).reshape(rows, size)
            if exact:
                detail = f"{self.name!r} met a value that training did not have."
                report.add("unseen_category", self.name, counts[:, -1] > 0, detail)
            return counts

        return count

    def explain(self, state: PooledBins, inputs: Inputs) -> dict[str, Any]:
        return {"values" if self.bins == "values" else "edges": state.edges, "counts": state.counts}

    def check(self, state: PooledBins, inputs: Inputs) -> None:
        edges = state.edges
        require(edges.ndim == 1 and np.isfinite(edges).all() and (edges[1:] > edges[:-1]).all(), "edges rise")
        bins = len(edges) + (self.bins != "values")
        require(bins and state.counts.shape == (bins,) and (state.counts >= 0).all(), "each bin has a count")
