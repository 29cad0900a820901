"""What the target adds up to in each level of a column, fold by fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.blocks import Floats, Ints, Strings
from ...core.limits import Limits
from ...errors import FitError
from ...statistics import Batch
from ...statistics.moments import Moments, MomentsOf
from ...statistics.sample import row_draws
from ...training.data import Data, no_values

_MOST_CELLS = 1 << 26


def folds_of(rows: Ints, folds: int, seed: int) -> Ints:
    """Drawn by row number, apart from the draws that choose samples and the supervised share."""
    return (row_draws(rows, seed + (2 << 64)) * folds).astype(np.intp)


class LevelTotals(NamedTuple):
    """The last axis has the rows of each class or, for a number: rows, their sum, and squares about `centre`."""

    positions: dict[str | None, int]  # None is the level of a missing value
    totals: Floats  # (levels, folds, totals)

    def of(self, levels: list[str | None]) -> Floats:
        """With zeros for a level that no row has."""
        padded = np.pad(self.totals, ((0, 1), (0, 0), (0, 0)))
        return padded[[self.positions.get(level, -1) for level in levels]]


@dataclass(frozen=True)
class LevelTotalsOf:
    names: list[str]
    limits: Limits
    classes: int  # 0 for a numeric target
    folds: int
    seed: int
    unit: float = 1.0  # a power of two, in which a numeric target is added so that nothing overflows
    centre: float = 0.0  # its mean, in units

    @classmethod
    def for_target(cls, data: Data, folds: int = 1) -> "LevelTotalsOf":
        if not data.is_regression:
            return cls(data.names, data.limits, len(data.labels), folds, data.seed)
        target = data.select([], "dense").compute(_TargetMomentsOf())
        unit = float(np.ldexp(0.5, np.frexp(target.magnitude[0])[1]))
        return cls(data.names, data.limits, 0, folds, data.seed, unit, float(target.mean[0]) / unit)

    def run(self, data: Data) -> list[LevelTotals]:
        found = data.compute(self)
        for name, each in zip(self.names, found, strict=True):
            if each.positions.keys() <= {None}:
                raise no_values(name)
        return found

    def summarize(self, batch: Batch) -> list[LevelTotals]:
        folds = folds_of(batch.rows, self.folds, self.seed)
        return [self._totals(*each, folds, batch) for each in zip(self.names, batch.values, strict=True)]

    def _totals(self, name: str, column: Strings, folds: Ints, batch: Batch) -> LevelTotals:
        positions: dict[str | None, int] = {}
        if column.codes is not None:  # some of its values may be in no row
            used, codes = np.unique(column.codes, return_inverse=True)
            column = Strings([column.values[at] for at in used.tolist()], codes)
        numbers = [positions.setdefault(value, len(positions)) for value in column.values]
        self._check(name, len(positions))
        cells = column.per_row(np.array(numbers, dtype=np.intp)) * self.folds + folds
        size = len(positions) * self.folds
        if self.classes:
            totals = np.bincount(cells * self.classes + batch.classes, minlength=size * self.classes)
        else:
            target = batch.target / self.unit
            weights = (None, target, (target - self.centre) ** 2)
            totals = np.column_stack([np.bincount(cells, each, size) for each in weights])
        return LevelTotals(positions, totals.reshape(-1, self.folds, self.classes or 3).astype(np.float64))

    def merge(self, earlier: list[LevelTotals], later: list[LevelTotals]) -> list[LevelTotals]:
        merged = []
        for name, (positions, totals), more in zip(self.names, earlier, later, strict=True):
            places = [positions.setdefault(level, len(positions)) for level in more.positions]
            self._check(name, len(positions))
            if len(positions) > len(totals):
                totals = np.pad(totals, ((0, len(positions) - len(totals)), (0, 0), (0, 0)))
            totals[places] += more.totals
            merged.append(LevelTotals(positions, totals))
        return merged

    def _check(self, name: str, levels: int) -> None:
        what = f"The number of distinct values in {name!r}"
        self.limits.check("max_vocabulary", levels, what, "Leave the column out, or use hash.")
        if levels * self.folds * (self.classes or 3) > _MOST_CELLS:
            raise FitError(
                f"{name!r} has {levels:,} levels or more. With {self.folds} folds and this target they need over "
                f"{_MOST_CELLS:,} cells. Use hash, or set `task` to regression if the target is a number.",
                column=name,
                code="limit_exceeded",
            )


class _TargetMomentsOf(MomentsOf):
    def summarize(self, batch: Batch) -> Moments:
        return super().summarize(batch._replace(values=batch.target[None, :]))
