"""The search for few features on which rows that look alike have the same class.

Rows that agree on the features chosen so far form a group. A row is a conflict if its class is not the
commonest in its group. Each round scores every feature at once, from the entries of the mixed groups.
"""

from typing import NamedTuple

import numpy as np

from ...core.blocks import Floats, Ints
from ...numerics.sparse import run_starts


class Cases(NamedTuple):
    """Each row's class, and each level of a feature in a row that is not level 0, ordered by feature."""

    classes: Ints
    rows: Ints
    features: Ints
    levels: Ints
    width: int


def consistent_subset(cases: Cases, tolerance: float, most: int | None) -> tuple[list[int], Floats]:
    """The features in the order chosen, and for every feature the share of conflicts that its loss adds."""
    count = len(cases.classes)
    hashes = _LevelHashes(cases)
    allowed = hashes.conflicts(hashes.of_all()) + tolerance * count
    chosen: list[int] = []
    signatures, active = np.zeros(count, dtype=np.uint64), cases
    while len(chosen) != most and hashes.conflicts(signatures) > allowed:
        groups = _Groups(signatures, cases.classes)
        kept = np.flatnonzero(groups.is_mixed[active.rows])
        active = Cases(
            cases.classes, active.rows[kept], active.features[kept], active.levels[kept], cases.width
        )
        chosen.append(_best_feature(active, groups))
        signatures += hashes.of(chosen[-1])
    allowed = max(allowed, hashes.conflicts(signatures))
    for feature in chosen[::-1]:  # later choices can make an earlier one needless
        if hashes.conflicts(without := signatures - hashes.of(feature)) <= allowed:
            signatures = without
            chosen.remove(feature)
    scores, conflicts = np.zeros(cases.width), hashes.conflicts(signatures)
    scores[chosen] = [(hashes.conflicts(signatures - hashes.of(each)) - conflicts) / count for each in chosen]
    return chosen, scores


class _LevelHashes:
    """A random 64-bit hash for each level of each feature. Rows agree where their hashes have the same sum."""

    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._starts = cases.features.searchsorted(np.arange(cases.width + 1))
        levels, numbered = np.unique(cases.levels * cases.width + cases.features, return_inverse=True)
        self._hashes = np.random.PCG64(0).random_raw(len(levels))[numbered]

    def of(self, feature: int) -> np.ndarray:
        return self._summed(slice(self._starts[feature], self._starts[feature + 1]))

    def of_all(self) -> np.ndarray:
        return self._summed(slice(None))

    def _summed(self, entries: slice) -> np.ndarray:
        sums = np.zeros(len(self._cases.classes), dtype=np.uint64)
        np.add.at(sums, self._cases.rows[entries], self._hashes[entries])
        return sums

    def conflicts(self, signatures: np.ndarray) -> int:
        return _Groups(signatures, self._cases.classes).conflicts


class _Groups:
    """A cell holds the rows of one class in one group. Cells are numbered by group, and then largest first."""

    def __init__(self, signatures: np.ndarray, classes: Ints) -> None:
        group_of_row, width = np.unique(signatures, return_inverse=True)[1], int(classes.max()) + 1
        keys, cell_of_row, sizes = np.unique(group_of_row * width + classes, False, True, True)
        order = np.lexsort((-sizes, keys // width))
        self.cell_of_row = np.argsort(order)[cell_of_row]
        self.cell_sizes, self.group_of_cell = sizes[order], keys[order] // width
        self.first_cells = run_starts(self.group_of_cell)
        self.cell_counts = np.diff(self.first_cells, append=len(order))
        self.sizes = np.bincount(group_of_row)
        self.is_mixed = (self.cell_counts > 1)[group_of_row]
        self.conflicts = len(classes) - int(self.cell_sizes[self.first_cells].sum())


class _Parts:
    """The rows that each column takes out of each group, counted by cell."""

    def __init__(self, columns: Ints, rows: Ints, groups: _Groups) -> None:
        cell_count = len(groups.cell_sizes)
        keys, self.counts = np.unique(columns * cell_count + groups.cell_of_row[rows], return_counts=True)
        columns, self.cells = np.divmod(keys, cell_count)
        in_group = groups.group_of_cell[self.cells]
        self.starts = run_starts(columns * cell_count + in_group)
        self.columns, self.groups = columns[self.starts], in_group[self.starts]

    def total(self, by_cell: np.ndarray) -> Ints:
        return np.add.reduceat(by_cell, self.starts, dtype=np.int64)

    def largest(self, by_cell: Ints) -> Ints:
        return np.maximum.reduceat(by_cell, self.starts)


def _best_feature(cases: Cases, groups: _Groups) -> int:
    """The one that ends most conflicts. Among equals, the one that parts most pairs of different classes."""
    taken = _Parts(cases.features, cases.rows, groups)
    levels = int(cases.levels.max())
    by_level = (
        taken if levels == 1 else _Parts(cases.features * levels + cases.levels - 1, cases.rows, groups)
    )
    whole, first = groups.cell_sizes[taken.cells], groups.first_cells[taken.groups]
    # The largest cell that stays at level 0 is a cell that lost rows, or else the first that lost none.
    lengths = np.diff(taken.starts, append=len(taken.cells))
    leading = taken.total(
        taken.cells - np.arange(len(taken.cells)) == np.repeat(first - taken.starts, lengths)
    )
    has_next = leading < groups.cell_counts[taken.groups]
    whole_next = groups.cell_sizes.take(first + leading, mode="clip") * has_next
    staying = np.maximum(taken.largest(whole - taken.counts), whole_next)

    def by_feature(of_taken: Ints, of_levels: Ints) -> Ints:
        sums = np.bincount(taken.columns, of_taken, cases.width)
        sums += np.bincount(by_level.columns // levels, of_levels, cases.width)
        return sums.astype(np.int64)

    ended = by_feature(staying - groups.cell_sizes[first], by_level.largest(by_level.counts))
    # Twice the mixed pairs of n rows is n² less the sum of each class's count².
    moved = taken.total(taken.counts)
    parted = by_feature(
        moved * (2 * groups.sizes[taken.groups] - moved)
        - taken.total(taken.counts * (2 * whole - taken.counts)),
        by_level.total(by_level.counts**2) - by_level.total(by_level.counts) ** 2,
    )
    return int(np.argmax(np.where(ended == ended.max(), parted, -1)))
