"""`TfidfVectorizer`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..statistics.terms import FrequenciesOf
from ..steps.text._vocabulary import Vocabulary
from ..steps.text.tfidf import Splitting, TermWeights, Tfidf
from ..text.pattern_terms import is_run_pattern
from ..training.data import Data
from .builder import Builder, Column
from .refusal import Unsupported
from .scalers import floats

_ANY_WORD = r"\w+"  # stands in where terms are not made of words


def tfidf_vectorizer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    for option in ("analyzer", "preprocessor", "tokenizer", "strip_accents"):
        if callable(getattr(fitted, option)):
            raise Unsupported(f"its `{option}` is a function, and a version holds no code")
    if fitted.input != "content":
        raise Unsupported("it reads its texts from files")
    if len(columns) != 1 or builder.feature(columns[0]).form != "strings":
        raise Unsupported("it takes one column of texts, and the sample gives it something else")
    words = fitted.analyzer == "word"
    if words and not is_run_pattern(fitted.token_pattern):
        raise Unsupported(
            f"its `token_pattern` {fitted.token_pattern!r} is not one class of characters repeated, as in "
            r"\b\w\w+\b, \S+ or [a-z]{3,}"
        )
    splitting = Splitting(
        fitted.token_pattern if words else _ANY_WORD, fitted.lowercase, fitted.strip_accents
    )
    terms = sorted(map(str, fitted.vocabulary_))
    positions = np.array([fitted.vocabulary_[term] for term in terms])
    idf = floats(fitted.idf_)[positions] if fitted.use_idf else np.ones(len(terms))
    stop_words = sorted(fitted.get_stop_words() or ()) if words else []
    step = Tfidf(
        analyzer=fitted.analyzer,
        ngrams=fitted.ngram_range,
        stop_words=fitted.stop_words if words and isinstance(fitted.stop_words, str) else stop_words or None,
        binary=fitted.binary,
        sublinear=fitted.sublinear_tf,
        norm=fitted.norm or "none",
    )

    def state_of(at: list[int], data: Data) -> TermWeights:
        vocabulary = Vocabulary(terms, np.zeros(len(terms), np.int64), stop_words, {})
        documents = data.compute(FrequenciesOf(step.counter_for(vocabulary, splitting))).documents
        return TermWeights(replace(vocabulary, documents=documents), None, idf, data.rows, splitting)

    builder.sample.read_as_text(columns[0].name)
    weights = builder.replace(step, columns, state_of)
    return [Column(weights[at].name, sparse=True) for at in positions.argsort()]
