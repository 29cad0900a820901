from typing import Literal

import numpy as np

from ...core.blocks import Block, Floats
from ...core.features import Inputs, Output
from ...core.notices import Report
from ...program import Node, ops
from ._histograms import PooledBins, RowHistogram


class KlDivergence(RowHistogram):
    """How unlike the training values a row's values are: KL(row ‖ training) of their histograms, in nats.

    It takes several columns, or a vector of any length, and gives `<name>:divergence`. The bins are those of
    `histogram`. One is added to each training count, so the result is always finite. With `bins: values`, all
    values that training did not have share one more bin. A row with no values gives missing.

    >>> rows = [{"v": [0, 1]}, {"v": [0, 0, 1, 1]}]
    >>> featurizer = fit(rows, steps=[{"kind": "kl_divergence", "columns": ["v"], "bins": 2}])
    >>> featurizer.transform([{"v": [1, 0]}, {"v": [1, 1, 1]}]).round(3).tolist()
    [[0.0], [0.693]]
    """

    kind: Literal["kl_divergence"] = "kl_divergence"

    example = {"kind": "kl_divergence", "columns": ["purchases"], "bins": 4}

    def outputs(self, state: PooledBins, inputs: Inputs) -> list[Output]:
        return [Output("joint", label=":divergence")]

    def lower(self, state: PooledBins, x: Node, inputs: Inputs) -> Node:
        count = self.bin_counter(state)
        smoothed = np.append(state.counts, 0) + 1.0
        expected = smoothed / (smoothed.sum() - (self.bins != "values"))

        def divergence(block: Block, report: Report) -> Floats:
            counts = count(block, report)
            shares = counts / np.add.reduce(counts, axis=1, keepdims=True)
            terms = shares * np.log(shares / expected + (counts == 0))  # an empty bin adds 0 · log 1
            total: Floats = np.add.reduce(terms, axis=1)
            return np.maximum(total, 0.0)[None, :]

        return ops.opaque(x, divergence, 1, cells=len(expected))
