"""The tokenizer against its definition, and each quick route against the tokenizer."""

import re
import sys
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featurizers.core.blocks import Strings
from featurizers.text import batch, make_characters
from featurizers.text.batch import tokenize_all
from featurizers.text.counter import TermCounter
from featurizers.text.terms import Analyzer
from featurizers.text.tokenizer import to_nfc, tokenize

TRICKY = (
    "aZ_09 .'=<\n\x00éİıΣςßǅ—’\xa0\u0301\u0307\u0338\u200d\xad\ufe0f\u20e3😀हिน้ำ東京𠀋ｶ한\u1112\u1161\ud800"
)
texts = st.text(st.sampled_from(TRICKY), max_size=14) | st.text(max_size=8)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("हिन्दी एक भाषा है।", ["हिन्दी", "एक", "भाषा", "है"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("مَرْحَبًا بالعالم", ["مَرْحَبًا", "بالعالم"]),
        ("می\u200cخواهم", ["میخواهم"]),
        ("น้ำดี มาก", ["น้ำ", "ำดี", "มา", "าก"]),
        ("我爱北京。好", ["我爱", "爱北", "北京", "好"]),
        ("iPhone15を買った", ["iphone15", "を買", "買っ", "った"]),
        ("𠀋𠀌𠀍", ["𠀋𠀌", "𠀌𠀍"]),
        ("한국어 단어", ["한국어", "단어"]),
        ("İSTANBUL'da ılık I\u0307zmir", ["istanbul", "da", "ılık", "izmir"]),
        ("ΟΔΟΣ.ΑΒ", ["οδος", "αβ"]),
        ("Café cafe\u0301 e\u0301", ["café", "café"]),
        ("ok👍🏽go 👨\u200d👩\u200d👧 ❤\ufe0f❤\ufe0f 1\ufe0f\u20e3 🇳🇴", ["ok", "go"]),
        ("co\xadoperate \u0301\u0301", ["cooperate"]),
        ("ab\ud800cd\x00ef", ["ab", "cd", "ef"]),
        ("ab\U00011f04\U00011f05cd", ["ab", "cd"]),  # Kawi letters, which came after the table
        ("", []),
    ],
    ids=ascii,
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


@given(st.text(st.characters(max_codepoint=127)) | st.text("aéÜñЖж_7² -’.ß"))
def test_text_without_marks_has_the_tokens_of_scikit_learn(text):
    expected = re.findall(r"\b\w\w+\b", text.lower())
    assert tokenize(text) == expected
    assert tokenize(text + "…") == expected  # which is not ASCII, and so takes the general route


def tokens_by_definition(text):
    def kinds(text):
        return "".join(make_characters.kind_of(ord(each))[0] for each in text)

    text = "".join({"s": " ", "i": ""}.get(kind, each) for each, kind in zip(text, kinds(text), strict=True))
    text = unicodedata.normalize("NFC", unicodedata.normalize("NFC", text).replace("İ", "i").lower())
    tokens = []
    for run in re.finditer("w[wm]+|u[um]*", kinds(text)):
        units = [text[run.start() :][slice(*each.span())] for each in re.finditer("um*", run[0])]
        tokens += [a + b for a, b in pairwise(units)] or [text[slice(*run.span())]]
    return tokens


@settings(max_examples=200)
@given(texts)
def test_tokens_are_those_of_the_definition(text):
    assert tokenize(text) == tokens_by_definition(text)


def test_every_canonical_spelling_has_the_same_tokens():
    composed = [chr(code) for code in range(0x30000) if not unicodedata.is_normalized("NFD", chr(code))]
    text = " ".join(f"ab{each}cd {each}" for each in composed[::3])
    assert tokenize(unicodedata.normalize("NFD", text)) == tokenize(text)


def test_runs_of_marks_are_capped():
    flood = "\u0316\u0315" * 100_000  # out of order, so NFC would sort them
    (first, second) = tokenize(f"x{flood}y z\u0315")
    assert (len(first), second) == (32, "z\u0315")
    assert len(to_nfc(f"x{flood}")) == 31
    assert len(tokenize("x" + "\u0315\u200d" * 100)[0]) == 31


@pytest.mark.skipif(unicodedata.unidata_version != make_characters.UNICODE_VERSION, reason="another Unicode")
def test_the_table_is_what_its_script_makes():
    lines = Path(make_characters.__file__).with_name("characters.txt").read_text().splitlines()[1:]
    starts, kinds = zip(*((int(line.split()[0], 16), line.split()[1]) for line in lines), strict=True)
    for start, end, kind in zip(starts, [*starts[1:], sys.maxunicode + 1], kinds, strict=True):
        assert {make_characters.kind_of(code) for code in range(start, end)[:: (end - start) // 50 + 1]} == {
            kind
        }
        assert make_characters.kind_of(end - 1) == kind


def by_row(found, count):
    rows = [[] for _ in range(count)]
    for code, row in zip(found.codes, found.rows, strict=True):
        rows[row] += [found.words[code]] if found.words[code] else []
    return rows


@settings(max_examples=100)
@given(st.lists(texts, max_size=6) | st.lists(st.text("aB_1 -\t"), max_size=6))
def test_a_batch_has_the_tokens_of_its_texts(column):
    assert by_row(tokenize_all(column), len(column)) == [tokenize(text) for text in column]


sentences = st.lists(st.sampled_from(["aa", "Bb", "the", "x", "007", "42", "cats", "東京都"]), max_size=7)


@settings(max_examples=80)
@given(
    st.lists(sentences.map(" ".join), max_size=5),
    st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 3), (3, 4)]),
    st.sampled_from(["keep", "magnitude", "drop"]),
)
def test_a_batch_has_the_terms_of_its_texts(column, ngrams, numbers):
    analyzer = Analyzer(ngrams, frozenset({"the"}), numbers, {"cats": "aa"})
    found = by_row(analyzer.terms_of_all(tokenize_all(column)), len(column))
    assert list(map(Counter, found)) == [Counter(analyzer.terms(text)) for text in column]


@pytest.mark.parametrize("large_vocabulary", [0, 100])
def test_counts_are_the_same_in_slices_and_with_codes(large_vocabulary, monkeypatch):
    monkeypatch.setattr("featurizers.text.counter._LARGE_VOCABULARY", large_vocabulary)
    column = ["aa bb aa", None, "", "cc, aa—zz"] * 30
    counter, expected = TermCounter(Analyzer(), ["aa", "cc"]), [[2, 0], [0, 0], [0, 0], [1, 1]] * 30
    monkeypatch.setattr(batch, "_SLICE_CHARACTERS", 100)
    assert counter(Strings(column)).toarray().tolist() == expected
    assert counter(Strings(column[:4], np.arange(120) % 4)).toarray().tolist() == expected
