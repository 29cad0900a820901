"""A labelled column in sorted order, with the cumulative class counts that score all its cuts in one pass."""

from dataclasses import dataclass

import numpy as np

from ...core.blocks import Bools, Floats, Ints
from ...numerics.edges import Closed, cut_between


@dataclass(frozen=True)
class SortedColumn:
    """Rows in order of value, then class, so that nothing is left of their order in the table."""

    values: Floats
    classes: Ints
    earlier: Ints  # how many rows of the same class come before
    totals: Ints  # (classes,)

    @classmethod
    def of(cls, values: Floats, classes: Ints, class_count: int) -> "SortedColumn":
        totals = np.bincount(classes, minlength=class_count)
        starts = np.cumsum(totals) - totals
        # Sorting each class and merging them is quicker than one argsort, and leaves ties in class order.
        narrow = np.min_scalar_type(class_count)
        by_class = values.take(np.argsort(classes.astype(narrow), kind="stable"))
        for part in np.split(by_class, starts[1:]):
            part.sort()
        order = np.argsort(by_class, kind="stable")
        ordered = np.repeat(np.arange(class_count, dtype=narrow), totals).take(order).astype(np.intp)
        return cls(by_class.take(order), ordered, order - starts.take(ordered), totals)

    def runs(self, *, join_pure: bool) -> "Runs":
        """One run for each class at each value. `join_pure` joins neighbouring values of one same class."""
        new_value, new_class = self.values[1:] != self.values[:-1], self.classes[1:] != self.classes[:-1]
        breaks = new_class | (_beside_mixed(new_value, new_class) if join_pure else new_value)
        bounds = np.flatnonzero(np.concatenate([[True], breaks, [True]]))
        starts, sizes = bounds[:-1], np.diff(bounds)
        classes, earlier = self.classes.take(starts), self.earlier.take(starts)
        later = self.totals.take(classes) - earlier - sizes
        tied = ~new_value.take(starts[1:] - 1)
        return Runs(self.values, bounds, classes, sizes, earlier, later, tied, self.totals)


def _beside_mixed(new_value: Bools, new_class: Bools) -> Bools:
    """The changes of value that have several classes at the value on either side."""
    beside = np.zeros(len(new_value), dtype=bool)
    mixed = np.flatnonzero(new_class & ~new_value)
    if len(mixed) and len(changes := np.flatnonzero(new_value)):
        following = changes.searchsorted(mixed)
        beside[changes.take(following, mode="clip")] = True
        beside[changes.take(following - 1, mode="clip")] = True
    return beside


@dataclass(frozen=True)
class Runs:
    """An interval of a sorted column, as runs of rows of one class. Cut `i` lies after run `i`.

    A run counts only its own class, so neither time nor memory grows with the number of classes.
    """

    values: Floats  # of the whole column
    bounds: Ints  # run i is values[bounds[i] : bounds[i + 1]]
    classes: Ints
    sizes: Ints
    earlier: Ints  # the interval's rows of this class before the run
    later: Ints  # and after it
    tied: Bools  # the cuts that cannot be made, since they would part equal values
    totals: Ints  # (classes,)

    @property
    def rows(self) -> int:
        return int(self.bounds[-1] - self.bounds[0])

    @property
    def rows_left(self) -> Ints:
        """The rows on the left of each cut."""
        rows: Ints = self.bounds[1:-1] - self.bounds[0]
        return rows

    def edge(self, cut: int, closed: Closed) -> float:
        at = self.bounds[cut + 1]
        return float(cut_between(self.values[at - 1], self.values[at], closed))

    def split(self, cut: int) -> tuple["Runs", "Runs"]:
        head, tail, width = slice(cut + 1), slice(cut + 1, None), len(self.totals)
        on_left = np.bincount(self.classes[head], self.sizes[head], width).astype(np.intp)
        on_right = self.totals - on_left
        later = self.later[head] - on_right.take(self.classes[head])
        earlier = self.earlier[tail] - on_left.take(self.classes[tail])
        return (
            Runs(
                self.values,
                self.bounds[: cut + 2],
                self.classes[head],
                self.sizes[head],
                self.earlier[head],
                later,
                self.tied[:cut],
                on_left,
            ),
            Runs(
                self.values,
                self.bounds[tail],
                self.classes[tail],
                self.sizes[tail],
                earlier,
                self.later[tail],
                self.tied[tail],
                on_right,
            ),
        )
