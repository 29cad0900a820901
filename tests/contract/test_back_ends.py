"""One record runs as straight-line Python. NumPy defines the answer, so both must give the same bits and warnings."""

import random
import warnings

import numpy as np
import pytest

import featurizers
from featurizers.program import script
from tests.support.kinds import varied_pipelines
from tests.support.tables import CUSTOMER_NUMBERS, assert_same_bits, customers

VARIED = varied_pipelines()
ODD_NUMBERS = [None, np.nan, np.inf, 0.0, -0.0, 1, 30, 5e-324, 1e308, -1e308, -3.5, 2**53 + 1]
ODD_STRINGS = [None, "", "OSLO", " pro ", "never seen", "日本語", "NA"]


def random_rows(seed, count):
    """Training rows with up to two cells changed, to an odd value or to a neighbour of another row's."""
    pick, rows = random.Random(seed), customers()
    for row in pick.sample(rows, count):
        for name in pick.sample([*CUSTOMER_NUMBERS, "city", "plan", "review", "member"], pick.randrange(3)):
            near = (
                np.nextafter(pick.choice(rows)[name] or 0, pick.choice([-1e9, 1e9])).item()
                if name in CUSTOMER_NUMBERS
                else None
            )
            odd = (
                ODD_NUMBERS
                if name in CUSTOMER_NUMBERS
                else [None, 0, True]
                if name == "member"
                else ODD_STRINGS
            )
            row = row | {name: pick.choice([pick.choice(odd), near])}
        yield row


def answer(featurizer, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        features = featurizer.transform(rows)
    return features, [each.message.notice for each in caught]


def with_numpy_only(featurizer):
    copy = featurizers.load(featurizer.to_bytes())
    copy._runtime.plan.run_record = None
    return copy


@pytest.mark.parametrize("name", VARIED)
def test_both_back_ends_give_the_same_bits_and_warnings(name):
    featurizer = featurizers.fit(customers()[:200], steps=VARIED[name], target="outcome")
    reference = with_numpy_only(featurizer)
    for row in random_rows(name, 40):
        (found, warned), (expected, expected_warnings) = answer(featurizer, row), answer(reference, row)
        assert_same_bits(found, expected)
        assert warned == expected_warnings, row
        assert featurizer.sparse or found.flags.c_contiguous


def test_names_and_levels_reach_the_generated_code_only_as_data(monkeypatch):
    sources, compiled = [], script._compiled
    monkeypatch.setattr(script, "_compiled", lambda source: sources.append(source) or compiled(source))
    number, category, level = "x'); canary(", "c''' {canary}", "{canary}'\\"
    table = {number: [1.0, 2.0, 4.0], category: [level, "b", level]}
    steps = [
        {"kind": "expression", "features": {"canary = 1 #": f"col({category!r}) == {level!r}"}},
        {"kind": "standardize", "columns": [number]},
        {"kind": "one_hot", "columns": [category]},
    ]
    featurizer = featurizers.fit(table, steps=steps)
    features = featurizer._runtime.transform_record({number: 4.0, category: level})
    assert_same_bits(features, featurizer.transform(table)[2:])
    assert any("def run(record)" in source for source in sources)
    assert not any("canary" in source for source in sources)
