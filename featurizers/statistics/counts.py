"""Counts of rows, of values and of sums by class."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.blocks import Floats, Ints, Strings, Vectors
from ..core.limits import Limits
from . import Batch
from .tiles import count_where, tiles


class RowCount:
    def summarize(self, batch: Batch) -> int:
        return len(batch.rows)

    def merge(self, earlier: int, later: int) -> int:
        return earlier + later


class PresenceOf:
    """For each feature of any form, how many values are present and how many infinite: shape (2, features)."""

    def summarize(self, batch: Batch) -> Ints:
        block = batch.values
        if isinstance(block, np.ndarray):
            absent = count_where(lambda values: ~np.isfinite(values), block)
            infinite = count_where(np.isinf, block) if absent.any() else absent
            return np.stack([block.shape[1] - absent, infinite])
        if isinstance(block, list):
            return np.array([_presence(column) for column in block], dtype=np.int64).T
        absent = np.bincount(block.indices[~np.isfinite(block.data)], minlength=block.shape[1])
        infinite = np.bincount(block.indices[np.isinf(block.data)], minlength=block.shape[1])
        return np.stack([block.shape[0] - absent, infinite])

    def merge(self, earlier: Ints, later: Ints) -> Ints:
        return earlier + later


def _presence(column: Strings | Vectors) -> tuple[int, int]:
    if isinstance(column, Strings):
        return len(column) - int(np.count_nonzero(column.missing())), 0
    values = column.values
    finite = int(np.count_nonzero(np.isfinite(values)))
    return finite, 0 if finite == len(values) else int(np.count_nonzero(np.isinf(values)))


ValueCounts = Counter[str | None]


def count_values(column: Strings) -> ValueCounts:
    """How often each value occurs; None counts the missing ones."""
    if column.codes is None:
        return Counter(column.values)
    counts: ValueCounts = Counter()
    occurrences = np.bincount(column.codes, minlength=len(column.values)).tolist()
    for value, count in zip(column.values, occurrences, strict=True):
        if count:
            counts[value] += count
    return counts


@dataclass(frozen=True)
class ValueCountsOf:
    """Exact counts for each column of strings."""

    names: list[str]
    limits: Limits

    def summarize(self, batch: Batch) -> list[ValueCounts]:
        return self._checked([count_values(column) for column in batch.values])

    def merge(self, earlier: list[ValueCounts], later: list[ValueCounts]) -> list[ValueCounts]:
        for counts, more in zip(earlier, later, strict=True):
            counts.update(more)
        return self._checked(earlier)

    def _checked(self, columns: list[ValueCounts]) -> list[ValueCounts]:
        for name, counts in zip(self.names, columns, strict=True):
            what = f"The number of distinct values in {name!r}"
            self.limits.check("max_vocabulary", len(counts), what, "Leave the column out, or bin it first.")
        return columns


@dataclass(frozen=True)
class FewValuesOf:
    """The distinct values of one numeric feature, or just over `most` of them if there are more."""

    most: int

    def summarize(self, batch: Batch) -> Floats:
        values = batch.values[0]
        return np.unique(values[values == values])[: self.most + 1]

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return np.union1d(earlier, later)[: self.most + 1]


@dataclass
class ClassSums:
    rows: Ints  # (classes,)
    sums: Floats  # (classes, features); a missing value adds nothing
    negative: Ints  # positions of the features that have a negative value

    def add_to(self, sums: Floats) -> None:
        sums += self.sums


class _ListedSums(ClassSums):
    """The sums of a sparse chunk, as its entries. Filling a wide matrix for each chunk costs far more."""

    def __init__(self, rows: Ints, negative: Ints, cells: Ints, values: Floats, width: int) -> None:
        self.rows, self.negative = rows, negative
        self._cells, self._values, self._width = cells, values, width

    @cached_property
    def sums(self) -> Floats:  # type: ignore[override]
        sums = np.zeros((len(self.rows), self._width))
        self.add_to(sums)
        return sums

    def add_to(self, sums: Floats) -> None:
        np.add.at(sums.reshape(-1), self._cells, self._values)


@dataclass(frozen=True)
class ClassSumsOf:
    classes: int

    def summarize(self, batch: Batch) -> ClassSums:
        block = batch.values
        rows = np.bincount(batch.classes, minlength=self.classes)
        if isinstance(block, np.ndarray):
            sums = np.empty((self.classes, len(block)))
            for features, values in tiles(block):
                cells = (np.arange(len(values))[:, None] * self.classes + batch.classes).ravel()
                found = np.bincount(cells, _zero_for_missing(values).ravel(), len(values) * self.classes)
                sums[:, features] = found.reshape(len(values), self.classes).T
            return ClassSums(rows, sums, np.flatnonzero((block < 0).any(axis=1)))
        width = block.shape[1]
        cells = np.repeat(batch.classes * width, np.diff(block.indptr))
        cells += block.indices
        negative = np.unique(block.indices[block.data < 0])
        listed = _ListedSums(rows, negative, cells, _zero_for_missing(block.data), width)
        return listed if len(cells) < self.classes * width else ClassSums(rows, listed.sums, negative)

    def merge(self, earlier: ClassSums, later: ClassSums) -> ClassSums:
        later.add_to(earlier.sums)
        return ClassSums(
            earlier.rows + later.rows, earlier.sums, np.union1d(earlier.negative, later.negative)
        )


def _zero_for_missing(values: Floats) -> Floats:
    missing = np.isnan(values)
    return np.where(missing, 0.0, values) if missing.any() else values
