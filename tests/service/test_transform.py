"""The transform route's options, formats and streams."""

import io
import json

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

from tests.support.calls import ROWS, STEPS, address, answered, fit, refused
from tests.support.server import wait_for

ARROW, PARQUET = "application/vnd.apache.arrow.stream", "application/vnd.apache.parquet"
NEW = [{"id": 7, "city": "Rome", "age": 100 / 3}, {"id": 8, "city": "Lima", "age": None}]
NAMES = ["age", "city=Oslo", "city=Rome"]
FEATURES = [[(100 / 3 - 20) / 40, 0, 1], [None, 0, 0]]
READERS = {
    "text/csv": lambda data: pd.read_csv(io.BytesIO(data)),
    ARROW: lambda data: pa.ipc.open_stream(data).read_pandas(),
    PARQUET: lambda data: pq.read_table(io.BytesIO(data)).to_pandas(),
}


@pytest.fixture(scope="module")
def version(server):
    return fit(server.http)


@pytest.fixture
def transform(server, version):
    def post(query="", accept="*/*", **body):
        body = body or {"json": NEW}
        return server.http.post(f"{address(version)}/transform?{query}", headers={"accept": accept}, **body)

    return post


def test_the_reply_is_pandas_split_form_with_warnings(transform, version):
    for _ in range(3):  # the first runs in a thread, and later ones on the event loop
        reply = transform()
        body = answered(reply)
        assert reply.headers["featurizer-version"] == "1"
        assert (body["featurizer"], body["version"]) == (version["featurizer"], 1)
        assert (body["columns"], body["data"]) == (NAMES, FEATURES)
        warnings = {(each["code"], each["column"], *each["rows"]) for each in body["warnings"]}
        assert warnings == {("unseen_category", "city", 1), ("unexpected_missing", "age", 1)}


def test_every_request_form_gives_the_same_bits(server, transform):
    frame = pd.DataFrame(NEW)
    dataset = answered(server.http.post("/v1/datasets", json=NEW), 201)["id"]
    split = {"columns": list(NEW[0]), "data": [list(row.values()) for row in NEW]}
    for body in (
        {"json": {"rows": NEW}},
        {"json": {"dataframe_split": split}},
        {"json": {"dataset": dataset}},
        {"content": json.dumps(frame.to_dict("records"))},
        {"content": frame.to_csv(index=False)},
        {"files": {"file": frame.to_parquet()}},
    ):
        assert answered(transform(**body))["data"] == FEATURES
    assert answered(transform("delimiter=;&decimal=,", content="age;city\n30,0;Oslo\n"))["data"] == [
        [0.25, 1, 0]
    ]
    assert answered(transform(json=[]))["data"] == []


@pytest.mark.parametrize("media_type", READERS)
def test_files_hold_the_same_bits_and_put_warnings_in_a_header(transform, media_type):
    reply = transform("carry=id", f"application/json;q=0.5, {media_type}")
    assert reply.headers["content-type"].startswith(media_type)
    assert set(reply.headers["featurizer-warnings"].split(", ")) == {
        "unseen_category=1",
        "unexpected_missing=1",
    }
    frame = READERS[media_type](reply.content)
    assert frame["id"].tolist() == [7, 8]
    np.testing.assert_array_equal(frame[NAMES], np.array(FEATURES, dtype=float))


def test_layouts_and_names(transform):
    assert answered(transform("format=records"))["rows"] == [
        dict(zip(NAMES, row, strict=True)) for row in FEATURES
    ]
    sparse = answered(transform("format=sparse"))
    matrix = csr_array(
        (np.array(sparse["values"], dtype=float), sparse["indices"], sparse["indptr"]), sparse["shape"]
    )
    np.testing.assert_array_equal(matrix.toarray(), np.array(FEATURES, dtype=float))
    assert "columns" not in sparse
    assert answered(transform("format=sparse&names=true"))["columns"] == NAMES
    assert pa.ipc.open_stream(transform("format=sparse", ARROW).content).schema.names == ["indices", "values"]
    assert "columns" not in answered(transform("names=false"))
    assert answered(transform("names=safe"))["columns"] == ["age", "city_Oslo", "city_Rome"]
    assert answered(transform("carry=id&carry=city"))["carried"] == {"id": [7, 8], "city": ["Rome", "Lima"]}
    formula = {"json": [{**NEW[0], "id": "=1+1"}]}
    assert transform("carry=id&names=false", "text/csv", **formula).text.startswith("'=1+1,")
    assert transform("carry=id&names=false&escape=false", "text/csv", **formula).text.startswith("=1+1,")


def test_guards(transform, version):
    answered(transform(f"expect={version['fingerprint']}"))
    for other in ("abc", ""):
        refused(transform(f"expect={other}"), 409, "fingerprint_mismatch")
    fault = refused(transform("nulls=error", "text/csv"), 422, "null_feature")["errors"][0]
    assert (fault["row"], fault["column"]) == (1, "age")
    answered(transform("nulls=error", json=ROWS))


