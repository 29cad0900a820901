"""Turns codes into blocks of zeros and ones."""

from collections.abc import Callable

import numpy as np

from ...core.blocks import Floats, Ints


def compile_indicators(width: int) -> Callable[[Ints], Floats]:
    """A function from (columns, rows) positions among `width` features to a dense block. -1 sets none."""

    def indicators(positions: Ints) -> Floats:
        rows = positions.shape[1]
        block = np.zeros((width + 1, rows))  # -1 lands in the spare last feature
        block.ravel()[positions if rows == 1 else positions * rows + np.arange(rows)] = 1.0
        return block[:width]

    return indicators
