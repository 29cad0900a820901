"""Columns that should probably not be features: row ids, and those that give the target away."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .columns import Column, Labels
from .strings import are_phrases, is_unspaced_text

MIN_ROWS_TO_JUDGE = 20  # in fewer rows, any column may happen to have no repeats
_IDENTIFIER_NAME = re.compile(
    r"(?i:^(unnamed: ?\d+|index|row|row_?num(ber)?)$|(^|[\W_])(id|uuid|guid)$)|[a-z]I[dD]$"
)
_LEAK_CELLS, _FEWEST_LEAK_ROWS = 400_000, 200
_LEAKING = {"regression": 0.95, "classification": 0.9}
_FEWEST_CHANGES = 15  # of class between neighbouring rows, expected by chance; fewer prove nothing


def is_identifier(column: Column, alone: bool) -> bool:
    """A column that counts 0, 1, 2, ... is taken for row numbers, unless it is all that there is."""
    named_so = not column.name or bool(_IDENTIFIER_NAME.search(column.name))
    if column.type == "number":
        numbers = column.numbers
        if not len(numbers) or (numbers != np.floor(numbers)).any():
            return False
        counts_rows = (
            len(numbers) >= MIN_ROWS_TO_JUDGE and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        )
        return bool((counts_rows and not alone) or (named_so and column.distinct > 0.9 * len(numbers)))
    if column.input.form != "strings":
        return False
    if column.distinct <= 0.9 * column.filled:
        return False
    if column.type == "text" and (any(" " in level for level in column.levels) or is_unspaced_text(column)):
        return False
    return named_so or column.filled >= MIN_ROWS_TO_JUDGE


def only_resembles_identifier(column: Column) -> bool:
    """Strings that a model can still use: names and sentences, or keys that repeat beyond the sample."""
    if column.input.form != "strings":
        return False
    worded = is_unspaced_text(column) or are_phrases(column)
    return column.repeats or (worded and not _IDENTIFIER_NAME.search(column.name))


def is_serial_number(column: Column) -> bool:
    """Whole numbers that never repeat, where so many in so narrow a range would by chance.

    This finds row numbers that start anywhere, or whose rows were shuffled, sampled or filtered.
    """
    if column.type != "number" or column.has_gaps or (count := len(column.numbers)) < MIN_ROWS_TO_JUDGE:
        return False
    if (column.numbers != np.floor(column.numbers)).any() or column.distinct < count:
        return False
    span = np.ptp(column.numbers) + 1
    return bool(count * count / (2 * span) >= 10)  # the repeats to expect


def leaking(columns: Sequence[Column], labels: Labels) -> Iterator[tuple[Column, float]]:
    """The columns that nearly settle the target, each with the share of it that it explains.

    With the rows sorted by such a column, neighbours have nearly the same label. A gap counts as a value.
    """
    most = max(_LEAK_CELLS // max(len(columns), 1), _FEWEST_LEAK_ROWS)
    known = labels.values[:most]
    if len(known) < MIN_ROWS_TO_JUDGE:
        return
    _, classes, sizes = np.unique(known, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return
    if labels.is_regression:
        known = (np.cumsum(sizes) - sizes / 2)[classes]  # ranks, which a few huge values cannot sway
        forced, by_chance = 0.0, 2 * known.var() * len(known)
    else:
        forced = len(sizes) - 1.0
        by_chance = len(known) - (sizes @ sizes) / len(known) - forced
        if by_chance < _FEWEST_CHANGES:
            return
    for column in columns:
        if column.values is not None:
            steps: Any = np.diff(known[np.argsort(labels.of(column, most), kind="stable")])
            changes = steps @ steps if labels.is_regression else np.count_nonzero(steps)
            if (explained := min(1 - (changes - forced) / by_chance, 1.0)) >= _LEAKING[labels.target.task]:
                yield column, float(explained)
