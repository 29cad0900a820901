"""What a preset knows of each column, and of the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ...core.blocks import Floats, Ints
from ...core.features import group_positions
from ...core.table import Input, Table
from ...statistics.counts import PresenceOf, ValueCounts, count_values
from ...statistics.sample import row_draws
from ...training.data import Data
from ...training.target import Target

SAMPLE_ROWS = 20_000

DataOf: TypeAlias = Callable[[Sequence[int]], Data]


@dataclass(frozen=True)
class Column:
    input: Input
    present: int  # of all the table's rows, those with a value
    total: int
    rows: Ints  # the numbers of the sampled rows
    values: Any  # of those rows: an array of numbers or `Strings`; None for a vector
    timezone: str | None = None  # that a date's cells carried

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def type(self) -> str:
        return self.input.type

    @property
    def has_gaps(self) -> bool:
        return self.present < self.total

    @property
    def is_sampled(self) -> bool:
        return len(self.rows) < self.total

    @cached_property
    def numbers(self) -> Floats:
        """The sample's numbers without the gaps, in the order of the rows."""
        numbers: Floats = self.values[self.values == self.values]
        return numbers

    @cached_property
    def levels(self) -> dict[str, int]:
        """The sample's strings with their counts, commonest first."""
        counts: ValueCounts = count_values(self.values)
        present = ((level, count) for level, count in counts.items() if level is not None)
        return dict(sorted(present, key=lambda each: (-each[1], each[0])))

    @cached_property
    def filled(self) -> int:
        """Of the sampled rows, those with a value."""
        return sum(self.levels.values()) if self.input.form == "strings" else len(self.numbers)

    @property
    def repeats(self) -> bool:
        """Whether a new row is likely enough to have a value that training had."""
        # A sample shows a repeat only if it has both rows. The margin keeps a few chance ones from counting.
        scale = max(self.total / len(self.rows) / 5, 1)
        return (self.filled - self.distinct) * scale >= 0.1 * self.filled

    @property
    def can_have_knots(self) -> bool:
        """Whether differences of its numbers can be divided by, which fails at the ends of float64."""
        sizes = np.abs(self.numbers[self.numbers != 0])
        return bool(((sizes > 1e-290) & (sizes < 1e290)).all())

    @cached_property
    def distinct(self) -> int:
        return len(self.levels) if self.input.form == "strings" else len(np.unique(self.numbers))

    @cached_property
    def codes(self) -> Ints:
        """For strings, each sampled row's place in `levels`. A gap comes after them."""
        places: dict[str | None, int] = {level: at for at, level in enumerate(self.levels)}
        codes: Ints = self.values.look_up(places, len(places))
        return codes


def knots_of(column: Column, most: int) -> list[float]:
    """Up to `most` of the column's values, from the lowest to the highest, with like shares between them."""
    distinct, counts = np.unique(column.numbers, return_counts=True)
    if len(distinct) > most:
        # A value that many rows share, such as 0, counts for one share at most.
        for _ in range(3):
            counts = np.minimum(counts, -(-counts.sum() // most))
        reached = np.cumsum(counts)
        distinct = np.unique(distinct[np.searchsorted(reached, np.linspace(0, reached[-1], most))])
    return list((distinct + 0.0).tolist())


def survey(table: Table, positions: Sequence[int], data_of: DataOf) -> list[Column]:
    """The columns at these positions, those of one form together."""
    inputs, zones, columns = table.inputs, table.read_as.get("timezones", {}), []
    for group in group_positions(
        [at if inputs[at].type == "vector" else inputs[at].form for at in positions]
    ):
        members = [positions[index] for index in group]
        data = data_of(members)
        present = data.compute(PresenceOf())[0]
        if (first := inputs[members[0]]).type == "vector":
            columns.append(Column(first, table.rows * bool(present.any()), table.rows, np.arange(0), None))
            continue
        sample = data.sample(SAMPLE_ROWS)
        for at, count, values in zip(members, present.tolist(), sample.values, strict=True):
            columns.append(
                Column(inputs[at], count, table.rows, sample.rows, values, zones.get(inputs[at].name))
            )
    return columns


@dataclass(frozen=True)
class Labels:
    """Labelled rows that every column's sample has, shuffled so that a file's order tells nothing."""

    target: Target
    rows: Ints
    values: Any  # class numbers, or the numbers of a regression

    @property
    def is_regression(self) -> bool:
        return self.target.task == "regression"

    def of(self, column: Column, most: int, values: Any = None) -> Any:
        """The column's numbers or codes, or other `values` of its sample, in the first `most` of these rows."""
        if values is None:
            values = column.codes if column.input.form == "strings" else column.values
        rows = self.rows[:most]
        return values[np.searchsorted(column.rows, rows) if column.is_sampled else rows]


def sample_labels(table: Table, target: Target, columns: Sequence[Column], data_of: DataOf) -> Labels:
    at = [each.name for each in table.inputs].index(target.name)
    data = data_of([at])
    # A smaller sample lies within a larger one.
    sample = data.sample(min((len(each.rows) for each in columns if len(each.rows)), default=1))
    classes, numbers, labelled = target.read(sample.values, table.inputs[at])
    if target.share_below is not None:
        labelled = labelled & target.in_share(sample.rows, classes, data.seed)
    kept = np.flatnonzero(labelled)
    kept = kept[np.argsort(row_draws(sample.rows[kept], data.seed))]
    return Labels(target, sample.rows[kept], (numbers if target.task == "regression" else classes)[kept])