@pytest.mark.parametrize(
    ("row", "option", "code"),
    [
        ({"agee": 3, "city": "Oslo"}, "absent", "absent_column"),
        ({"age": "old", "city": "Oslo"}, "invalid", "invalid_value"),
    ],
)
def test_a_bad_row_is_named_or_read_as_missing(transform, row, option, code):
    fault = answered(transform(json=[NEW[0], row]), 422)["errors"][0]
    assert (fault["row"], fault["column"]) == (1, "age")
    lenient = answered(transform(f"{option}=missing", json=[NEW[0], row]))
    assert lenient["data"][1] == [None, 1, 0]
    assert code in {each["code"] for each in lenient["warnings"]}


def test_bad_options_and_refs(server, transform, version):
    assert "Did you mean 'nulls'" in refused(transform("null=error"), 422, "invalid_request")["detail"]
    for query in ("format=wide", "format=split&format=sparse", "%ff=1"):
        refused(transform(query), 422, "invalid_request")
    refused(transform("format=sparse", "text/csv"), 422, "invalid_request")
    refused(transform("", "image/png"), 406, "not_acceptable")
    refused(transform(content=b'{"rows": ['), 400, "unreadable_input")
    refused(transform(json={"dataset": "none"}), 404, "dataset_not_found")
    name = version["featurizer"]
    for ref, status, code in [
        (name, 422, "version_required"),
        (f"{name}@2", 404, "version_not_found"),
        (f"{name}@production", 404, "alias_not_found"),
    ]:
        reply = server.http.post(f"/v1/featurizers/{ref}/transform", json=NEW)
        assert f"{name}@1, {name}@latest" in refused(reply, status, code)["detail"]
    for ref in (f"{name}@", f"{name}@{'9' * 30}", f"{name}@1@1"):
        refused(server.http.post(f"/v1/featurizers/{ref}/transform", json=NEW), 422, "invalid_name")
    refused(server.http.get(f"{address(version)}/transform"), 405, "method_not_allowed")
    refused(server.http.get("/v1/nothing"), 404, "not_found")


def test_the_training_set_has_the_labelled_rows_in_order(server):
    rows = [ROWS[0], {**ROWS[1], "label": None}, *ROWS[2:]]
    path = address(fit(server.http, rows=rows, target="label", steps=STEPS)) + "/training-set"
    body = answered(server.http.get(path))
    assert body["data"] == [[0, 1, 0], [0.5, 1, 0], [1, 0, 1]]
    assert body["carried"][body["target"]] == ["low", "high", "high"]
    frame = READERS[PARQUET](server.http.get(path, headers={"accept": PARQUET}).content)
    assert (frame["label"].tolist(), frame[NAMES].values.tolist()) == (["low", "high", "high"], body["data"])


@pytest.fixture(scope="module")
def wide(server):
    """A version of 500 features, and rows whose features fill 280 MB. The last row has a null."""
    steps = [STEPS[0], {"kind": "bin_width", "columns": ["x"], "bins": 499, "encode": "one_hot"}]
    path = (
        address(fit(server.http, rows=[{"age": 0, "x": 0}, {"age": 1, "x": 1}], steps=steps)) + "/transform"
    )
    rows = b"age,x\n" + b"1,0.5\n" * 70_000 + b",0.5\n"
    return path, rows, {"dataset": answered(server.http.post("/v1/datasets", content=rows), 201)["id"]}


def test_a_long_reply_to_a_body_is_checked_before_it_is_streamed(server, wide):
    path, rows, _ = wide
    reply = server.http.post(path, content=rows, headers={"accept": ARROW})
    assert (reply.headers["transfer-encoding"], reply.headers["featurizer-warnings"]) == (
        "chunked",
        "unexpected_missing=1",
    )
    assert pa.ipc.open_stream(reply.content).read_all().shape == (70_001, 500)
    refused(
        server.http.post(f"{path}?nulls=error", content=rows, headers={"accept": ARROW}), 422, "null_feature"
    )


def test_a_late_error_cuts_a_datasets_stream(server, wide):
    path, _, dataset = wide
    with server.http.stream("POST", f"{path}?nulls=error", json=dataset, headers={"accept": ARROW}) as reply:
        assert reply.status_code == 200
        with pytest.raises(httpx.RemoteProtocolError):
            for _ in reply.iter_raw():
                pass


def test_a_stream_stops_when_the_client_leaves(server, wide):
    path, _, dataset = wide
    with server.http.stream("POST", path, json=dataset, headers={"accept": ARROW}) as reply:
        request_id = reply.headers["x-request-id"]
    line = wait_for(lambda: [line for line in server.logs().splitlines() if request_id in line])[0]
    assert json.loads(line)["code"] == "client_left"
