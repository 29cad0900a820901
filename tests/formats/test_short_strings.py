"""Short strings are told apart as integers. Arrow's own hash table defines the answer."""

import numpy as np
import pyarrow as pa
import pytest

from featurizers.formats.cells import short_strings
from featurizers.formats.cells.short_strings import distinct_strings

ROWS = 70_000
LEVELS = {
    "of one length": ["level_0", "level_1", "level_9"],
    "of eight bytes": ["abcdefgh", "abcdefgi", "bbcdefgh"],
    "of any length": ["", "a", "aa", "A", "日本", "é", "abcdefgh", " a"],
    "all empty": [""],
    "many": [f"{at:x}" for at in range(40)],
}
LATE = {
    "nothing": [],
    "rare values": ["new", "zz", "new"],
    "a long one": ["abcdefgh!"],
    "a NUL": ["\0a", "a\0"],
}


def assert_as_arrow(array):
    values, codes = distinct_strings(array)
    expected = array.dictionary_encode("encode")
    assert values.equals(expected.dictionary)
    np.testing.assert_array_equal(codes, expected.indices.to_numpy(), strict=True)


@pytest.mark.parametrize("late", LATE)
@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_values_and_codes_are_arrows(kind, levels, late):
    cells = [LEVELS[levels][at] for at in np.random.default_rng(0).integers(len(LEVELS[levels]), size=ROWS)]
    for at, cell in enumerate(LATE[late]):
        cells[40_000 + 9000 * at] = cell
    array = pa.array(cells, kind)
    for part in (array, array[13:], array[5:-3]):
        assert_as_arrow(part)
        assert (short_strings._by_words(part) is not None) == (late in ("nothing", "rare values"))


@pytest.mark.parametrize(
    "cells",
    [
        [None, "a", ""] * 9000,
        ["\0", "", "\0\0"] * 9000,
        sorted(f"{at % 50}" for at in range(ROWS)),
        [f"{at}" for at in range(ROWS)],
        ["a"] * 20_000 + ["b"] * 20_000,
    ],
    ids=["nulls", "NULs", "sorted", "all distinct", "two runs"],
)
def test_columns_that_it_does_not_suit(cells):
    assert_as_arrow(pa.array(cells))
