"""What `bag_of_words` and `tfidf` share: their options, and learning and counting a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Ints
from ...core.features import Feature, Output
from ...errors import FitError, require
from ...program import Node
from ...program.primitives import CountTerms
from ...statistics.terms import Frequencies, NgramHashesOf, TermCountsOf
from ...step import Step
from ...text.character_terms import CharacterAnalyzer
from ...text.counter import TermCounter
from ...text.terms import Analyzer, Numbers
from ...text.tokenizer import tokenize
from ...training.data import Data

_PROBED = 8

NgramSize = Annotated[int, Field(ge=1, le=8)]


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]  # in the order of their code points
    documents: Ints  # how many training texts have each
    stop_words: list[str]
    lemmas: dict[str, str]


class VocabularyStep(Step):
    min_count: int = Field(default=1, ge=1, description="Leave out terms that occur fewer times in all.")
    min_documents: int = Field(default=1, ge=1, description="Leave out terms that are in fewer texts.")
    max_features: int | None = Field(
        default=None, ge=1, description="Keep this many of the commonest terms of each column."
    )
    analyzer: Literal["word", "char", "char_wb"] = Field(
        default="word",
        description="What a term is a run of: words, characters, or characters within a word and its two ends.",
    )
    ngrams: tuple[NgramSize, NgramSize] = Field(
        default=(1, 1),
        description="The fewest and the most words or characters of a term: [1, 2] adds pairs.",
    )
    stop_words: list[str] | Literal["english"] | None = Field(
        default=None, description='Words to leave out, or "english" for scikit-learn\'s list.'
    )
    lemmatize: str | None = Field(
        default=None,
        max_length=16,
        description="A language code such as `en`: count each word under its dictionary form.",
    )
    numbers: Numbers = Field(
        default="keep",
        description="For tokens of digits alone. `magnitude` counts 100 to 999 as `1e2`, and so on.",
    )
    binary: bool = Field(default=False, description="Count a term at most once in a text.")

    later_parameters = frozenset({"analyzer"})
    takes = frozenset({"text", "category"})
    default_types = frozenset({"text"})

    @model_validator(mode="after")
    def _ngrams_rise(self) -> Self:
        if self.ngrams[0] > self.ngrams[1]:
            raise ValueError("`ngrams` is [fewest, most] words, so the first cannot be the larger")
        if self.analyzer != "word" and (self.stop_words or self.lemmatize or self.numbers != "keep"):
            raise ValueError(
                "`stop_words`, `lemmatize` and `numbers` work on words. Remove them, or `analyzer`"
            )
        return self

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        return [[position] for position in range(len(features))]

    def counter(self, vocabulary: Vocabulary) -> TermCounter:
        return TermCounter(self._analyzer(vocabulary.stop_words, vocabulary.lemmas), vocabulary.terms)

    def _analyzer(self, stop_words: list[str], lemmas: dict[str, str]) -> Analyzer | CharacterAnalyzer:
        if self.analyzer == "word":
            return Analyzer(self.ngrams, frozenset(stop_words), self.numbers, lemmas)
        return CharacterAnalyzer(self.ngrams, within_words=self.analyzer == "char_wb")

    def _learn_vocabulary(self, data: Data) -> Vocabulary:
        if self.lemmatize is not None:
            from ...text.lemmas import check_language

            check_language(self.lemmatize)
        name, stop_words = data.names[0], self._stop_words()
        counting = TermCountsOf(name, self._analyzer(stop_words, {}), self.lemmatize, data.limits)
        if isinstance(counting.analyzer, Analyzer) and self.ngrams[1] > 1:
            data.compute(NgramHashesOf(counting, counting.analyzer))
        counts = data.compute(counting)
        if not counts.positions and self.analyzer != "word":
            detail = f"No text of {name!r} has {self.ngrams[0]} characters. Lower `ngrams`."
            raise FitError(detail, column=name, code="no_terms")
        if not counts.positions:
            raise FitError(
                f"{name!r} has no terms. A word has two or more letters or digits and is not a stop word, and "
                f"a term needs {self.ngrams[0]} of them. For short codes, use one_hot.",
                column=name,
                code="no_terms",
            )
        seen, frequencies = list(counts.positions), counts.frequencies
        candidates = sorted(self._frequent(frequencies).tolist(), key=seen.__getitem__)
        chosen = self._commonest(np.array(candidates, dtype=np.intp), frequencies, name)
        data.limits.check(
            "max_features",
            len(chosen),
            f"The number of terms in {name!r}",
            "Set `min_count` or `max_features`.",
        )
        terms = [seen[position] for position in chosen.tolist()]
        lemmas = self._frozen_lemmas(terms, stop_words, counts.lemmas)
        return Vocabulary(terms, frequencies.documents[chosen], stop_words, lemmas)

    def _frequent(self, frequencies: Frequencies) -> Ints:
        # The defaults leave out nothing, not even a feature of a block of counts that is always zero.
        often = (frequencies.occurrences >= self.min_count) | (self.min_count == 1)
        widely = (frequencies.documents >= self.min_documents) | (self.min_documents == 1)
        return np.flatnonzero(often & widely)

    def _commonest(self, candidates: Ints, frequencies: Frequencies, name: str) -> Ints:
        """Up to `max_features` of the candidates, in their order. Ties go to the earlier."""
        if not len(candidates):
            raise FitError(
                f"No term of {name!r} is common enough: the commonest occur {frequencies.occurrences.max():,.0f} "
                f"times, and in {frequencies.documents.max():,} texts. Lower `min_count` or `min_documents`.",
                column=name,
                code="no_terms",
            )
        counts = (frequencies.documents if self.binary else frequencies.occurrences)[candidates]
        return candidates[np.sort(np.argsort(-counts, kind="stable")[: self.max_features])]

    def _stop_words(self) -> list[str]:
        if isinstance(self.stop_words, str):
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            return sorted(ENGLISH_STOP_WORDS)
        return sorted({token for entry in self.stop_words or () for token in tokenize(entry)})

    def _frozen_lemmas(self, terms: list[str], stop_words: list[str], seen: dict[str, str]) -> dict[str, str]:
        """Every form that bears on a count: from training, and from the dictionary for texts yet to come."""
        if self.lemmatize is None:
            return {}
        from ...text.lemmas import forms_of, lemmas_of

        words = {word for term in terms for word in term.split(" ")}
        wanted = words.union(stop_words)
        lemmas = lemmas_of(forms_of(wanted, self.lemmatize) | words, self.lemmatize) | seen
        return {form: lemma for form, lemma in sorted(lemmas.items()) if lemma in wanted or form in words}

    def _counts(self, vocabulary: Vocabulary, x: Node, name: str) -> Node:
        return CountTerms((x,), len(vocabulary.terms), self.counter(vocabulary), name, sparse=True)


def term_outputs(vocabulary: Vocabulary, indicator: bool = False) -> list[Output]:
    return [Output("expanded", 0, f":{term}", "sparse", indicator) for term in vocabulary.terms]


def check_vocabulary(vocabulary: Vocabulary) -> None:
    terms = vocabulary.terms
    require(
        terms and all(a < b for a, b in pairwise(["", *terms])), "there are terms, in order and each once"
    )
    require(vocabulary.documents.shape == (len(terms),), "each term has its count of documents")


def probe_of(vocabulary: Vocabulary) -> str:
    """Some terms, stop words and forms, with punctuation, and some of them again in capitals."""
    lists = [vocabulary.terms, vocabulary.stop_words, list(vocabulary.lemmas)]
    spread = [word for words in lists for word in words[:: len(words) // _PROBED + 1]]
    return ", ".join([*spread, *map(str.upper, spread[::2])])
