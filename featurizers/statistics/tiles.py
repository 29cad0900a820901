"""Goes over a dense block a few features at a time.

One at a time, Python's share would grow with a table's width, since wide tables have short chunks. All at once, the
temporary arrays would not fit in the CPU's cache.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..core.blocks import Bools, Floats, Ints

_TILE_CELLS = 1 << 16


def tiles(block: Floats) -> Iterator[tuple[slice, Floats]]:
    """Runs of features, and their values. Those are contiguous, so a feature's sum is the same in any tile."""
    together = max(_TILE_CELLS // max(block.shape[1], 1), 1)
    for first in range(0, len(block), together):
        features = slice(first, min(first + together, len(block)))
        yield features, np.ascontiguousarray(block[features])


def count_where(test: Callable[[Floats], Bools], block: Floats) -> Ints:
    """For each feature, how many of its values pass a test that few do."""
    counts = np.zeros(len(block), dtype=np.int64)
    for features, values in tiles(block):
        passed = test(values)
        if found := np.count_nonzero(passed):
            counts[features] = found if len(values) == 1 else np.count_nonzero(passed, axis=1)
    return counts


def count_present(block: Floats) -> Ints:
    present: Ints = block.shape[1] - count_where(np.isnan, block)
    return present
