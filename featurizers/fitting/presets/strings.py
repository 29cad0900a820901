"""Tells a column of words from a column of mere levels."""

import re
from itertools import islice

from ...text.unspaced import are_unspaced_sentences
from .columns import Column

MANY_LEVELS = 40
_TWO_WORDS = re.compile(r"[^\W\d_]{2}.*\s.*[^\W\d_]{2}")
_MOST_READ = 500  # levels
_LONGEST_NAME = 40  # characters


def is_text(column: Column) -> bool:
    """The reader goes by spaces, which Chinese and Japanese sentences do not have."""
    return column.type == "text" or is_unspaced_text(column)


def is_unspaced_text(column: Column) -> bool:
    return column.input.form == "strings" and are_unspaced_sentences({**column.levels})


def has_telling_words(column: Column) -> bool:
    """Whether levels that are spelled alike are likely to be alike: titles, free answers, names with typos."""
    if is_text(column):
        return True
    if column.distinct <= MANY_LEVELS:
        return False
    levels = list(column.levels)[:: column.distinct // _MOST_READ + 1]
    phrases = sum(bool(_TWO_WORDS.search(level[: 2 * _LONGEST_NAME])) for level in levels)
    return 2 * phrases >= len(levels) or _has_typos(column)


def _has_typos(column: Column) -> bool:
    """Whether many rare levels are one letter away from a level that is far more common."""
    names = {level: count for level, count in column.levels.items() if 5 <= len(level) <= _LONGEST_NAME}
    words = {level: count for level, count in names.items() if not re.search(r"\d", level)}
    common = islice((level for level, count in words.items() if count >= 10), _MOST_READ)
    known = {each for level in common for each in _near(level)}
    rare = list(islice((level for level, count in words.items() if count <= 2), _MOST_READ))
    return sum(not known.isdisjoint(_near(level)) for level in rare) >= max(len(rare) / 4, 10)


def _near(level: str) -> list[str]:
    folded = level.casefold()
    return [folded[:at] + folded[at + 1 :] for at in range(len(folded) + 1)]


def mean_length(column: Column) -> float:
    return sum(len(level) * count for level, count in column.levels.items()) / sum(column.levels.values())
