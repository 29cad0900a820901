import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from featurizers.core.limits import Limits
from featurizers.core.notices import Report
from featurizers.errors import FeaturizerError
from featurizers.formats import writers
from featurizers.formats.rows.reader import RowOptions, RowReader
from tests.support.tables import assert_same_bits

NAMES = writers.Names(["a", 'b,"c"', "d"])
FEATURES = np.asfortranarray([[0.1, np.nan, 5e-324], [0, 1 / 3, 1e22], [-1.7976931348623157e308, 0, 2]])
IDS = pa.array(["007", None, "x"])


@pytest.fixture(params=[np.asfortranarray, sparse.csr_array])
def batches(request):
    spans = [slice(0, 2), slice(2, 2), slice(2, 3)]
    return [(request.param(FEATURES[span]), {"id": IDS[span]}) for span in spans]


def test_json_layouts(batches):
    split, records, csr = (
        json.loads(b"".join(writers.write_json(batches, NAMES, layout=layout, head={"version": 2})))
        for layout in ("split", "records", "sparse")
    )
    assert_same_bits(np.array(split["data"], dtype=float), FEATURES)
    assert (split["columns"], split["version"], split["warnings"]) == (NAMES.names, 2, [])
    assert records["rows"] == [dict(zip(NAMES.names, row, strict=True)) for row in split["data"]]
    arrays = (np.array(csr["values"], dtype=float), csr["indices"], csr["indptr"])
    assert_same_bits(sparse.csr_array(arrays, shape=tuple(csr["shape"])), FEATURES)
    assert "columns" not in csr
    assert split["carried"] == records["carried"] == csr["carried"] == {"id": IDS.to_pylist()}


def test_csv_reads_back_exactly_in_pandas(batches):
    data = io.BytesIO(b"".join(writers.write_csv(batches, NAMES)))
    frame = pd.read_csv(data, dtype=str)
    assert_same_bits(frame[NAMES.names].map(float), FEATURES)
    assert frame["id"].fillna("-").tolist() == ["007", "-", "x"]


@pytest.mark.parametrize(("escape", "mark"), [(True, "'"), (False, "")])
def test_csv_keeps_a_spreadsheet_from_running_text(escape, mark):
    batch = (np.full((3, 1), -1.0), {"@note": pa.array(["=1+1", "-2.5", "-x"])})
    lines = b"".join(writers.write_csv([batch], writers.Names(["+f"]), escape=escape)).decode().splitlines()
    assert lines == [f"{mark}@note,{mark}+f", f"{mark}=1+1,-1.0", "-2.5,-1.0", f"{mark}-x,-1.0"]


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (writers.write_arrow, lambda file: pa.ipc.open_stream(file).read_all()),
        (writers.write_parquet, pq.read_table),
    ],
)
def test_arrow_and_parquet(batches, write, read):
    table = read(io.BytesIO(b"".join(write(batches, NAMES))))
    assert_same_bits(table.select(NAMES.names).to_pandas(), FEATURES)
    assert (table[NAMES.names[1]].null_count, table["id"].to_pylist()) == (1, IDS.to_pylist())
    lists = read(io.BytesIO(b"".join(write(batches, NAMES, sparse=True))))
    assert lists["indices"].to_pylist() == [[0, 1, 2], [1, 2], [0, 2]]
    assert lists["values"][0].as_py() == [0.1, None, 5e-324]
    empty = read(io.BytesIO(b"".join(write(batches[1:2], NAMES))))
    assert (empty.num_rows, empty.column_names) == (0, ["id", *NAMES.names])


def test_only_a_dense_json_reply_has_a_limit_on_cells(batches):
    limits = Limits(max_reply_cells=8)
    with pytest.raises(FeaturizerError, match="max_reply_cells"):
        list(writers.write_json(batches, NAMES, limits=limits))
    assert json.loads(b"".join(writers.write_json(batches, NAMES, layout="sparse", limits=limits)))[
        "shape"
    ] == [3, 3]


def test_safe_names_are_distinct_even_without_latin_letters():
    assert writers.safe_names(["词=一", "词=二", "_", "__2"]) == ["__3", "__4", "_", "__2"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'[{"id": null}, {"id": 9007199254740993}]', [None, 9007199254740993]),
        (b'[{"id": 1}, {"id": " a "}]', ["1", " a "]),
        (b'[{"id": 123456789012345678901234}]', ["123456789012345678901234"]),
        (b"id,x\n007,1\n1.10,2\n", ["007", "1.10"]),
    ],
)
def test_carried_cells_are_untouched_and_of_one_type(body, expected):
    reader = RowReader([], {})
    reader.batch_rows = 1
    chunks = [carried["id"] for _, carried in reader.open(body, RowOptions(carry=("id",))).batches(Report())]
    assert pa.chunked_array(chunks).to_pylist() == expected


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (writers.write_arrow, lambda file: pa.ipc.open_stream(file).read_all()),
        (writers.write_parquet, pq.read_table),
    ],
)
def test_long_chunks_stay_as_they_are_while_later_batches_are_written(write, read):
    features = np.random.default_rng(0).normal(size=(3, 150_000, 2))
    chunks = list(write(((each.copy(), {}) for each in features), writers.Names(["a", "b"])))
    assert any(isinstance(piece, memoryview) for piece in chunks)
    assert_same_bits(read(pa.BufferReader(b"".join(chunks))).to_pandas(), np.concatenate(features))


@pytest.mark.parametrize("write", [writers.write_csv, writers.write_json])
def test_text_is_the_same_in_short_chunks(batches, write, monkeypatch):
    whole = list(write(batches, NAMES))
    monkeypatch.setattr(writers, "TEXT_CELLS", 3)
    chunks = list(write(batches, NAMES))
    assert len(chunks) > len(whole) and b"".join(chunks) == b"".join(whole)
