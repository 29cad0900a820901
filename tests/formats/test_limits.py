"""Each limit counts decoded bytes, and its refusal names it."""

import gzip
import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from featurizers.core.limits import Limits
from featurizers.errors import FeaturizerError
from featurizers.formats.datasets.in_memory import read_table
from tests.support.files import arrow_stream, at_fit, at_transform, workbook, written

LONG = "a" * 5000
MANY = 200_000
BOUND = 100_000
VERSION = read_table({"x": ["a"]})


def parquet(columns):
    return written(lambda file: pq.write_table(pa.table(columns), file, compression="zstd"))


def far_cell():
    book = Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    return written(book.save)


def refused(limit, allowed, data, at_upload=None):
    with pytest.raises(FeaturizerError, match=at_upload or limit):
        read_table(data, limits=Limits(**{at_upload or limit: allowed}))
    with pytest.raises(FeaturizerError, match=limit):
        at_transform(VERSION, data, Limits(**{limit: allowed}))


ROWS = {
    "csv": lambda: f"x,y\na,1\n{LONG},2\nb,3\n".encode(),
    "quoted_lines": lambda: ('x,y\n"' + "a\n" * 2500 + '",2\n').encode(),
    "irregular_csv": lambda: f'x,y\n5" disk,1\n{LONG},2\n'.encode(),
    "header": lambda: f"x,{LONG}\na,1\n".encode(),
    "json": lambda: json.dumps([{"x": LONG}]).encode(),
    "json_lines": lambda: f'{{"x": "a"}}\n{{"x": "{LONG}"}}'.encode(),
    "parquet": lambda: parquet({"x": [LONG, *"abcdefgh"]}),
    "arrow": lambda: arrow_stream(pa.table({"x": [LONG]})),
}
STREAMED_BOMBS = {
    "gzip": lambda: gzip.compress(b"x\n" + b"a\n" * MANY),
    "parquet_rows": lambda: parquet({"x": pa.nulls(MANY)}),
    "parquet_repeats": lambda: parquet({"x": [LONG] * 100}),
    "arrow_zstd": lambda: arrow_stream(pa.table({"x": np.zeros(MANY)}), "zstd"),
}
WHOLE_BOMBS = {
    "json": lambda: gzip.compress(json.dumps([{"x": "a"}] * 20_000).encode()),
    "workbook": lambda: workbook(["x"], *([f"{LONG}{row}"] for row in range(30))),
    "workbook_area": far_cell,
    "arrow_batch": STREAMED_BOMBS["arrow_zstd"],
    "polars_batch": lambda: written(pl.DataFrame({"x": np.zeros(MANY)}).write_ipc, compression="lz4"),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_long_row(name):
    assert read_table(ROWS[name](), limits=Limits(max_row_bytes=6000)).rows
    refused("max_row_bytes", 4000, ROWS[name]())


@pytest.mark.parametrize(
    "name",
    [*(("streamed", name) for name in STREAMED_BOMBS), *(("whole", name) for name in WHOLE_BOMBS)],
    ids="-".join,
)
def test_a_small_file_that_unpacks_to_a_large_one(name):
    streamed = name[0] == "streamed"
    data = (STREAMED_BOMBS if streamed else WHOLE_BOMBS)[name[1]]()
    assert len(data) < BOUND
    refused("max_transform_bytes", BOUND, data, "max_upload_bytes" if streamed else "max_document_bytes")


@pytest.mark.parametrize("data", [b"x,y,z\n1,2,3\n", b'{"columns": ["x", "y", "z"], "data": [[1, 2, 3]]}'])
def test_too_many_columns(data):
    assert len(at_fit(data, Limits(max_columns=3))) == 3
    refused("max_columns", 2, data)


def test_deep_json_but_not_brackets_in_strings():
    refused("max_json_depth", 32, b'[{"x": "a", "y": ' + b"[" * 31 + b"]" * 31 + b"}]")
    refused("max_json_depth", 32, b"[" * 100_000)
    text = '\\"' + "[{" * 40
    assert at_fit(json.dumps([{"x": text}]).encode()) == {"x": [text]}


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream"])
def test_arrow_from_polars_within_the_limits_is_read(writer, compression):
    file = io.BytesIO()
    getattr(pl.DataFrame({"x": ["a", None], "y": [1.5, 2]}), writer)(file, compression=compression)
    assert at_fit(file.getvalue()) == {"x": ["a", None], "y": [1.5, 2]}
