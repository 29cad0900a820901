import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import featurizers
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


REVIEWS = {
    "chinese": ([f"配送{a}快质量{b}好" for a in "很不太真挺" for b in "很不太真超"], "质量"),
    "japanese": (
        [
            f"{a}が{b}です"
            for a in ("配送", "対応", "品質", "梱包", "値段")
            for b in ("早い", "遅い", "良い", "悪い", "丁寧")
        ],
        "配送",
    ),
}


@pytest.mark.parametrize("language", REVIEWS)
@pytest.mark.parametrize(("distinct", "repeats"), [(25, 1), (25, 8), (4, 30)])
def test_a_default_fit_gives_short_reviews_text_features(language, distinct, repeats):
    reviews, word = REVIEWS[language]
    featurizer = featurizers.fit({"review": reviews[:distinct] * repeats})
    shared = [name for name in featurizer.feature_names if name.endswith(word)]
    assert len(shared) == 1
    assert (
        featurizer.transform({"review": [word]}).toarray()[0, featurizer.feature_names.index(shared[0])] > 0
    )


@pytest.mark.parametrize(
    "levels", [["北京市", "上海市浦东新区", "广州市"], ["非常满意", "不满意", "很不满意"]]
)
def test_places_and_answers_to_choose_from_stay_categories(levels):
    assert featurizers.fit({"x": levels * 20}).inputs[0]["type"] == "category"
