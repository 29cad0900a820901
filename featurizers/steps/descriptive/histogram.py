from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Block, Floats
from ...core.features import Inputs, Output
from ...core.labels import number_label
from ...core.notices import Report
from ...program import Node, ops
from ._histograms import PooledBins, RowHistogram


class Histogram(RowHistogram):
    """How many of a row's values fall in each bin. It takes several columns, or a vector of any length.

    The bins divide the range of all the training values evenly. An edge belongs to the bin above it, and the
    outer bins are unbounded. The features are `<name>:0` and so on.

    With `bins: values` they are `<name>:<value>`, and a value that training did not have counts in none of them,
    with a warning. Missing values are skipped. A row with no values gives zeros, or missing with `normalize`.

    >>> rows = [{"v": [0, 1, 9]}, {"v": [4, 5, 6, 10]}]
    >>> fit(rows, steps=[{"kind": "histogram", "columns": ["v"], "bins": 2}]).transform(rows).tolist()
    [[2.0, 1.0], [1.0, 3.0]]
    """

    kind: Literal["histogram"] = "histogram"
    normalize: bool = Field(default=False, description="Give shares of the row's values, not counts.")

    example = {"kind": "histogram", "columns": ["purchases"], "bins": 4}

    def outputs(self, state: PooledBins, inputs: Inputs) -> list[Output]:
        labels = (
            map(number_label, state.edges.tolist()) if self.bins == "values" else range(len(state.counts))
        )
        return [Output("joint", label=f":{label}") for label in labels]

    def lower(self, state: PooledBins, x: Node, inputs: Inputs) -> Node:
        count, normalize = self.bin_counter(state), self.normalize

        def histogram(block: Block, report: Report) -> Floats:
            counts = count(block, report).T
            return (
                counts[:-1] / np.add.reduce(counts, axis=0) if normalize else counts[:-1].astype(np.float64)
            )

        return ops.opaque(x, histogram, len(state.counts))
