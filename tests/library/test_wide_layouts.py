"""A wide table's numbers are read in runs, by other means for each layout in memory."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import featurizers
from featurizers.formats.datasets.in_memory import read_table
from tests.support.tables import assert_same_bits

STEPS = [{"kind": "impute"}, {"kind": "standardize"}]
MATRIX = np.random.default_rng(0).normal(size=(600, 300))
MATRIX[::7, ::5] = np.nan
NAMES = [f"x{at}" for at in range(300)]
SHUFFLE = np.random.default_rng(1).permutation(300)
LAYOUTS = {
    "by rows": lambda: MATRIX,
    "by columns": lambda: np.asfortranarray(MATRIX),
    "reversed": lambda: MATRIX[::-1, ::-1].copy()[::-1, ::-1],
    "every other": lambda: MATRIX.repeat(2, axis=1)[:, ::2],
    "unevenly spaced": lambda: dict(
        zip(NAMES, map(MATRIX[:, np.argsort(SHUFFLE)].T.__getitem__, SHUFFLE), strict=True)
    ),
    "pandas": lambda: pd.DataFrame(MATRIX, columns=NAMES),
    "arrow": lambda: pa.table(list(MATRIX.T), NAMES),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_changes_no_bit(layout):
    apart = {name: column.copy() for name, column in zip(NAMES, MATRIX.T, strict=True)}
    expected, found = (featurizers.fit(table, STEPS) for table in (apart, LAYOUTS[layout]()))
    assert found.fingerprint == expected.fingerprint
    assert_same_bits(found.transform(LAYOUTS[layout]()), expected.transform(apart))


def test_a_table_is_no_larger_for_dask_once_it_has_been_read():
    table = read_table(MATRIX)
    before = len(pickle.dumps(table))
    np.testing.assert_array_equal(table.read_numbers((0, 1, 2), 5, 9), MATRIX[5:9, :3].T)
    assert len(pickle.dumps(table)) == before
