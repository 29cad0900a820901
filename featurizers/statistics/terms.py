"""Exact counts of terms: how often each occurs, and in how many documents."""

from dataclasses import dataclass, replace
from functools import reduce
from zlib import crc32

import numpy as np

from ..core.blocks import Floats, Ints, Sparse
from ..core.limits import Limits
from ..numerics.sparse import count_cells
from ..text.batch import Occurrences, tokenize_all
from ..text.character_terms import CharacterAnalyzer
from ..text.counter import TermCounter
from ..text.terms import Analyzer, distinct_words
from . import Batch

_HASH_FACTOR = -0x61C8864680B583EB  # odd, so that a product which overflows loses no bits


@dataclass(frozen=True)
class Frequencies:
    """For each feature of a block of counts. A missing count adds nothing."""

    occurrences: Floats
    documents: Ints

    @classmethod
    def of(cls, counts: Sparse) -> "Frequencies":
        present, width = counts.data > 0, counts.shape[1]
        values, indices = counts.data[present], counts.indices[present]
        occurrences = np.bincount(indices, values, width).astype(np.float64, copy=False)
        return cls(occurrences, np.bincount(indices, minlength=width))


@dataclass(frozen=True)
class FrequenciesOf:
    """Of a sparse block of counts or, with a counter, of its terms in a column of texts."""

    counter: TermCounter | None = None

    def summarize(self, batch: Batch) -> Frequencies:
        return Frequencies.of(batch.values if self.counter is None else self.counter(batch.values[0]))

    def merge(self, earlier: Frequencies, later: Frequencies) -> Frequencies:
        return Frequencies(earlier.occurrences + later.occurrences, earlier.documents + later.documents)


@dataclass(frozen=True)
class TermCounts:
    positions: dict[str, int]  # of each term in `frequencies`, in that order
    frequencies: Frequencies
    lemmas: dict[str, str]  # of the tokens that were seen


@dataclass(frozen=True)
class TermCountsOf:
    """Every term of one column of texts."""

    name: str
    analyzer: Analyzer | CharacterAnalyzer
    language: str | None  # of the lemmas
    limits: Limits

    def summarize(self, batch: Batch) -> TermCounts:
        return reduce(self.merge, map(self._count, self.analyzer.slices(batch.values[0].to_list())))

    def merge(self, earlier: TermCounts, later: TermCounts) -> TermCounts:
        positions = earlier.positions
        places = np.array([positions.setdefault(term, len(positions)) for term in later.positions], np.intp)
        self.check(len(positions))
        old, new = earlier.frequencies, later.frequencies
        added = (0, len(positions) - len(old.documents))
        merged = Frequencies(np.pad(old.occurrences, added), np.pad(old.documents, added))
        merged.occurrences[places] += new.occurrences
        merged.documents[places] += new.documents
        earlier.lemmas.update(later.lemmas)
        return TermCounts(positions, merged, earlier.lemmas)

    def _count(self, texts: list[str]) -> TermCounts:
        if self.language is not None and isinstance(self.analyzer, Analyzer):
            tokens, lemmas = self.tokens_and_lemmas(texts)
            found = replace(self.analyzer, lemmas=lemmas).terms_of_all(tokens)
        else:
            found, lemmas = self.analyzer.terms_of_texts(texts), {}
        terms, codes, rows = distinct_words(found)
        self.check(len(terms))
        frequencies = Frequencies.of(count_cells(rows, codes, len(texts), len(terms)))
        return TermCounts({term: position for position, term in enumerate(terms)}, frequencies, lemmas)

    def tokens_and_lemmas(self, texts: list[str]) -> tuple[Occurrences, dict[str, str]]:
        tokens = tokenize_all(texts)
        if self.language is None:
            return tokens, {}
        from ..text.lemmas import lemmas_of

        return tokens, lemmas_of(set(tokens.words), self.language)

    def check(self, terms: int) -> None:
        self.limits.check(
            "max_vocabulary",
            terms,
            f"The number of distinct terms in {self.name!r}",
            "They are counted before `min_count` and `max_features` apply. Use shorter `ngrams`, "
            "`stop_words`, `numbers: drop`, or fewer rows.",
        )


@dataclass(frozen=True)
class NgramHashesOf:
    """Refuses too many word n-grams before they are spelled out, which takes 30 times the memory.

    Terms that share a hash count once, so this refuses nothing that `counts` would take.
    """

    counts: TermCountsOf
    analyzer: Analyzer

    def summarize(self, batch: Batch) -> Ints:
        slices = self.analyzer.slices(batch.values[0].to_list())
        return reduce(self.merge, (hashes for texts in slices for hashes in self._hashes_by_size(texts)))

    def merge(self, earlier: Ints, later: Ints) -> Ints:
        hashes = np.concatenate([earlier, later])
        if len(hashes) > self.counts.limits.max_vocabulary:
            hashes.sort()
            hashes = hashes[np.append(True, hashes[1:] != hashes[:-1])]
            self.counts.check(len(hashes))
        return hashes

    def _hashes_by_size(self, texts: list[str]) -> list[Ints]:
        tokens, lemmas = self.counts.tokens_and_lemmas(texts)
        kept = replace(self.analyzer, lemmas=lemmas).words(tokens.words)
        words, codes, rows = distinct_words(tokens._replace(words=kept))
        single = np.array([crc32(word.encode()) for word in words], np.intp)[codes]
        found, runs = [single], single
        for last in range(1, self.analyzer.ngrams[1]):
            runs = (runs[:-1] + 1) * _HASH_FACTOR + single[last:]
            found.append(runs[rows[last:] == rows[:-last]])
        return found[self.analyzer.ngrams[0] - 1 :]
