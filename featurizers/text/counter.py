"""Counts the terms of a frozen vocabulary in texts."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from ..core.blocks import Ints, Sparse, Strings, csr, join_rows
from ..numerics.sparse import count_cells
from .batch import as_arrow
from .character_terms import CharacterAnalyzer
from .pattern_terms import PatternAnalyzer
from .terms import Analyzer
from .tokenizer import split

# Below about this many characters, the fixed cost of the arrays outweighs a loop over the tokens.
_FEW_CHARACTERS = 6000
_FEW_TEXTS = 48
# A dict of more terms than this misses the CPU's cache several times a look-up, and Arrow's table once. But Arrow
# builds its table for each call, which pays only if it is at most so many times the number of look-ups.
_LARGE_VOCABULARY, _TABLE_PAYS_OFF = 50_000, 4


class TermCounter:
    """A function from a column of texts to a sparse block of counts.

    >>> TermCounter(Analyzer(), ["be", "or"])(Strings(["to be or not to be", None])).toarray().tolist()
    [[2.0, 1.0], [0.0, 0.0]]
    """

    def __init__(
        self, analyzer: Analyzer | CharacterAnalyzer | PatternAnalyzer, terms: Sequence[str]
    ) -> None:
        self.analyzer = analyzer
        self.positions = {term: position for position, term in enumerate(terms)}
        # Where terms are tokens as they stand, the look-up alone leaves out lone letters and stop words.
        plain = isinstance(analyzer, Analyzer) and analyzer.is_plain
        self._candidates = split if plain else analyzer.terms

    def __call__(self, column: Strings) -> Sparse:
        if column.codes is not None and len(column.values) > len(column.codes):
            column = Strings(column.to_list())
        texts = column.values
        if len(texts) <= _FEW_TEXTS and sum(map(len, filter(None, texts))) <= _FEW_CHARACTERS:
            counts = self._count_few(texts)
        else:
            counts = join_rows([self._count_many(each) for each in self.analyzer.slices(texts)])
        return counts if column.codes is None else counts[column.codes]

    def _count_few(self, texts: Sequence[str | None]) -> Sparse:
        indices: list[int] = []
        values: list[int] = []
        indptr = [0]
        for text in texts:
            counts = Counter(map(self.positions.get, self._candidates(text or ""), repeat(-1)))
            counts.pop(-1, None)
            known = sorted(counts)
            indices += known
            values += map(counts.__getitem__, known)
            indptr.append(len(indices))
        return csr(
            np.array(values, dtype=np.float64),
            np.array(indices, dtype=np.int32),
            np.array(indptr, dtype=np.int32),
            len(self.positions),
        )

    def _count_many(self, texts: list[str]) -> Sparse:
        terms, codes, rows = self.analyzer.terms_of_texts(texts)
        positions = self._positions_of(terms).take(codes)
        known = np.flatnonzero(positions >= 0)
        return count_cells(rows.take(known), positions.take(known), len(texts), len(self.positions))

    def _positions_of(self, terms: list[str]) -> Ints:
        """-1 for a term that is not in the vocabulary."""
        if not _LARGE_VOCABULARY < len(self.positions) < _TABLE_PAYS_OFF * len(terms):
            return np.fromiter(map(self.positions.get, terms, repeat(-1)), np.int32, len(terms))
        import pyarrow.compute as pc

        found: Ints = pc.index_in(as_arrow(terms), value_set=self._vocabulary).fill_null(-1).to_numpy()
        return found

    @cached_property
    def _vocabulary(self) -> Any:
        return as_arrow(list(self.positions))
