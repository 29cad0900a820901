"""What the row summaries share: their inputs, and the moments of rows of equal length."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from ...core.blocks import Block, Bools, Floats, row_count
from ...core.features import NUMERIC
from ...core.notices import Report
from ...numerics.series import present_by_length
from ...program import Node, ops
from ...statistics.moments import only_rounding
from ...step import Step


class RowSummary(Step):
    """A step that sums up the values of one row: several columns, or vectors of any length."""

    keep: bool = Field(default=True, description="Keep the inputs beside the summary.")

    takes = NUMERIC | {"vector"}
    forms = ("dense", "vectors")
    opaque = True


def summary(x: Node, summarize: Callable[[Floats], Any], if_empty: list[float]) -> Node:
    """`summarize` maps a (rows, length) matrix without gaps to (outputs, rows)."""
    empty = np.array(if_empty)[:, None]

    def of_block(block: Block, report: Report) -> Floats:
        result = empty.repeat(row_count(block), axis=1)
        for rows, values in present_by_length(block):
            result[:, rows] = summarize(values)
        return result

    return ops.opaque(x, of_block, len(empty))


class RowMoments:
    """Of each row of a matrix without gaps."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.length = values.shape[1]
        self.min: Floats = np.minimum.reduce(values, axis=1)
        self.max: Floats = np.maximum.reduce(values, axis=1)
        # Scaling by a power of two changes no digit, and keeps sums and squares inside float64.
        exponent = np.frexp(np.maximum(self.max, -self.min))[1]
        scaled = np.ldexp(values, -exponent[:, None])
        self.mean: Floats = np.minimum(
            np.maximum(np.ldexp(self.average(scaled), exponent), self.min), self.max
        )
        self._deviations: Floats = scaled - np.ldexp(self.mean, -exponent)[:, None]
        self._scaled_std: Floats = np.sqrt(self.average(self._deviations * self._deviations))
        self.std: Floats = np.ldexp(self._scaled_std, exponent)

    def average(self, terms: Floats) -> Floats:
        result: Floats = np.add.reduce(terms, axis=1) / self.length
        return result

    @cached_property
    def sorted(self) -> Floats:
        return np.sort(self.values, axis=1)

    @cached_property
    def flat(self) -> Bools:
        return only_rounding(self.min, self.max)

    @cached_property
    def z_scores(self) -> Floats:
        """Zero throughout a flat row."""
        return self._deviations / np.where(self.flat, np.inf, self._scaled_std)[:, None]
