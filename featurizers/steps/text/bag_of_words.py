from typing import Any, Literal

from ...core.features import Inputs, Output
from ...program import Node, ops
from ...training.data import Data
from ._vocabulary import Vocabulary, VocabularyStep, check_vocabulary, probe_of, term_outputs


class BagOfWords(VocabularyStep):
    """Count the terms of each text, as a sparse block with one feature a term.

    Text is put in NFC and lower case. A token is a run of two or more letters, digits, `_` and combining
    marks, so `3.75` gives `75`. Scripts without spaces, such as Chinese and Thai, give overlapping pairs of
    characters. Stop words go before n-grams are formed. A missing text is an empty one, and a text with no
    known term gives zeros and the warning `no_known_terms`. Each column has its own vocabulary.

    With `analyzer: char`, a term is a run of characters instead, which copes with typos, codes and scripts without
    spaces. Punctuation counts, and any run of white space is one space. `char_wb` takes the runs inside each word,
    with a space at both its ends. `ngrams` of [2, 4] suit most languages, and [1, 2] Chinese and Japanese.

    The stop words and lemmas are frozen into the version, so no later release of a library changes a count.
    The lemmas cover the forms seen in training, and the other forms that simplemma's dictionary lists for
    the vocabulary's words. A word goes if it or its lemma is a stop word.

    Unlike scikit-learn's `CountVectorizer`, this keeps words with combining marks whole (Hindi, Tamil),
    reads both Unicode spellings of `é` alike, lowers `İ` to `i`, and tokenizes the stop words too: `Don't`
    stops `don`. Ties for `max_features` go to the term that sorts first.

    >>> rows = [{"note": "Good tea, good price"}, {"note": "Cold tea"}]
    >>> featurizer = fit(rows, steps=[{"kind": "bag_of_words", "columns": ["note"]}])
    >>> featurizer.feature_names
    ['note:cold', 'note:good', 'note:price', 'note:tea']
    >>> featurizer.transform([{"note": "Good, GOOD green tea"}]).toarray().tolist()
    [[0.0, 2.0, 0.0, 1.0]]
    """

    kind: Literal["bag_of_words"] = "bag_of_words"

    example = {"kind": "bag_of_words", "columns": ["review"], "min_count": 2, "ngrams": [1, 2]}
    forms = ("strings",)
    always_finite = True

    def fit(self, data: Data) -> Vocabulary:
        return self._learn_vocabulary(data)

    def outputs(self, state: Vocabulary, inputs: Inputs) -> list[Output]:
        return term_outputs(state, self.binary)

    def lower(self, state: Vocabulary, x: Node, inputs: Inputs) -> Node:
        counts = self._counts(state, x, inputs.names[0])
        return ops.apply("sign", counts) if self.binary else counts

    def explain(self, state: Vocabulary, inputs: Inputs) -> dict[str, Any]:
        return {"columns": {inputs.names[0]: vars(state)}}

    def check(self, state: Vocabulary, inputs: Inputs) -> None:
        check_vocabulary(state)

    def probe_text(self, state: Vocabulary) -> str:
        return probe_of(state)
