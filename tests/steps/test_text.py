"""bag_of_words, tfidf and text_length against scikit-learn and their formulas."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
import simplemma
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

import featurizers
from featurizers.core.limits import Limits
from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import parse_spec
from featurizers.training import query
from tests.support.tables import assert_same_bits, dense, fit_one, learned, transform_with_warnings


def corpus(rows, seed):
    random = np.random.default_rng(seed)
    words = [
        "the",
        "of",
        "The",
        "a",
        "Café",
        "naïve",
        "x_1",
        "2024",
        "don't",
        "Жук",
        *(f"w{n}" for n in range(150)),
    ]
    drawn = [(len(words) ** random.random(size)).astype(int) - 1 for size in random.integers(1, 25, rows)]
    return [random.choice([" ", ", ", "—", "\n"]).join(words[at] for at in each) for each in drawn]


TRAINING, FRESH = corpus(200, 0), [*corpus(80, 1), "unknown words", ""]


def fit_text(texts, kind="tfidf", datasets=None, **options):
    return fit_one({"t": texts}, {"kind": kind, **options}, types={"t": "text"}, datasets=datasets)


def terms(featurizer):
    return [name.removeprefix("t:") for name in featurizer.feature_names]


def counts_of(featurizer, text):
    row = dense(featurizer.transform([{"t": text}]))[0]
    return {term: value for term, value in zip(terms(featurizer), row, strict=True) if value}


@pytest.mark.parametrize(
    ("kind", "ours", "peer"),
    [
        ("bag_of_words", {}, CountVectorizer()),
        ("bag_of_words", {"binary": True, "min_documents": 4}, CountVectorizer(binary=True, min_df=4)),
        ("bag_of_words", {"max_features": 5}, CountVectorizer(max_features=5)),
        ("bag_of_words", {"ngrams": [2, 3]}, CountVectorizer(ngram_range=(2, 3))),
        (
            "bag_of_words",
            {"ngrams": [1, 2], "stop_words": "english"},
            CountVectorizer(ngram_range=(1, 2), stop_words="english"),
        ),
        ("bag_of_words", {"stop_words": ["CAFÉ", "Don't"]}, CountVectorizer(stop_words=["café", "don"])),
        ("tfidf", {}, TfidfVectorizer()),
        ("tfidf", {"norm": "l1", "sublinear": True}, TfidfVectorizer(norm="l1", sublinear_tf=True)),
        ("tfidf", {"norm": "none", "binary": True}, TfidfVectorizer(norm=None, binary=True)),
        ("tfidf", {"ngrams": [1, 2], "min_documents": 2}, TfidfVectorizer(ngram_range=(1, 2), min_df=2)),
    ],
)
def test_equal_to_scikit_learn(kind, ours, peer, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 64)
    featurizer = fit_text(TRAINING, kind, **ours)
    assert terms(featurizer) == list(peer.fit(TRAINING).get_feature_names_out())
    found = featurizer.transform({"t": FRESH})
    assert sparse.issparse(found) and found.has_canonical_format
    np.testing.assert_allclose(found.toarray(), peer.transform(FRESH).toarray(), rtol=1e-13)
    assert_same_bits(featurizer.transform({"t": FRESH[:9]}), found[:9])
    assert learned(featurizer, "t")["terms"] == terms(featurizer)
    if kind == "tfidf":
        np.testing.assert_allclose(learned(featurizer, "t")["idf"], peer.idf_, rtol=1e-14)


def test_min_count_counts_occurrences_and_ties_go_to_the_first_term():
    texts = ["zz zz zz bb", "bb aa", "aa cc"]
    assert terms(fit_text(texts, min_count=3)) == ["zz"]
    assert terms(fit_text(texts, min_documents=2)) == ["aa", "bb"]
    assert terms(fit_text(texts, max_features=2)) == ["aa", "zz"]


def test_the_plain_formula_is_floored_at_zero():
    featurizer = fit_text(["the scheme", "the end", "the end", "the", None], idf="plain", norm="none")
    assert learned(featurizer, "t")["idf"] == pytest.approx([math.log(5 / 3), math.log(5 / 2), 0])
    assert counts_of(featurizer, "the scheme scheme") == pytest.approx({"scheme": 2 * math.log(5 / 2)})
    assert featurizer.transform([{"t": "the end"}]).nnz == 1
    assert learned(fit_text(["the end", "the"], idf="plain"), "t")["idf"] == [0, 0]


def test_numbers():
    text = "19 57 250 007 00 १२३ x9 " + "9" * 5000
    assert counts_of(fit_text([text], "bag_of_words", numbers="drop"), text) == {"x9": 1}
    featurizer = fit_text([text], "bag_of_words", numbers="magnitude")
    assert counts_of(featurizer, text) == {"0": 1, "1e0": 1, "1e1": 2, "1e2": 2, "1e4999": 1, "x9": 1}
    assert counts_of(featurizer, "999 1000") == {"1e2": 1}


def test_each_column_has_its_own_vocabulary_and_norm():
    table = {"a": TRAINING[:50], "b": TRAINING[50:100]}
    featurizer = fit_one(table, {"kind": "tfidf"}, types={"a": "text", "b": "text"})
    expected = sparse.hstack([TfidfVectorizer().fit_transform(texts) for texts in table.values()])
    np.testing.assert_allclose(dense(featurizer.transform(table)), expected.toarray())
    assert list(learned(featurizer)["columns"]) == ["a", "b"]


def test_hindi_words_are_whole_and_a_csv_number_is_text():
    featurizer = fit_text(["हिन्दी भाषा", "भाषा 12"], "bag_of_words")
    assert terms(featurizer) == ["12", "भाषा", "हिन्दी"]
    assert dense(featurizer.transform(b"t\n12\n")).tolist() == [[1, 0, 0]]


def test_texts_without_known_terms_are_reported_and_blank_ones_are_not():
    rows = [{"t": text} for text in ["good tea", "unheard of", None, "", " ", "?!"]]
    for repeats in (1, 20):
        features, warnings = transform_with_warnings(fit_text(["good tea", None]), rows * repeats)
        assert not features[1:6].any()
        assert list(warnings) == [("no_known_terms", "t")]
        assert warnings["no_known_terms", "t"]["rows"][:2] == [1, 5]
        assert warnings["no_known_terms", "t"]["count"] == 2 * repeats


def test_lemmas_are_frozen_and_reach_forms_that_training_never_saw(monkeypatch):
    texts = ["The mouse was running", "Mice run to the geese"]
    featurizer = fit_text(
        texts, "bag_of_words", lemmatize="en", stop_words=["the", "be", "to"], ngrams=[1, 2]
    )
    assert terms(featurizer) == ["goose", "mouse", "mouse run", "run", "run goose"]
    monkeypatch.setattr(simplemma.Lemmatizer, "lemmatize", None)
    loaded = featurizers.load(featurizer.to_bytes())
    assert counts_of(loaded, "Mice were ran; a goose") == dict.fromkeys(terms(featurizer), 1)


def test_lemmas_equal_the_library_on_new_text():
    training = "She saw the leaves falling while better children were studying their lives"
    fresh = "Seeing a child fall, he sees leaf studies; the saws left lived life better and fell"

    def peer(text):
        return [simplemma.lemmatize(word, "en").lower() for word in CountVectorizer().build_analyzer()(text)]

    expected = CountVectorizer(analyzer=peer).fit([training])
    featurizer = fit_text([training], "bag_of_words", lemmatize="en")
    assert terms(featurizer) == list(expected.get_feature_names_out())
    assert (
        dense(featurizer.transform([{"t": fresh}])).tolist() == expected.transform([fresh]).toarray().tolist()
    )


def test_idf_from_a_larger_corpus():
    featurizer = fit_text(FRESH[:10], idf_dataset="big", datasets={"big": {"t": TRAINING, "n": range(200)}})
    peer = TfidfVectorizer(vocabulary=terms(fit_text(FRESH[:10]))).fit(TRAINING)
    np.testing.assert_allclose(dense(featurizer.transform({"t": FRESH})), peer.transform(FRESH).toarray())
    assert (learned(featurizer, "t")["corpus_rows"], learned(featurizer)["rows"]) == (200, 10)
    renamed = fit_text(FRESH[:10], idf_dataset="other", datasets={"other": {"t": TRAINING}})
    assert renamed.fingerprint == featurizer.fingerprint


@pytest.mark.parametrize("form", ["sparse", "vector", "columns"])
def test_tfidf_of_counts(form):
    counts = np.random.default_rng(0).poisson(0.7, (40, 6)).astype(float) * [1, 1, 0, 1, 1, 1]

    def table(values):
        if form == "columns":
            return {f"c{at}": column for at, column in enumerate(values.T)}
        return {"c": sparse.csr_array(values) if form == "sparse" else values}

    step = {"kind": "tfidf", "columns": ["c*"], "sublinear": True}
    featurizer = fit_one(table(counts), step)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    np.testing.assert_allclose(dense(featurizer.transform(table(counts))), expected)
    assert featurizer.sparse == (form == "sparse")
    assert len(fit_one(table(counts), step | {"min_documents": 2}).feature_names) == 5
    by_corpus = fit_one(table(counts[:5]), step | {"idf_dataset": "all"}, datasets={"all": table(counts)})
    assert_same_bits(by_corpus.transform(table(counts)), featurizer.transform(table(counts)))
    features, warnings = transform_with_warnings(featurizer, table(np.array([[-1, np.nan, 0, 2, 0, 0]])))
    np.testing.assert_array_equal(features, [[np.nan, np.nan, 0, 1, 0, 0]])
    assert "non_finite" in {code for code, _ in warnings}
    with pytest.raises(featurizers.FeaturizerError, match="negative values"):
        fit_one(table(-counts), step)


def test_tfidf_after_bag_of_words_equals_tfidf():
    steps = [{"kind": "bag_of_words"}, {"kind": "tfidf", "columns": ["t"]}]
    two, one = featurizers.fit({"t": TRAINING}, steps=steps, types={"t": "text"}), fit_text(TRAINING)
    assert two.feature_names == one.feature_names
    assert_same_bits(two.transform({"t": FRESH}), one.transform({"t": FRESH}))
    assert learned(two, "t")["terms"] == learned(one, "t")["terms"]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a b", "?"], {}, "'t' has no terms"),
        (["the of"], {"stop_words": "english"}, "'t' has no terms"),
        (["aa bb aa"], {"min_count": 3}, "Lower `min_count`"),
        ([None, None], {}, "'t' has no values"),
        (["aa"], {"ngrams": [2, 1]}, "fewest, most"),
        (["aa"], {"lemmatize": "klingon"}, "one of .* en, "),
        (["aa"], {"idf_dataset": "x"}, "was not given"),
        (
            ["aa"],
            {"idf_dataset": "x", "datasets": {"x": {"body": ["aa"]}}},
            "`idf_dataset`: There is no column 't'",
        ),
        (["aa"], {"idf_dataset": "x", "datasets": {"x": {"t": ["bb"]}}}, "No row of `idf_dataset`"),
    ],
)
def test_refusals_say_what_to_change(texts, options, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        fit_text(texts, **options)


def test_the_vocabulary_is_capped_across_chunks(monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 8)
    spec = parse_spec({"steps": [{"kind": "tfidf", "columns": ["t"], "max_features": 5}]})
    table = read_table({"t": [f"word{n}" for n in range(30)]})
    assert len(fit_version(table, spec, limits=Limits(max_vocabulary=30)).assembly.outputs) == 5
    with pytest.raises(featurizers.FeaturizerError, match=r"distinct terms in 't'.*max_vocabulary"):
        fit_version(table, spec, limits=Limits(max_vocabulary=29))


def test_the_self_test_notices_another_tokenizer(monkeypatch):
    stored = fit_text(TRAINING).to_bytes()
    monkeypatch.setattr("featurizers.text.counter.split", str.split)
    with pytest.raises(featurizers.FeaturizerError, match="self-test"):
        featurizers.load(stored)


def test_two_processes_give_one_fingerprint():
    step = {
        "kind": "tfidf",
        "columns": ["t"],
        "ngrams": [1, 2],
        "max_features": 99,
        "stop_words": ["of", "the"],
    }
    script = f"import featurizers; print(featurizers.fit({{'t': {FRESH!a}}}, steps=[{step}]).fingerprint)"
    # This process has a random hash seed, or else the one in the environment.
    environment = os.environ | {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == fit_one({"t": FRESH}, step).fingerprint


def test_text_length_comes_beside_the_terms():
    table = {"t": ["Cafe\u0301 au lait, 2 €", "東京都", None]}
    steps = [
        {"kind": "text_length"},
        {"kind": "text_length", "unit": "characters", "name": "size"},
        {"kind": "tfidf"},
    ]
    featurizer = featurizers.fit(table, steps=steps, types={"t": "text"})
    assert featurizer.feature_names[-2:] == ["t_text_length", "t_size"]
    assert dense(featurizer.transform(table))[:, -2:].tolist() == [[3, 17], [2, 3], [0, 0]]
