"""Counts of the combinations of several columns' values, by class."""

from collections import Counter
from dataclasses import dataclass

from ..core.limits import Limits
from . import Batch

CombinationCounts = Counter[tuple[int, tuple[str, ...]]]


@dataclass(frozen=True)
class CombinationCountsOf:
    """Of columns of strings. Rows with a missing value are skipped, and without classes every class is 0."""

    names: list[str]
    limits: Limits

    def summarize(self, batch: Batch) -> CombinationCounts:
        values = zip(*(column.to_list() for column in batch.values), strict=True)
        counts = Counter(zip(batch.classes.clip(min=0).tolist(), values, strict=True))
        return self._checked(Counter({key: count for key, count in counts.items() if None not in key[1]}))

    def merge(self, earlier: CombinationCounts, later: CombinationCounts) -> CombinationCounts:
        earlier.update(later)
        return self._checked(earlier)

    def _checked(self, counts: CombinationCounts) -> CombinationCounts:
        what = f"The number of distinct values in {', '.join(map(repr, self.names))}"
        self.limits.check("max_vocabulary", len(counts), what, "Use fewer columns, or bin them first.")
        return counts
