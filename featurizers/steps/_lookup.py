"""Finds categories in tables of learned values."""

from collections.abc import Callable, Sequence

import numpy as np

from ..core.blocks import Ints, Strings
from ..core.notices import Report


def compile_lookup(
    levels: Sequence[Sequence[str]], names: Sequence[str]
) -> Callable[[list[Strings], Report], Ints]:
    """A function from columns of strings to (columns, rows) places in one table. It warns of unseen values.

    For each column in turn, the table holds its levels, then an entry for unseen values and one for missing.
    """
    tables: list[dict[str | None, int]] = []
    unseen_places, start = [], 0
    for known in levels:
        unseen_places.append(start + len(known))
        tables.append({None: unseen_places[-1] + 1, **{level: start + at for at, level in enumerate(known)}})
        start += len(known) + 2

    def look_up(block: list[Strings], report: Report) -> Ints:
        places = Strings.look_up_all(block, tables, -1)
        if np.count_nonzero(unseen := places < 0):
            for index in np.flatnonzero(unseen.any(axis=1)).tolist():
                places[index, unseen[index]] = unseen_places[index]
                detail = f"{names[index]!r} has a value that training did not."
                report.add("unseen_category", names[index], unseen[index], detail)
        return places

    return look_up
