"""Terms that are runs of characters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..numerics.sparse import spans
from .batch import Occurrences, as_arrow, slices
from .terms import runs_of
from .tokenizer import code_points, to_nfc

_SLICE_TERMS = 1 << 21  # bounds the memory of a batch, in which each character starts several terms


@dataclass(frozen=True)
class CharacterAnalyzer:
    """Text is put in NFC and lower case, and a run of white space is one space.

    >>> CharacterAnalyzer((2, 2), within_words=False).terms("A  tea")
    ['a ', ' t', 'te', 'ea']
    >>> CharacterAnalyzer((4, 5), within_words=True).terms("A  tea")
    [' a ', ' tea', 'tea ', ' tea ']
    """

    ngrams: tuple[int, int]
    within_words: bool

    def terms(self, text: str) -> list[str]:
        if self.within_words:
            return [term for word in _words(text) for term in self._of_word(word)]
        return self._runs(" ".join(_words(text)))

    def slices(self, texts: Sequence[str | None]) -> Iterator[list[str]]:
        return slices(texts, _SLICE_TERMS // self.ngrams[1])

    def terms_of_texts(self, texts: list[str]) -> Occurrences:
        """What `terms` gives for each text, in no particular order."""
        words = [*map(_words, texts)]
        if not self.within_words:
            joined = [*map(" ".join, words)]
            points, codes = np.unique(code_points("".join(joined)), return_inverse=True)
            rows = np.arange(len(texts)).repeat([*map(len, joined)])
            return runs_of(Occurrences([*map(chr, points.tolist())], codes, rows), *self.ngrams, "")
        numbered = as_arrow([*chain.from_iterable(words)]).dictionary_encode()
        terms, codes = [*map(self._of_word, numbered.dictionary.to_pylist())], numbered.indices.to_numpy()
        sizes = np.array([*map(len, terms)], dtype=np.intp)
        places, owners = spans((sizes.cumsum() - sizes)[codes], sizes[codes])
        rows = np.arange(len(texts)).repeat([*map(len, words)])
        return Occurrences([*chain.from_iterable(terms)], places, rows[owners])

    def _of_word(self, word: str) -> list[str]:
        """A word that is too short for any run counts whole."""
        return self._runs(f" {word} ") or [f" {word} "]

    def _runs(self, text: str) -> list[str]:
        sizes = range(self.ngrams[0], self.ngrams[1] + 1)
        return [text[start : start + size] for size in sizes for start in range(len(text) - size + 1)]


def _words(text: str) -> list[str]:
    return to_nfc(text).replace("İ", "i").lower().split()
