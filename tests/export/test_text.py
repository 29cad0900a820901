"""Text in many scripts, in the targets that take it."""

from functools import cache

import pytest

import featurizers
from tests.export.cases import ODD_TEXTS, records
from tests.support.runtimes import assert_exported

pytestmark = pytest.mark.xdist_group("exports")

TEXTS = [
    *ODD_TEXTS,
    "Very very very good, wasn't it? The mice were running",
    "order 007 of 12000 cost 3.50, or ٣٥٠ in <b>snake_case</b>",
    "ΟΔΟΣ ΟΔΟΣ. Σ STRAẞE İyi ﬁne cafe\u0301 café",
    "東京都に住む 한국어 ภาษาไทย हिन्दी भाषा 猫",
    "soft\xadhyphen zero\u200dwidth no\xa0break \u0301mark",
    "aaaa aaa aa a",
    "  ",
    None,
]
STEPS = {
    "words": {"kind": "bag_of_words", "ngrams": [1, 2], "numbers": "magnitude"},
    "lemmas": {
        "kind": "tfidf",
        "stop_words": "english",
        "lemmatize": "en",
        "sublinear": True,
        "max_features": 40,
    },
    "letters": {"kind": "bag_of_words", "analyzer": "char_wb", "ngrams": [2, 2]},
    "tokens": {"kind": "text_length", "keep": False},
    "characters": {"kind": "text_length", "unit": "characters", "keep": False},
    "hashes": {"kind": "hash", "columns": ["text"], "buckets": 1 << 20, "encode": "ordinal"},
}


@cache
def fitted(name):
    return featurizers.fit({"text": TEXTS}, [STEPS[name]], types={"text": "text"})


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_text_is_split_as_we_split_it(runtimes, dialect, name):
    assert_exported(runtimes(dialect), fitted(name), records(text=TEXTS))


@pytest.mark.parametrize(
    ("target", "name"), [("sqlite", "hashes"), ("sqlite", "characters"), ("onnx", "characters")]
)
def test_composed_text_in_the_targets_that_cannot_compose_it(runtimes, target, name):
    texts = [each and each.replace("e\u0301", "é") for each in TEXTS] + ["long " * 300]
    assert_exported(runtimes(target), fitted(name), records(text=texts))
