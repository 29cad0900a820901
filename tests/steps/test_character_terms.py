import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from featurizers.errors import FitError, InvalidSpec
from tests.support.tables import assert_same_bits, customers, fit_one, learned

TEXTS = [row["review"] or "" for row in customers()[:80]]
TEXTS += ["配送很快质量不好", "配送が早い。 とても良い", "A  b\0c 😀😀", "é", "", "Ünï-code's"]


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2), (2, 4), (5, 6)])
@pytest.mark.parametrize("analyzer", ["char", "char_wb"])
@pytest.mark.parametrize(("kind", "peer"), [("bag_of_words", CountVectorizer), ("tfidf", TfidfVectorizer)])
def test_equals_scikit_learn_in_a_batch_and_alone(kind, peer, analyzer, ngrams):
    peer = peer(analyzer=analyzer, ngram_range=ngrams).fit(TEXTS[20:])
    step = {"kind": kind, "columns": ["text"], "analyzer": analyzer, "ngrams": ngrams}
    featurizer = fit_one({"text": TEXTS[20:]}, step)
    assert learned(featurizer, "text")["terms"] == peer.get_feature_names_out().tolist()
    found = featurizer.transform({"text": TEXTS}).toarray()
    np.testing.assert_allclose(found, peer.transform(TEXTS).toarray(), atol=1e-14)
    for row in (0, *range(80, len(TEXTS))):
        assert_same_bits(featurizer.transform([{"text": TEXTS[row]}]), found[row : row + 1])


@pytest.mark.parametrize("analyzer", ["char", "char_wb"])
def test_case_accents_and_white_space_have_one_spelling(analyzer):
    step = {"kind": "bag_of_words", "columns": ["text"], "analyzer": analyzer, "ngrams": [2, 3]}
    featurizer = fit_one({"text": ["café in izmir"]}, step)
    found = featurizer.transform({"text": ["CAFE\u0301\tin\r\nİzmir", "café in izmir"]}).toarray()
    np.testing.assert_array_equal(found[0], found[1])
    assert featurizer.transform({"text": [None] * 60}).nnz == 0


def test_what_cannot_work_on_characters_is_refused():
    step = {"kind": "tfidf", "columns": ["text"], "analyzer": "char"}
    with pytest.raises(InvalidSpec, match="work on words"):
        fit_one({"text": TEXTS}, step | {"stop_words": "english"})
    with pytest.raises(FitError, match="has 3 characters"):
        fit_one({"text": ["ab", "c"]}, step | {"ngrams": [3, 4]})
