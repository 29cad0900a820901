"""What the filters of a series share: which columns form one, and rows of any length."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.blocks import Floats, Form, Vectors
from ...core.features import NUMERIC, Feature, Inputs, Output, group_positions
from ...core.notices import Report
from ...numerics.rowwise import as_rows
from ...numerics.series import by_length
from ...step import Kernel, Step


class SeriesStep(Step):
    """Each vector or block is a series of its own. The plain columns together are one more, in their order."""

    takes = NUMERIC | {"vector"}

    @property
    def forms(self) -> tuple[Form, ...]:
        return ("dense", "vectors")

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        plain = [each.name == each.column and each.form == "dense" for each in features]
        return group_positions(
            [None if alone else each.column for alone, each in zip(plain, features, strict=True)]
        )

    def outputs(self, state: object, inputs: Inputs) -> list[Output]:
        if inputs.form == "vectors":
            return [Output("replaced", form="vectors", type="vector")]
        return super().outputs(state, inputs)


def compile_filter(apply: Callable[[Floats], Floats], form: Form) -> Kernel:
    """`apply` maps a contiguous (rows, length) matrix, which may have gaps, to a fresh one of that shape."""
    if form == "dense":
        return lambda block, report: apply(as_rows(block)).T

    def of_vectors(block: list[Vectors], report: Report) -> list[Vectors]:
        (column,) = block
        result = np.empty(len(column.values))
        for rows, values in by_length(column):
            result[column.offsets[:-1][rows, None] + np.arange(values.shape[1])] = apply(values)
        return [Vectors(result, column.offsets)]

    return of_vectors
