import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import featurizers
from featurizers.errors import InvalidArtifact
from featurizers.profiles.baselines import Distribution
from featurizers.profiles.profile import COUNTED_LEVELS, LISTED_LEVELS, ColumnProfile
from featurizers.training import query
from featurizers.versions.container import pack, unpack
from tests.support.tables import customers


def profiles(table, steps=None, **options):
    return featurizers.fit(table, steps, **options)._version.profiles


def test_the_histogram_is_numpys():
    values = np.random.default_rng(0).uniform(3, 9, 500)
    (profile,) = profiles({"x": values})
    counts, edges = np.histogram(values, 20)
    histogram = profile.summary()["histogram"]
    assert histogram["counts"] == [0, *counts, 0]
    assert histogram["edges"] == pytest.approx(edges)


def test_a_far_outlier_does_not_squeeze_the_histogram():
    found = Distribution.of(np.append(np.linspace(0, 1, 99), 1e9))
    assert found.high == pytest.approx(1) and found.histogram[-1] == 1


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0]), min_size=1))
def test_any_numbers_are_all_counted_in_bins_that_rise(values):
    found = Distribution.of(np.sort(values) + 0.0)
    assert sum(found.counts) == sum(found.histogram) == len(values)
    assert min(found.counts) > 0 and min(found.histogram) >= 0
    json.dumps(found.histogram_edges().tolist(), allow_nan=False)


def test_a_column_of_distinct_strings_keeps_a_bounded_profile_and_an_exact_count_of_gaps():
    values = [None if number % 7 == 0 else f"id{number}" for number in range(70_000)]
    steps = [{"kind": "text_length", "columns": ["x"]}]
    (profile,) = profiles({"x": values}, steps, types={"x": "category"})
    assert (profile.missing, profile.counted, profile.distinct) == (10_000, COUNTED_LEVELS, None)
    assert len(profile.levels) == LISTED_LEVELS
    assert len(msgspec.msgpack.encode(profile)) < 100_000


def test_a_number_takes_under_250_bytes():
    (profile,) = profiles({"column_12345": np.random.default_rng(0).normal(size=1000)})
    assert len(msgspec.msgpack.encode(profile)) < 250


def test_chunks_do_not_change_what_is_counted(monkeypatch):
    def counted():
        found = profiles(customers(), target="outcome")
        return [msgspec.structs.replace(each, mean=None, std=None) for each in found]

    whole = counted()
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 16)
    assert counted() == whole


def test_no_word_of_a_text_is_stored():
    featurizer = featurizers.fit({"x": ["a private note"]}, [{"kind": "text_length", "columns": ["x"]}])
    assert b"private" not in featurizer.to_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        {"rows": 0},
        {"missing": 99},
        {"levels": ["a"]},
        {"distributions": {"value": [[2.0, 1.0], [1, 1, 1], 0.0, 1.0, [0, 3, 0]]}},
        {"distributions": {"value": [[], [3], 0.0, float("nan"), [0, 3, 0]]}},
        {"vocabulary": [b"abc", 0, 0]},
        {"mean": float("inf")},
    ],
)
def test_a_file_with_an_impossible_profile_is_refused(damage):
    manifest, tensors = unpack(featurizers.fit({"x": [1.5, 2, 3]}).to_bytes())
    (stored,) = msgspec.msgpack.decode(tensors["profiles"].tobytes())
    edited = dict(zip(ColumnProfile.__struct_fields__, stored, strict=True)) | damage
    tensors["profiles"] = np.frombuffer(msgspec.msgpack.encode([list(edited.values())]), np.uint8)
    with pytest.raises(InvalidArtifact, match="profile"):
        featurizers.load(pack(manifest, tensors))
