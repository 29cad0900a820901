"""The short cut for clean records gives what the general reader gives, or steps aside."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featurizers import FeaturizerError
from featurizers.core.notices import Report
from featurizers.core.table import Input
from featurizers.formats.rows.reader import ReadRows, RowReader
from featurizers.formats.sources.text import json_chunks

INPUTS = [
    Input(name="when", type="datetime"),
    Input(name="x", type="number"),
    Input(name="city", type="category", missing_markers=("none",)),
    Input(name="flag", type="boolean"),
    Input(name="größe (cm)", type="number", missing_markers=("n.v.",)),
    Input(name="pair", type="vector", length=2),
    Input(name="note", type="text"),
    Input(name="series", type="vector"),
    Input(name="z", type="number"),
]
CLEAN = {"when": "2025-03-01", "x": 1.5, "city": "Oslo", "flag": True, "größe (cm)": 2, "note": "a b"}
CLEAN |= {"pair": [1, 2.5], "series": [3, None, 4], "z": -1}


def outcome(inputs, source, fast):
    reader, report = RowReader(inputs, {}), Report()
    if not fast:
        reader.fast = None
    try:
        ((frame, _),) = reader.open(source).batches(report)
    except FeaturizerError as error:
        return error.detail
    strings = [each.to_list() for each in frame.strings]
    vectors = [(each.values.tobytes(), each.offsets.tolist()) for each in frame.vectors]
    return frame.dense.shape, frame.dense.tobytes(), strings, vectors, report.notices


def assert_both_agree(source, inputs=INPUTS):
    assert outcome(inputs, source, fast=True) == outcome(inputs, source, fast=False)


@pytest.mark.parametrize("rows", [1, 3, 40])
@pytest.mark.parametrize("inputs", [INPUTS, INPUTS[1:2], INPUTS[2:3], INPUTS[1:3]])
def test_clean_records_take_the_short_cut(rows, inputs):
    records = [CLEAN | {"x": None, "pair": None}, *[CLEAN] * (rows - 1)]
    if inputs is not INPUTS:
        records = [
            {key: cell for key, cell in each.items() if not isinstance(cell, list)} for each in records
        ]
    lone = [] if inputs is INPUTS else [CLEAN]
    for source in (records, json.dumps(records).encode(), json.dumps({"rows": records}).encode(), *lone):
        assert isinstance(RowReader(inputs, {}).open(source), ReadRows)
        assert_both_agree(source, inputs)


numbers = st.none() | st.floats() | st.integers() | st.sampled_from([-0.0, 2**53 + 1, 10**30, 10**400])
words = st.sampled_from(
    ["Oslo", " Oslo ", "", "none", "NA", "1.0", "3.5", "yes", "e\u0301", "1/2/2025", "n.v."]
)
anything = numbers | words | st.booleans() | st.text(max_size=3) | st.lists(numbers | words, max_size=2)
changes = st.dictionaries(st.sampled_from([*CLEAN, "X", " x", "extra"]), anything, max_size=2)


@settings(max_examples=300)
@given(st.lists(changes, max_size=3), st.sampled_from([1, 9]), st.sampled_from([None] * 9 + ["x"]))
def test_any_records_are_read_alike(changed, repeats, absent):
    records = [
        {key: cell for key, cell in (CLEAN | each).items() if key != absent} for each in changed
    ] * repeats
    assert_both_agree(records)
    assert_both_agree(json.dumps({"rows": records}).encode())
    assert_both_agree(json.dumps(records, ensure_ascii=False).encode())


@pytest.mark.parametrize(
    "cell",
    [
        b"-0",
        b"-0.0",
        b"1e999",
        b"1e-999",
        b"9007199254740993",
        b"1" * 30,
        b"0.1e1",
        b'1, "x": 2',
        b'1, "q": "\xff"',
    ]
    + [b'1, "q": ' + b"[" * depth + b"]" * depth for depth in (29, 30, 31, 32, 5000)],
)
def test_odd_json_is_read_alike(cell):
    for body in (b'[{"x": %s}]', b'{"rows": [{"x": %s}]}', b'{"rows": [{"x": %s}], "dataset": "d"}'):
        assert_both_agree(body % cell, INPUTS[1:2])


def rows_of(source, fast):
    """The outcome row by row, however the rows are batched."""
    reader, report, found = RowReader(INPUTS, {}), Report(), []
    reader.fast = reader.fast if fast else None
    try:
        for frame, _ in reader.open(source).batches(report):
            assert report.offset == len(found)
            strings = zip(*(each.to_list() for each in frame.strings), strict=True)
            series = np.split(frame.vectors[0].values, frame.vectors[0].offsets[1:-1])
            found += zip(map(np.ndarray.tobytes, frame.dense.T), strings, map(bytes, series), strict=True)
    except FeaturizerError as error:
        return error.detail
    return found


def many_records(**changes):
    return [CLEAN | {"x": row, "note": f"row {row}"} | (changes if row % 7 == 6 else {}) for row in range(30)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_long_body_takes_the_short_cut_in_pieces(indent, wrapped, monkeypatch):
    body = json.dumps({"rows": many_records()} if wrapped else many_records(), indent=indent).encode()
    expected = rows_of(body, fast=False)
    monkeypatch.setattr(json_chunks, "CHUNK_BYTES", 500)
    assert len(RowReader(INPUTS, {}).open(body).frames) > 5
    assert rows_of(body, fast=True) == expected and len(expected) == 30


@pytest.mark.parametrize(
    "changes",
    [
        {"note": '"}, {"' * 90},
        {"note": "}, {" * 90},
        {"extra": [{"a": [[1], [2]]}] * 40},
        {"x": float("nan")},
        {"x": "old"},
        {"extra": json.loads("[" * 30 + "]" * 30)},
    ],
)
@pytest.mark.parametrize(
    "shape", [b"%b", b'{"rows": %b}', b'{"rows": %b, "rows": %b}', b'{"rows": %b} x', b"\f%b"]
)
def test_a_wrong_cut_changes_nothing(changes, shape, monkeypatch):
    body = shape.replace(b"%b", json.dumps(many_records(**changes)).encode())
    expected = rows_of(body, fast=False)
    for size in (150, 333, 1000):
        monkeypatch.setattr(json_chunks, "CHUNK_BYTES", size)
        assert rows_of(body, fast=True) == rows_of(body, fast=False) == expected


def test_a_long_body_of_missing_vectors_is_streamed_and_not_held(monkeypatch):
    monkeypatch.setattr(json_chunks, "CHUNK_BYTES", 100)
    body = json.dumps([{"v": None}] * 100).encode()
    short, long = (
        RowReader([Input(name="v", type="vector", length=each)], {}).open(body) for each in (2, 1000)
    )
    assert isinstance(short, ReadRows) and not isinstance(long, ReadRows)


def test_a_dict_of_columns_is_not_taken_for_a_record():
    assert_both_agree({"city": ["Oslo"]}, INPUTS[2:3])
    assert_both_agree({"city": np.array(["Oslo"]), "x": np.array([1.0])}, INPUTS[1:3])
    assert_both_agree({"pair": [None, None]}, INPUTS[5:6])
