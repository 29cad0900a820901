"""Tensors as other clients shape them, and carried columns that a reply's format has no type for."""

import io
import subprocess
import sys
from base64 import b64encode

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.calls import address, answered, fit, refused

PARQUET = {"accept": "application/vnd.apache.parquet"}
FEATURES = [[0.25, 1, 0], [1, 0, 1]]


@pytest.fixture(scope="module")
def version(server):
    return address(fit(server.http))


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": {"age": [[30], [60]], "city": [["Oslo"], ["Rome"]]}},
        {"inputs": {"Age": [[30], [60]], "city": ["Oslo", "Rome"]}, "params": {}},
        {"instances": [{"age": [30], "city": ["Oslo"]}, {"age": [60], "city": ["Rome"]}]},
    ],
)
def test_mlflow_tensors_with_an_axis_of_one(server, version, body):
    assert answered(server.http.post(f"{version}/transform", json=body))["data"] == FEATURES


def test_a_wider_mlflow_tensor_is_refused(server, version):
    body = {"inputs": {"age": [[30, 31]], "city": [["Oslo"]]}}
    refused(server.http.post(f"{version}/transform", json=body), 422, "invalid_value")


def infer(server, version, cities, content_type, **more):
    age = {"name": "age", "datatype": "FP64", "shape": [2], "data": [30, 60]}
    city = {"name": "city", "datatype": "BYTES", "shape": [2], "data": cities}
    inputs = [age, city | {"parameters": {"content_type": content_type}}]
    return server.http.post(f"/v2/models/{version.rpartition('/')[2]}/infer", json={"inputs": inputs, **more})


def test_base64_tensors_are_decoded_and_other_encodings_refused(server, version):
    encoded = [b64encode(city).decode() for city in (b"Oslo", b"Rome")]
    for reply in (
        infer(server, version, encoded, "base64"),
        infer(server, version, encoded, None, parameters={"content_type": "base64"}),
        infer(server, version, ["Oslo", "Rome"], "str"),
    ):
        assert answered(reply)["outputs"][0]["data"] == [*FEATURES[0], *FEATURES[1]]
    for cities in (["Oslo!", "Rome"], [encoded[0], "/w=="], [1, 2]):
        assert "base64" in answered(infer(server, version, cities, "base64"), 422)["error"]
    assert "pd_json" in answered(infer(server, version, ['"Oslo"'] * 2, "pd_json"), 422)["error"]


def carry(server, version, column, headers=None):
    table, sink = pa.table({"age": [30], "city": ["Oslo"], "id": column}), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return server.http.post(f"{version}/transform?carry=id", content=sink.getvalue(), headers=headers)


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array([[{}]]), "[{}]"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "[1,2,3]"),
        (pa.UnionArray.from_sparse(pa.array([1], pa.int8()), [pa.array([1]), pa.array(["a"])]), "a"),
    ],
)
def test_a_carried_type_that_parquet_lacks_becomes_text(server, version, column, text):
    assert pq.read_table(io.BytesIO(carry(server, version, column, PARQUET).content))["id"].to_pylist() == [
        text
    ]


def test_an_empty_object_from_json_is_carried_to_parquet(server, version):
    rows = [{"age": 30, "city": "Oslo", "id": [{}]}]
    reply = server.http.post(f"{version}/transform?carry=id", json=rows, headers=PARQUET)
    assert pq.read_table(io.BytesIO(reply.content))["id"].to_pylist() == ["[{}]"]


@pytest.mark.parametrize(
    ("column", "headers"),
    [
        (pa.array([1], pa.timestamp("s", "Mars/Olympus")), None),
        (pa.array([[1]], pa.list_(pa.timestamp("s", "Mars/Olympus"))), {"accept": "text/csv"}),
        (pa.array([2**60], pa.timestamp("s")), None),
        (pa.array([[2**60]], pa.list_(pa.timestamp("s"))), PARQUET),
    ],
)
def test_a_carried_value_that_cannot_be_written_is_refused_by_name(server, version, column, headers):
    assert (
        refused(carry(server, version, column, headers), 422, "invalid_data")["errors"][0]["column"] == "id"
    )


def test_nested_nanoseconds_are_written_without_pandas():
    program = """
import sys
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ImportError(name)
sys.meta_path.insert(0, NoPandas())
import pyarrow as pa
from featurizers.formats.cells.written import plain_cells
print(plain_cells("id", pa.array([[{"at": 1}]], pa.list_(pa.struct({"at": pa.timestamp("ns")})))))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[[{'at': '1970-01-01 00:00:00.000000001'}]]"
