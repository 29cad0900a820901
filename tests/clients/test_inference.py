"""The Open Inference Protocol, with the real tritonclient. /v1 is the measure of what it must give."""

import asyncio
import gzip
import json
from unittest.mock import AsyncMock

import httpx
import numpy as np
import pytest
import tritonclient.http as triton
from featurizers_server.base.settings import Settings
from featurizers_server.db.migrate import open_database
from featurizers_server.server.application import create_app
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import featurizers
from featurizers.client import Client, ServiceError
from tests.support.server import Server, unique
from tests.support.tables import assert_same_bits, customers

JSON_LENGTH = "Inference-Header-Content-Length"
LINE = featurizers.fit({"x": [0.0, 2.0]}, [{"kind": "standardize"}])  # x - 1


@pytest.fixture
def inference(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


@pytest.fixture(scope="module")
def line(server):
    with Client(server.url) as client:
        return client.import_version(unique(), LINE)


def tensor(name, values, binary=True):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def tensors_by_metadata(metadata, rows, binary):
    """Knows the inputs only from the model's metadata, as a generic client does."""
    for each in metadata["inputs"]:
        cells = [row[each["name"]] for row in rows]
        if each["datatype"] == "BYTES":
            values = np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)
        else:
            values = np.array(cells, dtype=bool if each["datatype"] == "BOOL" else np.float64)
        yield tensor(each["name"], values.reshape(each["shape"]), binary)


def from_v1(server, remote, rows):
    reply = server.http.post(f"/v1/featurizers/{remote.ref}/transform", json=rows).raise_for_status()
    return np.array(reply.json()["data"], dtype=np.float64).reshape(len(rows), len(remote.feature_names))


@pytest.mark.parametrize("count", [0, 1, 240])
@pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])
def test_tritonclient_gets_the_features_of_v1(server, inference, pair, binary, count):
    remote, rows = pair[1], [row for row in customers() if None not in (row["member"], row["signal"])][:count]
    metadata = inference.get_model_metadata(remote.name, str(remote.version))
    inputs = list(tensors_by_metadata(metadata, rows, binary))
    outputs = None if binary else [triton.InferRequestedOutput("features", binary_data=False)]
    result = inference.infer(remote.name, inputs, str(remote.version), outputs, request_id="r1")
    assert_same_bits(result.as_numpy("features"), from_v1(server, remote, rows))
    assert ("data" not in result.get_output("features")) == binary
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("r1", "1")
    assert metadata["outputs"][0]["parameters"]["names"] == remote.feature_names


def test_health_and_readiness(inference, line):
    assert inference.is_server_live() and inference.is_server_ready()
    assert inference.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert inference.is_model_ready(line.name, "latest") and inference.is_model_ready(line.ref)
    assert not inference.is_model_ready(line.name, "2")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "S1"])
def test_every_datatype(inference, line, dtype):
    unread = tensor("odd_length", np.array([True, False, True]))
    result = inference.infer(line.ref, [unread, tensor("X", np.array([0, 1, 2]).astype(dtype))])
    assert result.as_numpy("features").tolist() == [[-1], [0], [1]]


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_a_compressed_request(inference, line, algorithm):
    result = inference.infer(line.ref, [tensor("x", np.ones(9))], request_compression_algorithm=algorithm)
    assert result.as_numpy("features").tolist() == [[0]] * 9


def test_a_tensor_a_feature_and_a_matrix_as_one_tensor(client, inference):
    matrix = np.random.default_rng(0).random((5, 3))
    local = featurizers.fit(matrix, [{"kind": "min_max"}])
    ref, inputs = client.import_version(unique(), local).ref, [tensor("input-0", matrix)]
    result = inference.infer(ref, inputs, parameters={"content_type": "pd"})
    assert_same_bits(
        np.hstack([result.as_numpy(name) for name in local.feature_names]), local.transform(matrix)
    )
    result = inference.infer(ref, inputs, outputs=[triton.InferRequestedOutput("x2")])
    assert [each["name"] for each in result.get_response()["outputs"]] == ["x2"]
    assert_same_bits(result.as_numpy("x2"), local.transform(matrix)[:, 2:])


def test_options_warnings_and_errors_reach_tritonclient(inference, line):
    words = [tensor("x", np.array(["1", "old"], dtype=object))]
    result = inference.infer(line.ref, words, parameters={"invalid": "missing", "expect": line.fingerprint})
    assert_same_bits(result.as_numpy("features"), np.array([[0], [np.nan]]))
    assert "invalid_value=1" in result.get_response()["parameters"]["warnings"]
    for model, inputs, parameters, status, message in [
        (line.ref, words, {}, "422", "row 1: 'old' is not a number"),
        (line.ref, words, {"invalid": "missing", "nulls": "error"}, "422", "is null"),
        (line.ref, words, {"expect": "abc"}, "409", "fingerprint"),
        (line.ref, [tensor("xx", np.ones(1))], {}, "422", "Did you mean 'xx'"),
        (line.name, words, {}, "422", "Say which version"),
        ("nobody@1", words, {}, "404", "nobody"),
    ]:
        with pytest.raises(InferenceServerException, match=message) as error:
            inference.infer(model, inputs, parameters=parameters)
        assert error.value.status() == status


def x(**changes):
    return {"name": "x", "datatype": "FP64", "shape": [1], "data": [1], **changes}


def send(server, remote, document, binary=None):
    head = json.dumps(document).encode()
    headers = {} if binary is None else {JSON_LENGTH: str(len(head))}
    return server.http.post(f"/v2/models/{remote.ref}/infer", content=head + (binary or b""), headers=headers)


