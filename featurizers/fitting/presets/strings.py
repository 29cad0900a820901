"""Tells a column of words from a column of mere levels."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from ...text.character_terms import CharacterAnalyzer
from ...text.terms import Analyzer
from ...text.unspaced import are_unspaced_sentences
from .columns import Column

MANY_LEVELS = 40
# Options of tfidf.
WORDS: dict[str, Any] = {"ngrams": (1, 1)}
WORD_PAIRS: dict[str, Any] = {"ngrams": (1, 2)}
LETTERS: dict[str, Any] = {"analyzer": "char_wb", "ngrams": (3, 4)}
TERM_WEIGHTS: dict[str, Any] = {"min_documents": 2, "sublinear": True}

_RARE_ROWS, _RARE_SHARE = 10, 0.03
_LONG_TEXT = 100  # characters
_TWO_WORDS = re.compile(r"[^\W\d_]{2}.*\s.*[^\W\d_]{2}")
_MOST_READ = 500  # levels
_LONGEST_NAME = 40  # characters


def is_text(column: Column) -> bool:
    """The reader goes by spaces, which Chinese and Japanese sentences do not have."""
    return column.type == "text" or is_unspaced_text(column)


def is_unspaced_text(column: Column) -> bool:
    return column.input.form == "strings" and are_unspaced_sentences(dict(column.levels.items()))


def has_telling_words(column: Column) -> bool:
    """Whether levels that are spelled alike are likely to be alike: titles, free answers, names with typos."""
    return (is_text(column) or _has_rare_phrases(column)) and shared_terms(column, LETTERS, 2) >= 2


def shared_terms(column: Column, options: Mapping[str, Any], enough: int) -> int:
    """How many terms `tfidf` with these options is sure to find in two rows, counted up to `enough`."""
    ngrams = options["ngrams"]
    analyzer = CharacterAnalyzer(ngrams, within_words=True) if "analyzer" in options else Analyzer(ngrams)
    seen: set[str] = set()
    shared: set[str] = set()
    for level, count in islice(column.levels.items(), _MOST_READ):
        terms = set(analyzer.terms(level))
        shared |= terms if count > 1 else terms & seen
        seen |= terms
        if len(shared) >= enough:
            return enough
    return len(shared)


def is_long_text(column: Column, length: int = _LONG_TEXT) -> bool:
    """Whether the texts have words enough to do without runs of letters, which cost more."""
    letters = sum(len(level) * count for level, count in column.levels.items())
    return letters >= length * column.filled and shared_terms(column, WORDS, 100) >= 100


def _has_rare_phrases(column: Column) -> bool:
    """A level with many rows needs no help from those that resemble it."""
    rare = sum(count for count in column.levels.values() if count < _RARE_ROWS)
    if column.distinct <= MANY_LEVELS or rare < _RARE_SHARE * column.filled:
        return False
    return are_phrases(column) or _has_typos(column)


def are_phrases(column: Column) -> bool:
    """Whether most of its many levels have two words or more."""
    levels = list(column.levels)[:: column.distinct // _MOST_READ + 1]
    phrases = sum(bool(_TWO_WORDS.search(level[: 2 * _LONGEST_NAME])) for level in levels)
    return column.distinct > MANY_LEVELS and 2 * phrases >= len(levels)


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
