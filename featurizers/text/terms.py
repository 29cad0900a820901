"""From tokens to terms: stop words, numbers, lemmas and n-grams."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from .batch import Occurrences, as_arrow, slices, tokenize_all
from .tokenizer import tokenize

Numbers: TypeAlias = Literal["keep", "magnitude", "drop"]


@dataclass(frozen=True)
class Analyzer:
    """A token becomes a word or is dropped. A term is a run of the words that are left, joined by spaces.

    >>> Analyzer((1, 2), frozenset({"of"}), "magnitude", {"boxes": "box"}).terms("250 boxes of tea")
    ['1e2', 'box', 'tea', '1e2 box', 'box tea']
    """

    ngrams: tuple[int, int] = (1, 1)
    stop_words: frozenset[str] = frozenset()
    numbers: Numbers = "keep"
    lemmas: Mapping[str, str] = field(default_factory=dict)

    def words(self, tokens: list[str]) -> list[str]:
        """Each token's word, which is empty if it is dropped."""
        words, stop_words, lemma = tokens, self.stop_words, self.lemmas.get
        if self.lemmas:
            words = [token if token in stop_words else lemma(token, token) for token in words]
        if stop_words:
            words = ["" if word in stop_words else word for word in words]
        if self.numbers != "keep":
            words = [self._number(word) if word.isdecimal() else word for word in words]
        return words

    def terms(self, text: str) -> list[str]:
        words = list(filter(None, self.words(tokenize(text))))
        shortest, longest = self.ngrams
        terms = words.copy() if shortest == 1 else []
        for size in range(max(shortest, 2), longest + 1):
            terms += map(" ".join, zip(*(words[start:] for start in range(size)), strict=False))
        return terms

    @property
    def is_plain(self) -> bool:
        """Whether terms are tokens as they stand."""
        return self.ngrams == (1, 1) and not self.lemmas and self.numbers != "magnitude"

    def slices(self, texts: Sequence[str | None]) -> Iterator[list[str]]:
        return slices(texts)

    def terms_of_texts(self, texts: list[str]) -> Occurrences:
        return self.terms_of_all(tokenize_all(texts))

    def terms_of_all(self, tokens: Occurrences) -> Occurrences:
        """What `terms` gives for each text, in no particular order."""
        words, (shortest, longest) = self.words(tokens.words), self.ngrams
        if longest == 1:
            return tokens._replace(words=words)
        return runs_of(distinct_words(tokens._replace(words=words)), shortest, longest, " ")

    def _number(self, digits: str) -> str:
        if self.numbers == "drop":
            return ""
        zeros = next((at for at, digit in enumerate(digits) if int(digit)), None)
        return "0" if zeros is None else f"1e{len(digits) - zeros - 1}"


def runs_of(units: Occurrences, shortest: int, longest: int, between: str) -> Occurrences:
    """The n-grams of each text's words or characters, of which each is listed once."""
    (words, codes, rows), found = units, [units]
    starts = np.arange(len(codes))
    for last in range(1, longest):
        shorter = found[-1]
        fits = np.flatnonzero(rows[last:] == rows[: max(len(rows) - last, 0)])
        prefixes, starts = shorter.codes[starts.searchsorted(fits) if last > 1 else fits], fits
        keys, numbered = np.unique(prefixes * len(words) + codes[starts + last], return_inverse=True)
        pairs = zip(*(each.tolist() for each in np.divmod(keys, max(len(words), 1))), strict=True)
        terms = [f"{shorter.words[prefix]}{between}{words[word]}" for prefix, word in pairs]
        found.append(Occurrences(terms, numbered, rows[starts]))
    return _joined(found[shortest - 1 :])


def distinct_words(found: Occurrences) -> Occurrences:
    """The same occurrences, with each word listed once and without the empty one."""
    numbered = as_arrow(["", *found.words]).dictionary_encode()
    codes = (numbered.indices.to_numpy()[1:].astype(np.intp) - 1).take(found.codes)
    kept = codes >= 0
    return Occurrences(numbered.dictionary[1:].to_pylist(), codes[kept], found.rows[kept])


def _joined(parts: Sequence[Occurrences]) -> Occurrences:
    words: list[str] = []
    codes = []
    for part in parts:
        codes.append(part.codes + len(words))
        words += part.words
    return Occurrences(words, np.concatenate(codes), np.concatenate([part.rows for part in parts]))
