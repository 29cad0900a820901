from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...program import Node
from ...step import NoState
from ...training.data import Data
from ._series import SeriesStep, filtered

_SORTED_CELLS = 1 << 18


class SmoothSeries(SeriesStep):
    """Smooth a series that lies within a row: a vector of any length, or columns in the order given.

    Each vector is a series of its own, and keeps its length. One of varying length then needs a summary, such as
    `describe`, to become features.

    `mean`, `median` and `gaussian` centre the window on each value; an even window has one value more before than
    after. The Gaussian's deviation is a quarter of the window. `exponential` looks only back, over the whole
    past, with weights that fall by 1 − 2 / (window + 1) a step.

    Windows shrink at the ends and skip missing values, and the remaining weights add up to 1. A missing value
    stays missing.

    >>> rows = [{"v": [1, 2, 30, 4, 5]}]
    >>> fit(rows, steps=[{"kind": "smooth_series", "method": "median"}]).transform(rows).tolist()
    [[1.5, 2.0, 4.0, 5.0, 4.5]]
    """

    kind: Literal["smooth_series"] = "smooth_series"
    method: Literal["mean", "median", "gaussian", "exponential"] = Field(
        default="mean", description="How the values in a window are combined."
    )
    window: int = Field(default=3, ge=1, le=1001, description="How many values a window holds.")

    example = {"kind": "smooth_series", "columns": ["signal"], "window": 3}

    def fit(self, data: Data) -> NoState:
        return NoState()

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        if self.method == "median":
            return filtered(x, self._medians)
        weighted_sums = self._decayed_sums if self.method == "exponential" else self._window_sums()
        # The weights add up to less than the window, so this exact scaling keeps every sum finite.
        shrink = 0.5 ** self.window.bit_length()

        def average(values: Floats) -> Floats:
            present = values == values
            if np.count_nonzero(present) == values.size:
                # One more row, of ones, gives the weights' totals for all the others.
                sums = weighted_sums(np.concatenate([values, np.ones((1, values.shape[1]))]) * shrink)
                return sums[:-1] / sums[-1:]
            totals = weighted_sums(np.where(present, values, 0.0) * shrink)
            return np.where(present, totals / weighted_sums(present * shrink), np.nan)

        return filtered(x, average)

    def _window_sums(self) -> Callable[[Floats], Floats]:
        offsets = np.arange(self.window) - self.window // 2
        weights = np.exp(-0.5 * (offsets / (self.window / 4)) ** 2) ** (self.method == "gaussian")
        taps = [each for each in zip(offsets.tolist(), weights.tolist(), strict=True) if each[0]]

        def window_sums(values: Floats) -> Floats:
            sums = values.copy()
            for offset, weight in taps:
                if abs(offset) < values.shape[1]:
                    into, neighbours = (
                        (sums[:, :-offset], values[:, offset:])
                        if offset > 0
                        else (sums[:, -offset:], values[:, :offset])
                    )
                    into += neighbours if weight == 1 else neighbours * weight
            return sums

        return window_sums

    def _decayed_sums(self, sums: Floats) -> Floats:
        """In place. Each round doubles how far back the sums reach, so no loop runs over the values."""
        decay, reach = 1 - 2 / (self.window + 1), 1
        while reach < sums.shape[1] and decay:
            sums[:, reach:] += sums[:, :-reach] * decay
            decay, reach = decay * decay, 2 * reach
        return sums

    def _medians(self, values: Floats) -> Floats:
        rows, length = values.shape
        before, after = min(self.window // 2, length - 1), min((self.window - 1) // 2, length - 1)
        padded = np.full((rows, before + length + after), np.nan)
        padded[:, before : before + length] = values
        row, place = (values == values).nonzero()
        starts, span = row * padded.shape[1] + place, np.arange(before + after + 1)
        result, step = np.full(values.shape, np.nan), max(_SORTED_CELLS // len(span), 1)
        for first in range(0, len(starts), step):
            chunk = slice(first, first + step)
            windows = np.sort(padded.take(starts[chunk, None] + span), axis=1)  # the gaps go last
            counts, each = np.add.reduce(windows == windows, axis=1), np.arange(len(windows))
            low, high = windows[each, (counts - 1) // 2], windows[each, counts // 2]
            result[row[chunk], place[chunk]] = np.where(low == high, low, low / 2 + high / 2) + 0.0
        return result
