"""A large batch is read where it lies and joined a tile at a time. That shows in no bit and no warning."""

import warnings

import numpy as np
import pyarrow as pa
import pytest

import featurizers
from featurizers.step import ColumnStep
from featurizers.steps import step_class
from tests.support.kinds import varied_pipelines
from tests.support.tables import assert_same_bits

ROWS = 40_000
STEPS = [
    {"kind": "impute", "columns": ["a"]},
    {"kind": "passthrough", "columns": ["b", "c"]},
    {"kind": "bin_quantile", "columns": ["d"]},
    {"kind": "one_hot", "columns": ["city"]},
]
SIGNALLING_NAN = np.array(0x7FF00000000007A2).view(np.float64)  # R's NA


def answer(featurizer, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        features = featurizer.transform(rows)
    notices = [each.message.notice for each in caught]
    return features, sorted(notices, key=lambda each: (each["code"], each["column"]))


def assert_same_answer(found, expected):
    assert_same_bits(found[0], expected[0])
    assert found[1] == expected[1]
    assert not isinstance(found[0], np.ndarray) or found[0].flags.c_contiguous


def arrow_table(rows, seed):
    """What lies beneath a null is anything at all."""
    random, columns = np.random.default_rng(seed), {}
    for name, share in zip("abcd", (0.3, 0.0, 0.05, 0.001 * seed), strict=True):
        values, nulls = random.normal(size=rows).round(1 + 8 * (name == "d")), random.random(rows) < share
        values[nulls] = random.choice([np.inf, -np.inf, SIGNALLING_NAN, 1e300, 0.5], nulls.sum())
        values[rows // 2 :: 5000] = np.inf if seed else 0.0
        columns[name] = pa.array(values, mask=nulls)
    cities = random.choice(["Oslo", "Rome", "Bergen"], rows).tolist()
    cities[-5000:-4999] = ["Graz"] if seed else []
    return pa.table({**columns, "city": cities})


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "cut",
    [
        lambda table: table,
        lambda table: table[3:],
        lambda table: table[16:-5],
        lambda table: pa.Table.from_batches(table.to_batches(999)),
    ],
    ids=["whole", "from within a byte", "to within a byte", "in chunks"],
)
def test_arrow_gives_what_its_records_give(cut, sparse):
    steps = [*STEPS[:-1], {"kind": "hash", "columns": ["city"]}] if sparse else STEPS
    featurizer, table = featurizers.fit(arrow_table(500, 0), steps), cut(arrow_table(ROWS, 1))
    found = answer(featurizer, table)
    assert featurizer.sparse == sparse
    assert {"non_finite", "out_of_range", "unexpected_missing"} <= {each["code"] for each in found[1]}
    assert_same_answer(found, answer(featurizer, table.to_pydict()))


def test_a_signalling_nan_is_a_gap_in_any_row():
    featurizer = featurizers.fit({"x": [1.0, None, 3.0]}, [{"kind": "impute"}])
    for rows in (1, 7, 9001):
        assert (featurizer.transform({"x": np.full(rows, SIGNALLING_NAN)}) == 2).all()


def test_a_float32_beside_an_edge_is_found_in_a_late_row():
    featurizer = featurizers.fit(np.array([[0.0, 0], [1, 1]]), [{"kind": "bin_edges", "edges": [0.7]}])
    matrix = np.zeros((70_000, 2), np.float32)
    matrix[69_000, 1] = 0.7
    with_nulls = pa.table(
        {"x0": matrix[:, 0], "x1": pa.array(matrix[:, 1].astype(float), mask=matrix[:, 1] == 0)}
    )
    for rows in (matrix, with_nulls):
        (warning,) = (each for each in answer(featurizer, rows)[1] if each["code"] == "float32_edge")
        assert (warning["column"], warning["rows"]) == ("x1", [69_000])


BY_COLUMN = {
    name: {key: value for key, value in step.items() if key != "columns"}
    for name, (step, *_) in varied_pipelines().items()
    if issubclass(kind := step_class(step["kind"]), ColumnStep)
    and kind.model_validate(step).forms[0] == "dense"
    and kind.default_types is None
    and "number" in kind.takes
}


@pytest.mark.parametrize("name", BY_COLUMN)
def test_a_wide_matrix_gives_what_its_columns_give(name):
    random = np.random.default_rng(0)
    training, matrix = random.lognormal(size=(60, 260)), random.lognormal(size=(600, 260))
    training[::9, ::3] = matrix[::11, ::2] = np.nan
    matrix[590, :4] = np.inf, 0.0, -0.0, -7
    labels = np.resize(["leaves", "stays"], 60)
    table = {**{f"x{at}": column for at, column in enumerate(training.T)}, "y": labels}
    featurizer = featurizers.fit(table, [BY_COLUMN[name]], target="y")
    for rows in (matrix, matrix.astype(np.float32), matrix[::-1, ::-1].copy()[::-1, ::-1]):
        apart = {f"x{at}": column.copy() for at, column in enumerate(rows.T)}
        assert_same_answer(answer(featurizer, rows), answer(featurizer, apart))
