from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...core.features import NUMERIC, Feature, Inputs, Output, group_positions
from ...errors import FitError, InvalidSpec, require
from ...program import Node, ops
from ...program.primitives import CountTerms, Prune
from ...statistics.terms import FrequenciesOf
from ...text.counter import TermCounter
from ...text.pattern_terms import PatternAnalyzer, is_run_pattern
from ...training.data import Data
from ._vocabulary import Vocabulary, VocabularyStep, check_vocabulary, probe_of, term_outputs


@dataclass(frozen=True)
class Splitting:
    """How an imported vectorizer finds its terms."""

    pattern: str
    lowercase: bool
    accents: Literal["ascii", "unicode"] | None


@dataclass(frozen=True)
class TermWeights:
    vocabulary: Vocabulary | None  # of a text
    chosen: Ints | None  # of a block of counts: the positions that stay
    idf: Floats
    corpus_rows: int
    splitting: Splitting | None = None


class Tfidf(VocabularyStep):
    """Count the terms of each text, weight them by how rare they are, and scale each row to length one.

    Terms are found as in `bag_of_words`. With N texts, of which n have the term, the `smooth` weight is
    ln((1 + N) / (1 + n)) + 1, and the `plain` one is ln(N / (n + 1)), or 0 if that is negative. With
    `idf_dataset`, N and n come from the column of the same name in that dataset, and the terms from training.

    It also takes counts, if `columns` names them: a block, or plain columns, which count as one block. Their
    names stay. `analyzer`, `ngrams`, `stop_words`, `lemmatize` and `numbers` apply to text alone. A negative count
    fails the fit, and is missing at transform.

    Unlike scikit-learn's `TfidfVectorizer`, whose values it otherwise gives, this has the tokenizer of
    `bag_of_words`, and `plain` is not `smooth_idf=False`.

    >>> rows = [{"note": "good tea"}, {"note": "cold tea"}]
    >>> featurizer = fit(rows, steps=[{"kind": "tfidf", "columns": ["note"]}])
    >>> featurizer.feature_names, featurizer.transform(rows).toarray().round(2).tolist()
    (['note:cold', 'note:good', 'note:tea'], [[0.0, 0.81, 0.58], [0.81, 0.0, 0.58]])
    """

    kind: Literal["tfidf"] = "tfidf"
    idf: Literal["smooth", "plain"] = Field(default="smooth", description="The formula of a term's weight.")
    norm: Literal["l2", "l1", "none"] = Field(
        default="l2", description="Scale each row by its Euclidean length, by its sum, or not at all."
    )
    sublinear: bool = Field(default=False, description="Use 1 + ln(count) in place of the count.")
    idf_dataset: str | None = Field(
        default=None, min_length=1, description="The id of a larger dataset from which to take the weights."
    )

    example = {"kind": "tfidf", "columns": ["review"], "min_count": 2}
    takes = NUMERIC | VocabularyStep.takes
    forms = ("strings", "sparse")
    not_in_fingerprint = frozenset({"idf_dataset"})

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        return group_positions([_block_of(feature) for feature in features])

    def fit(self, data: Data) -> TermWeights:
        vocabulary, chosen = None, None
        if data.form == "strings":
            vocabulary = self._learn_vocabulary(data)
            documents = vocabulary.documents
        else:
            _refuse_negative(data)
            frequencies = data.compute(FrequenciesOf())
            chosen = self._commonest(self._frequent(frequencies), frequencies, data.inputs.features[0].column)
            documents = frequencies.documents[chosen]
        if self.idf_dataset is not None:
            data = _corpus(data, self.idf_dataset)
            counter = None if vocabulary is None else self.counter(vocabulary)
            documents = data.compute(FrequenciesOf(counter)).documents
            documents = documents if chosen is None else documents[chosen]
            if not documents.any():
                raise FitError(
                    "No row of `idf_dataset` has any of the terms. Check that it is the right dataset."
                )
        if self.idf == "smooth":
            idf = np.log((1 + data.rows) / (1 + documents)) + 1
        else:
            idf = np.maximum(np.log(data.rows / (documents + 1)), 0.0)
        return TermWeights(vocabulary, chosen, idf, data.rows)

    def outputs(self, state: TermWeights, inputs: Inputs) -> list[Output]:
        if state.vocabulary is not None:
            return term_outputs(state.vocabulary)
        return [Output("replaced", position, form="sparse") for position in _chosen(state).tolist()]

    def lower(self, state: TermWeights, x: Node, inputs: Inputs) -> Node:
        if state.vocabulary is not None:
            counter = self.counter_for(state.vocabulary, state.splitting)
            counts: Node = CountTerms((x,), len(state.idf), counter, inputs.names[0], sparse=True)
            weighted = self._weighted(counts, state.idf)
            return weighted if state.idf.all() else Prune((weighted,), weighted.width, sparse=True)
        counts = x[_chosen(state)]
        negative = counts < 0
        return ops.where(negative, np.inf, self._weighted(ops.where(negative, np.nan, counts), state.idf))

    def counter_for(self, vocabulary: Vocabulary, splitting: Splitting | None) -> TermCounter:
        if splitting is None:
            return self.counter(vocabulary)
        stop_words = frozenset(vocabulary.stop_words)
        analyzer = PatternAnalyzer(self.analyzer, self.ngrams, stop_words=stop_words, **vars(splitting))
        return TermCounter(analyzer, vocabulary.terms)

    def _weighted(self, counts: Node, idf: Floats) -> Node:
        if self.binary:
            counts = ops.apply("sign", counts)
        if self.sublinear:
            counts = ops.where(ops.equal(counts, 0), 0.0, 1 + ops.log(counts))
        return counts * idf if self.norm == "none" else ops.unit_length(counts * idf, self.norm)

    def explain(self, state: TermWeights, inputs: Inputs) -> dict[str, Any]:
        weights = {"idf": state.idf, "corpus_rows": state.corpus_rows}
        weights |= vars(state.splitting) if state.splitting else {}
        if state.vocabulary is not None:
            return {"columns": {inputs.names[0]: vars(state.vocabulary) | weights}}
        names = [inputs.names[position] for position in _chosen(state).tolist()]
        block = _block_of(inputs.features[0])
        if block is None:
            return {
                "columns": {name: weights | {"idf": idf} for name, idf in zip(names, state.idf, strict=True)}
            }
        return {"columns": {block: {"terms": [name[len(block) + 1 :] for name in names]} | weights}}

    def check(self, state: TermWeights, inputs: Inputs) -> None:
        require((state.vocabulary is not None) == (inputs.form == "strings"), "texts alone have a vocabulary")
        if state.vocabulary is not None:
            check_vocabulary(state.vocabulary)
            require(not state.splitting or is_run_pattern(state.splitting.pattern), "a word is a plain run")
        else:
            bounded = np.concatenate(([-1], _chosen(state), [len(inputs)]))
            require(len(bounded) > 2 and (np.diff(bounded) > 0).all(), "the kept counts are inputs, in order")
        width = len(state.vocabulary.terms if state.vocabulary else _chosen(state))
        require(state.idf.shape == (width,), "each term has a weight")
        require((np.isfinite(state.idf) & (state.idf >= 0)).all(), "weights are finite and not negative")

    def probe_text(self, state: TermWeights) -> str | None:
        return probe_of(state.vocabulary) if state.vocabulary else None


def _block_of(feature: Feature) -> str | None:
    """None for a plain column of numbers."""
    return feature.column if feature.form == "strings" or feature.name != feature.column else None


def _chosen(state: TermWeights) -> Ints:
    assert state.chosen is not None
    return state.chosen


def _refuse_negative(data: Data) -> None:
    for position in np.flatnonzero(data.ranges().min < 0)[:1].tolist():
        name = data.names[position]
        raise FitError(
            f"{name!r} has negative values, and tfidf takes texts or counts. Leave it out of the step.",
            column=name,
            code="negative_values",
        )


def _corpus(data: Data, dataset: str) -> Data:
    if any(feature.register.source >= 0 for feature in data.inputs.features if feature.form != "strings"):
        raise InvalidSpec(
            "`idf_dataset` cannot weight counts that an earlier step made. Give tfidf the text itself."
        )
    try:
        return data.corpus(dataset)
    except FitError as error:
        raise FitError(f"In `idf_dataset`: {error.detail}", code=error.code, errors=error.errors) from error
