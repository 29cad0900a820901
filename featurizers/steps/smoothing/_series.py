"""What the filters of a series share: which columns form one, and rows of any length."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.blocks import Floats, Vectors, as_rows
from ...core.features import NUMERIC, Feature, Inputs, Output, group_positions
from ...core.notices import Report
from ...numerics.series import by_length
from ...program import Node, ops
from ...program.primitives import Opaque
from ...step import Step


class SeriesStep(Step):
    """Each vector or block is a series of its own. The plain columns together are one more, in their order."""

    takes = NUMERIC | {"vector"}
    forms = ("dense", "vectors")
    opaque = True

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        plain = [each.name == each.column and each.form == "dense" for each in features]
        return group_positions(
            [None if alone else each.column for alone, each in zip(plain, features, strict=True)]
        )

    def outputs(self, state: object, inputs: Inputs) -> list[Output]:
        if inputs.form == "vectors":
            return [Output("replaced", form="vectors", type="vector")]
        return super().outputs(state, inputs)


def filtered(x: Node, apply: Callable[[Floats], Floats]) -> Node:
    """`apply` maps a contiguous (rows, length) matrix, which may have gaps, to a fresh one of that shape."""
    if x.form == "dense":
        return ops.opaque(x, lambda block, report: apply(as_rows(block)).T, x.width)

    def of_vectors(block: list[Vectors], report: Report) -> list[Vectors]:
        (column,) = block
        result = np.empty(len(column.values))
        for rows, values in by_length(column):
            result[column.offsets[:-1][rows, None] + np.arange(values.shape[1])] = apply(values)
        return [Vectors(result, column.offsets)]

    return Opaque((x,), 1, of_vectors, type="vector")
