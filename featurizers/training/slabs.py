"""Cuts a wide view into slabs: runs of features, few enough that all their rows stay in memory between passes.

Whole, a table that no cache holds is read again for each pass of a step, and taken through all the earlier steps.
"""

from itertools import groupby

from ..formats.datasets.in_memory import MemoryTable
from .query import View

MIN_FEATURES = 256
SLAB_CELLS = 1 << 22


def can_be_held(view: View) -> bool:
    width = len(view.features)
    return view.form == "dense" and MIN_FEATURES <= width <= 2 * SLAB_CELLS // max(
        view.training.table.rows, 1
    )


def slabs_of(view: View) -> list[slice]:
    """Only one, where cutting would repeat work or change how sums are rounded."""
    training, whole = view.training, [slice(None)]
    size = SLAB_CELLS // max(training.table.rows, 1)
    if view.form != "dense" or not MIN_FEATURES <= size < len(view.features):
        return whole
    if not isinstance(training.table, MemoryTable):
        return whole  # a wide file keeps each row's numbers together, so each slab would read them all
    if training.filters or view.batch_rows != training.chunk_rows:
        return whole
    # A register is read or worked out whole, so each must lie within one slab.
    runs = [(register, len(list(run))) for register, run in groupby(each.register for each in view.features)]
    if len(dict(runs)) < len(runs) or max(register.width for register, _ in runs) > size:
        return whole
    slabs, start, stop = [], 0, 0
    for _, count in runs:
        if stop + count - start > size:
            slabs.append(slice(start, start := stop))
        stop += count
    return [*slabs, slice(start, stop)]
