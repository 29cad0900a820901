"""The same rows give the same values, however they are written."""

import csv
import io
import pickle
import random
import subprocess
import sys
import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from featurizers.errors import FeaturizerError, InvalidData
from featurizers.formats.datasets.dataset import store_dataset
from featurizers.formats.datasets.in_memory import read_table
from featurizers.formats.sources.text import delimited
from tests.support.files import at_fit, at_transform, every_format, values_of, written

COLUMNS = {
    "amount": [1.5, None, -1234.25],
    "count": [1, 2, 3],
    "city": ["Zürich", None, 'a "b", c'],
    "zip": ["02139", "10001", None],
    "member": [True, False, True],
    "seen": [datetime(2025, 3, 5, 10, 30, 1), None, datetime(1969, 12, 31)],
    "point": [[1.0, 2.5], [3.0, 4.0], None],
    "signal": [[1.0], [2.0, 3.0], [4.0, 5.0, 6.0]],
}
EXPECTED = COLUMNS | {"seen": [1741170601, None, -86400], "point": [[1, 2.5], [3, 4], [None, None]]}
FILES = every_format(pd.DataFrame(COLUMNS))
OBJECTS = {
    "columns": lambda: COLUMNS,
    "records": lambda: pa.table(COLUMNS).to_pylist(),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas_nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas_objects": lambda: pd.DataFrame(COLUMNS).convert_dtypes().astype(object),
    "pandas_categories": lambda: pd.DataFrame(COLUMNS).astype({"city": "category"}),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "arrow": lambda: pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
    "arrow_batch": lambda: pa.record_batch(COLUMNS),
    "arrow_reader": lambda: pa.table(COLUMNS).to_reader(1),
}


@pytest.mark.parametrize("name", [*OBJECTS, *FILES])
def test_every_source_gives_the_same_inputs_and_values(name):
    source, reference = OBJECTS.get(name, lambda: FILES[name]), read_table(COLUMNS)
    table = pickle.loads(pickle.dumps(read_table(source())))
    assert table.inputs == reference.inputs
    assert values_of(table) == EXPECTED
    assert at_transform(reference, source()) == EXPECTED


@pytest.mark.parametrize("name", FILES)
def test_a_stored_dataset_has_the_same_values(name, tmp_path):
    (tmp_path / "file").write_bytes(FILES[name])
    table = store_dataset(tmp_path / "file", tmp_path / "stored")
    assert (
        values_of(table) == at_transform(table, table) == at_transform(table, tmp_path / "file") == EXPECTED
    )


def test_typed_values_of_other_kinds():
    nanoseconds = pd.Timestamp("2025-01-01T00:00:00.123456789+01:00")
    columns = {"price": [Decimal("0.10")], "day": [date(1970, 1, 2)], "id": [2**63 - 1], "at": [nanoseconds]}
    expected = {"price": [0.1], "day": [86400], "id": [str(2**63 - 1)], "at": [1735686000.123456789]}
    assert at_fit(columns) == at_fit(pd.DataFrame(columns)) == expected
    assert at_fit(pa.Table.from_pandas(pd.DataFrame(columns))) == expected
    assert at_fit(pd.DataFrame(columns).to_csv().encode()) == expected


def test_a_date_can_be_a_missing_marker_in_any_format():
    frame = pd.DataFrame({"d": [datetime(1900, 1, 1), datetime(1970, 1, 2)]})
    for source in (frame, frame.to_dict("records"), frame.to_csv().encode()):
        assert at_fit(source, missing=["1900-01-01"]) == {"d": [None, 86400]}


def test_parquet_row_groups_with_their_own_dictionaries():
    columns = {"c": [None] * 9 + ["a", "b", None, "c", "a"], "n": [None] * 13 + ["1.5"]}
    data = written(pd.DataFrame(columns).to_parquet, row_group_size=3)
    assert at_fit(data) == at_transform(read_table(data), data) == columns | {"n": [None] * 13 + [1.5]}


def test_a_matrix_is_numbered_columns_and_a_sparse_one_stays_sparse():
    assert at_fit(np.array([[1, 2], [3, 4]])) == {"x0": [1, 3], "x1": [2, 4]}
    with pytest.raises(InvalidData, match="3 unnamed columns, but those at fit had 2"):
        at_transform(read_table(np.eye(2)), np.eye(3))
    matrix = sparse.coo_array(([1.0, 2.0, 4.0], ([0, 0, 1], [7, 7, 10**9 - 1])), shape=(2, 10**9))
    table = read_table({"counts": matrix, "pixels": np.eye(2)})
    assert [(column.length, column.sparse) for column in table.inputs] == [(10**9, True), (2, False)]
    assert table.read(["counts"], 0, 2)[0].data.tolist() == [3, 4]
    assert matrix.nnz == 3


def test_a_dict_of_vectors_is_a_record_or_columns_by_its_depth():
    table = read_table({"v": [[1, 2], [3, 4]]})
    assert at_transform(table, {"v": [5, 6]}) == {"v": [[5, 6]]}
    assert at_transform(table, {"v": [[5, 6], [7, 8]]}) == {"v": [[5, 6], [7, 8]]}
    with pytest.raises(InvalidData, match="row 1: the list has 3 values, not 2"):
        at_transform(table, {"v": [[5, 6], [7, 8, 9]]})


def test_clean_arrow_floats_are_not_copied():
    values = np.arange(10.0)
    assert np.shares_memory(read_table(pa.table({"x": values})).read(["x"], 2, 5)[0], values)


