"""Terms as scikit-learn's vectorizers find them, for vocabularies that were learned there."""

import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from .batch import Occurrences, slices

_SLICE_TERMS = 1 << 20
_SPACES = re.compile(r"\s\s+")
# One class of characters, repeated, between two \b or none. A version can be uploaded, and such a pattern takes
# linear time on any text.
_RUN = re.compile(
    r"(?:\(\?u\))?(\\b)?(?P<set>\\[wdS]|\[(?:[^\[\]\\]|\\.){1,200}\])"
    r"(?:(?P<more>(?P=set){0,8})\+|\{(?P<least>[1-9]),\})(?(1)\\b)"
)


def is_run_pattern(pattern: str) -> bool:
    r"""Whether a `token_pattern` is one that a version may hold.

    >>> is_run_pattern(r"(?u)\b\w\w+\b"), is_run_pattern("[a-z']{3,}"), is_run_pattern("(a+)+b")
    (True, True, False)
    """
    return _RUN.fullmatch(pattern) is not None


@cache
def word_characters() -> list[range]:
    r"""The code points of Python's `\w`."""
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    return [range(*run.span()) for run in re.finditer(r"\w+", everything)]


@dataclass(frozen=True)
class PatternAnalyzer:
    r"""Unlike our own analyzers, it follows the Unicode tables of the Python that runs it, as scikit-learn does.

    >>> PatternAnalyzer("word", (1, 2), r"\w+", frozenset({"of"}), True, "ascii").terms("A cup of Café")
    ['a', 'cup', 'cafe', 'a cup', 'cup cafe']
    """

    unit: Literal["word", "char", "char_wb"]
    ngrams: tuple[int, int]
    pattern: str  # of a word
    stop_words: frozenset[str]
    lowercase: bool
    accents: Literal["ascii", "unicode"] | None  # how they are stripped

    def terms(self, text: str) -> list[str]:
        text = self._prepared(text)
        if self.unit == "char":
            return self._runs(_SPACES.sub(" ", text))
        if self.unit == "char_wb":
            return [term for word in text.split() for term in self._runs(f" {word} ") or [f" {word} "]]
        words = [word for word in re.findall(self.pattern, text) if word not in self.stop_words]
        if self.ngrams[1] == 1:
            return words
        return [
            " ".join(words[at : at + size]) for size in self._sizes for at in range(len(words) - size + 1)
        ]

    def slices(self, texts: Sequence[str | None]) -> Iterator[list[str]]:
        return slices(texts, _SLICE_TERMS // self.ngrams[1])

    def terms_of_texts(self, texts: list[str]) -> Occurrences:
        found = [*map(self.terms, texts)]
        terms = [term for each in found for term in each]
        return Occurrences(terms, np.arange(len(terms)), np.arange(len(texts)).repeat([*map(len, found)]))

    @property
    def shortest_word(self) -> int | None:
        """None unless a word is a whole run of word characters."""
        run = _RUN.fullmatch(self.pattern)
        if run is None or run["set"] != r"\w":
            return None
        return int(run["least"] or 1 + run["more"].count("w"))

    @property
    def _sizes(self) -> range:
        return range(self.ngrams[0], self.ngrams[1] + 1)

    def _runs(self, text: str) -> list[str]:
        return [text[at : at + size] for size in self._sizes for at in range(len(text) - size + 1)]

    def _prepared(self, text: str) -> str:
        text = text.lower() if self.lowercase else text
        if self.accents is None or text.isascii():
            return text
        # One character at a time, since putting a long run of marks in order takes quadratic time.
        parts = "".join([unicodedata.normalize("NFKD", each) for each in text])
        if self.accents == "ascii":
            return parts.encode("ascii", "ignore").decode()
        return "".join([each for each in parts if not unicodedata.combining(each)])
