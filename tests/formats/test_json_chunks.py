"""A document that is parsed in chunks equals the one that is parsed whole."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featurizers.formats.sources.text import json_chunks

traps = st.sampled_from(["},{", "],[", '"},{"', "\\", "rows"])
values = st.recursive(
    traps | st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(traps, inner, max_size=3),
    max_leaves=8,
)
tables = st.lists(st.lists(values, max_size=2), min_size=5) | st.lists(
    st.dictionaries(traps, values), min_size=5
)


def outcome(parse, text):
    try:
        return parse(text)
    except ValueError as error:
        return str(error)


@settings(max_examples=150)
@given(tables | st.dictionaries(traps, tables), st.integers(4, 40), st.none() | st.integers(0))
def test_any_document_whole_or_damaged(document, size, lost):
    text = json.dumps(document).encode()
    if lost is not None:
        text = text[: lost % len(text)] + text[lost % len(text) + 1 :]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_chunks, "CHUNK_BYTES", size)
        found = outcome(lambda text: json_chunks.loads_in_chunks(text, json.loads), text)
    assert found == outcome(json.loads, text)


@pytest.mark.parametrize("row", [[1.5, "a"], {"x": [1, 2], "y": None}])
def test_the_parser_gets_only_short_texts(row, monkeypatch):
    monkeypatch.setattr(json_chunks, "CHUNK_BYTES", 100)
    document, lengths = {"dataframe_split": {"columns": ["x", "y"], "data": [row] * 500}, "after": 1}, []

    def loads(text):
        lengths.append(len(text))
        return json.loads(text)

    assert json_chunks.loads_in_chunks(json.dumps(document).encode(), loads) == document
    assert max(lengths) < 500