def test_records_are_read_without_pandas_or_pyarrow():
    program = """
import sys
from featurizers.formats.rows.reader import Input, Report, RowReader
types = {"a": "number", "b": "category", "c": "datetime", "d": "boolean", "e": "vector"}
reader = RowReader([Input(name=name, type=kind) for name, kind in types.items()], {})
for source in ([{"A": "$3", "b": 1, "c": "5 Mar 2025", "d": "yes", "e": [1]}], b'{"columns": [], "data": []}'):
    list(reader.open(source).batches(Report()))
print({"pandas", "pyarrow", "scipy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


WORDS = st.text("abéßñ ,;|\t\"'\n", max_size=8).map(lambda middle: f"w{middle}z")
CELLS = {
    "number": st.floats(-1e9, 1e9).map(lambda value: round(value, 4) + 0.0),
    "word": WORDS,
    "flag": st.booleans(),
    "moment": st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)).map(
        lambda at: at.replace(microsecond=0)
    ),
}
# A first row that settles the decimal mark and the order of day and month.
SETTLING = {"number": 0.25, "word": "word", "flag": True, "moment": datetime(2025, 12, 31)}
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")]),
        "dates": st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"]),
        "flags": st.sampled_from([("FALSE", "TRUE"), ("no", "yes"), ("FALSCH", "WAHR")]),
        "marker": st.sampled_from(["", "NA", "#N/A", "null"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "nfd"]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.booleans(),
        "padding": st.integers(0, 2),
        "block": st.sampled_from([40, 1 << 20]),
    }
)


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))
    rows = draw(st.lists(st.tuples(*(st.none() | CELLS[kind] for kind in kinds)), max_size=8))
    names = [f"{kind} {position}" for position, kind in enumerate(kinds)]
    rows = [[SETTLING[kind] for kind in kinds], *rows]
    return ["id", *names], [[number, *row] for number, row in enumerate(rows, 1)]


def spell(cell, name, dialect):
    if cell is None:
        return "" if name.startswith("word") else dialect["marker"]
    if isinstance(cell, bool):
        return dialect["flags"][cell]
    if isinstance(cell, float):
        return f"{cell:,.4f}".translate(dict(zip(b",.", dialect["marks"], strict=True)))
    return cell.strftime(dialect["dates"]) if isinstance(cell, datetime) else cell


def write(names, rows, dialect):
    text, padding = io.StringIO(), [""] * dialect["padding"]
    writer = csv.writer(text, **{key: dialect[key] for key in ("delimiter", "lineterminator", "quoting")})
    if dialect["title"]:
        writer.writerows([["Report", *padding], []])
    writer.writerow(names + padding)
    writer.writerows([*map(spell, row, names, [dialect] * len(row)), *padding] for row in rows)
    if dialect["encoding"] == "nfd":
        return unicodedata.normalize("NFD", text.getvalue()).encode()
    return text.getvalue().encode(dialect["encoding"])


@settings(max_examples=80)
@given(tables(), DIALECTS)
def test_a_random_table_in_a_random_dialect_reads_back(table, dialect):
    names, rows = table
    columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    expected = {
        name: [cell.replace(tzinfo=UTC).timestamp() if isinstance(cell, datetime) else cell for cell in cells]
        for name, cells in columns.items()
    }
    data = write(names, rows, dialect)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_WIDEST_BLOCK_BYTES", dialect["block"])
        assert at_fit(data) == expected
        assert at_transform(read_table(data), data) == expected
    assert at_transform(read_table(columns), data) == expected


ODD_NUMBERS = ["NA", "nan", "nan(1)", "inf", "1_0", "0x1", "٣", "1e400", "yes", "é "]
ODD_DATES = ["2025-02-30", "2025-01-01T10", "2025-01-01T24:00:00", "0000-01-01", "2025-01-01 10:00:00.5+01"]
ODD_CELLS = st.text("0123456789.,eE+- ", max_size=7) | st.sampled_from(ODD_NUMBERS + ODD_DATES)


@settings(max_examples=80)
@given(st.lists(ODD_CELLS, min_size=1, max_size=3))
def test_arrow_shortcuts_agree_with_reading_cell_by_cell(cells):
    table = read_table({"number": [0.5], "date": ["2025-01-01"], "flag": [True], "word": ["a"]})
    columns = dict.fromkeys(["number", "date", "flag"], cells * 24) | {"word": cells * 24}
    columns["word"] = [f"{number}{cell}" for number, cell in enumerate(columns["word"])]
    by_cell = at_transform(table, columns, invalid="missing")
    assert at_transform(table, pa.table(columns), invalid="missing") == by_cell


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_are_read_or_refused_and_a_refusal_stores_nothing(name, tmp_path):
    chance, reference, refused = random.Random(name), read_table(COLUMNS), 0
    for attempt in range(12):
        data = bytearray(FILES[name])
        start = chance.randrange(len(data))
        stop = len(data) if attempt % 3 == 0 else start + chance.randrange(1, 9)
        data[start:stop] = chance.randbytes(stop - start) * (attempt % 3 == 1)
        (tmp_path / "file").write_bytes(data)
        try:
            store_dataset(tmp_path / "file", tmp_path / str(attempt))
        except FeaturizerError:
            refused += 1
            assert not (tmp_path / str(attempt)).exists()
        try:
            at_transform(reference, bytes(data))
        except FeaturizerError as error:
            assert error.detail
    assert refused


@pytest.mark.parametrize("kind", ["float64", "float32", "int32"])
def test_a_long_slice_of_an_arrow_column_keeps_its_gaps(kind):
    values = np.arange(40_000.0)
    gaps = np.random.default_rng(0).random(len(values)) < 0.1
    column = pa.array(values.astype(kind), mask=gaps)[3:]
    (found,) = read_table(pa.table({"x": column})).read(["x"], 0, len(column))
    np.testing.assert_array_equal(found[0], np.where(gaps, np.nan, values)[3:])