def test_nested_data_nulls_unknown_fields_and_bfloat16(server, line):
    nested = {"model_name": line.ref, "inputs": [x(shape=[2, 1], data=[[3], [None]], extra=1)]}
    assert send(server, line, nested).json()["outputs"][0]["data"] == [2, None]
    halved = {"inputs": [x(datatype="BF16", parameters={"binary_data_size": 2})]}
    assert send(server, line, halved, b"\x40\x40").json()["outputs"][0]["data"] == [2]  # 3.0


@pytest.mark.parametrize(
    ("inputs", "binary", "message"),
    [
        ([], None, "a tensor a column"),
        ([x(), x()], None, "more than once"),
        ([x(shape=[2])], None, "has 1 values"),
        ([x(shape=[1, 2], data=[1, 2])], None, "not a number"),
        ([x(shape=[10**12, 0], data=[])], None, "has the shape"),
        ([x(shape=[2, 2], data=[[1], [2, 3, 4]])], None, "unequal length"),
        ([x(), x(name="y", shape=[2], data=[1, 2])], None, "has 2 rows"),
        ([x(datatype="FLOAT")], None, "has the datatype"),
        ([x(parameters={"binary_data_size": 8})], b"1234", "4 bytes are left"),
        ([x(parameters={"binary_data_size": 4})], b"1234", "no whole number"),
        ([x(parameters={"binary_data_size": 8})], b"123456789", "follow the last tensor"),
        ([x(datatype="BYTES", parameters={"binary_data_size": 5})], b"\2\0\0\0a", "middle of string 0"),
        ([x(datatype="BYTES", parameters={"binary_data_size": 5})], b"\1\0\0\0\xff", "not UTF-8"),
    ],
)
def test_a_malformed_request_says_what_is_wrong(server, line, inputs, binary, message):
    reply = send(server, line, {"inputs": inputs}, binary)
    assert (reply.is_client_error, reply.headers["content-type"]) == (True, "application/json")
    assert message in reply.json()["error"]


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["x", "pd", "BYTES", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "parameters", "binary_data_size", "absent"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(
    st.sampled_from([*x(), "parameters"]), st.sampled_from([None, "id", "outputs", "parameters"]), ANY_JSON
)
def test_no_value_in_any_field_gives_a_500(server, line, inner, outer, value):
    document = {"inputs": [x()], outer: value} if outer else {"inputs": [x(**{inner: value})]}
    assert send(server, line, document).status_code in (200, 400, 422)


def test_a_small_request_stays_on_the_event_loop(tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=None)
    open_database(settings)
    gateway = create_app(settings)
    hops = gateway.service.compute = AsyncMock(wraps=gateway.service.compute)
    http = httpx.AsyncClient(transport=httpx.ASGITransport(gateway), base_url="http://localhost")

    async def hops_for(rows):
        hops.reset_mock()
        document = {"inputs": [x(shape=[rows], data=[1] * rows)]}
        (await http.post("/v2/models/line@1/infer", json=document)).raise_for_status()
        return hops.call_count

    async def main():
        await http.post("/v1/featurizers/line/import", content=LINE.to_bytes())
        assert 0 in [await hops_for(1) for _ in range(20)]  # once the version's speed is known
        assert await hops_for(30_000) > 0

    asyncio.run(main())


def test_keys_limits_and_metrics_are_those_of_v1(tmp_path):
    limits = {"TRANSFORM_BYTES": "2000", "REPLY_CELLS": "20", "ROW_BYTES": "500"}
    env = {f"FEATURIZERS_MAX_{name}": value for name, value in limits.items()}
    with Server(tmp_path, "--no-fit-worker", env=env | {"FEATURIZERS_API_KEY": "w" * 32}) as server:
        with Client(server.url, "w" * 32) as writer:
            remote = writer.import_version("line", LINE)
        refused = send(server, remote, {"inputs": [x()]})
        assert (refused.status_code, list(refused.json())) == (401, ["error"])

        key = server.run("keys", "create", "backend", "--scope", "transform").stdout.strip()
        server.http.headers["Authorization"] = f"Bearer {key}"
        reply = send(server, remote, {"inputs": [x(shape=[3], data=[1, 1, 9])]})
        assert (reply.headers["Featurizer-Version"], reply.headers["Featurizer-Warnings"]) == (
            "1",
            "out_of_range=1",
        )
        packed = {"content": gzip.compress(b" " * 9999), "headers": {"Content-Encoding": "gzip"}}
        for over, limit in [
            (send(server, remote, {"inputs": [x()], "id": "i" * 2000}), "max_transform_bytes"),
            (server.http.post("/v2/models/line@1/infer", **packed), "max_transform_bytes"),
            (send(server, remote, {"inputs": [x(shape=[21], data=[1] * 21)]}), "max_reply_cells"),
            (send(server, remote, {"inputs": [x(datatype="BYTES", data=["1" * 600])]}), "max_row_bytes"),
        ]:
            assert limit in over.json()["error"]

        with Client(server.url, key) as backend:  # the Python client needs no wider key either
            pinned = backend.get("line@latest")
            assert pinned.transform({"x": 2}).item() == 1
            with pytest.raises(ServiceError, match="read scope"):
                pinned.download()
        text = server.http.get("/metrics", headers={"Authorization": f"Bearer {'w' * 32}"}).text
    totals = {family.name: family.samples for family in text_string_to_metric_families(text)}
    assert [each.value for each in totals["featurizers_transform_rows"]] == [4]
    assert [(each.labels["code"], each.value) for each in totals["featurizers_transform_warnings"]] == [
        ("out_of_range", 1)
    ]
