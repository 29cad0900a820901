"""Large requests on a server with little memory for them."""

import gzip
import io
import json
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.calls import address, answered, fit, refused
from tests.support.server import Server, wait_for
from tests.support.sockets import connect, post, reply_on

MIB = 1 << 20
ARROW, PARQUET = "application/vnd.apache.arrow.stream", "application/vnd.apache.parquet"


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    flags = ["--max-inflight-bytes", 64 * MIB, "--max-reply-cells", 10_000_000]
    with Server(tmp_path_factory.mktemp("tight"), *flags) as server:
        yield server


@pytest.fixture(scope="module")
def wide(tight, fit_wide):
    return fit_wide(tight.http)


@pytest.fixture(scope="module")
def narrow(tight):
    return address(fit(tight.http))


def cities(rows):
    return b"city\n" + b"".join(b"c%d\n" % (row % 5000) for row in range(rows))


def test_past_the_budget_large_work_is_refused_and_small_work_is_served(tight, wide, narrow):
    padded = gzip.compress(b'{"inputs": [%b]}' % (b" " * 40 * MIB))
    model = narrow.replace("/v1/featurizers", "/v2/models")
    large = [
        post(wide, cities(1900), f"Accept: {ARROW}"),
        post(f"{narrow}/transform", gzip.compress(b"age,city\n" + b"30,Oslo\n" * MIB)),
        post(f"{narrow}/drift", gzip.compress(b"age,city\n" + b"30,Oslo\n" * MIB)),
        post(f"{narrow}/transform", b"age,city\n" + b"30,Oslo\n" * MIB),
        post(f"{model}/infer", padded, "Content-Encoding: gzip"),
    ]
    with ExitStack() as stack:
        unread = reply_on(stack.enter_context(connect(tight.port, large[0])))
        assert unread.status == 200
        others = [stack.enter_context(connect(tight.port, request)) for request in large]
        assert len(answered(tight.http.post(wide, content=cities(2)))["data"]) == 2
        assert (
            len(
                answered(tight.http.post(f"{narrow}/transform", json=[{"age": 30, "city": "Oslo"}] * 5000))[
                    "data"
                ]
            )
            == 5000
        )
        assert (
            tight.http.get("/metrics").status_code == tight.http.get(f"{narrow}/signature").status_code == 200
        )
        for reply in map(reply_on, others):
            assert (reply.status, reply.headers["retry-after"]) == (503, "1")
            assert b"max_inflight_bytes" in reply.read()
        assert pa.ipc.open_stream(unread.read()).read_all().shape == (1900, 5000)
    alone = tight.http.post(
        f"{narrow}/transform", content=b"age,city\n" + b"30,Oslo\n" * 2 * MIB, headers={"accept": ARROW}
    )
    assert pa.ipc.open_stream(alone.content).read_all().num_rows == 2 * MIB


def test_a_streamed_json_reply_has_its_warnings_and_its_errors_come_first(tight, wide):
    reply = tight.http.post(wide, content=cities(600) + b"Lima\n")
    assert "content-length" not in reply.headers
    document = json.loads(reply.content)
    assert [row.index(1) for row in document["data"][:3]] == [
        document["columns"].index(f"city=c{at}") for at in range(3)
    ]
    assert len(document["data"]) == 601 and [each["count"] for each in document["warnings"]] == [1]
    refused(tight.http.post(wide, content=cities(600) + b"a,b\n"), 400, "ragged_row")


def test_rows_that_are_read_twice_for_a_streamed_reply_are_traffic_once(tight, fit_wide):
    route = fit_wide(tight.http)
    assert "content-length" not in tight.http.post(route, content=cities(600)).headers
    assert answered(tight.http.get(route.replace("/transform", "/traffic")))["rows"] == 600


def test_work_stops_when_its_client_leaves(tight, narrow):
    request = post(
        f"{narrow}/transform",
        gzip.compress(b"age,city\n" + b"30,Oslo\n" * 4 * MIB),
        "X-Request-Id: gone",
        "Accept: text/csv",
    )
    connect(tight.port, request).close()
    line = wait_for(lambda: next((each for each in tight.logs().splitlines() if '"gone"' in each), None))
    assert (json.loads(line)["status"], json.loads(line)["rows"]) == (499, 0)


@pytest.fixture(scope="module")
def sparse(tight):
    """70,000 terms in 200 texts."""
    rows = [{"city": " ".join(f"c{row}x{at}" for at in range(350))} for row in range(200)]
    version = fit(tight.http, rows=rows, steps=[{"kind": "bag_of_words"}], types={"city": "text"})
    assert version["sparse"] and len(version["features"]) == 70_000
    return address(version)


@pytest.mark.parametrize("accept", ["application/json", "text/csv", ARROW, PARQUET])
def test_a_dense_reply_has_a_limit_in_every_format(tight, wide, sparse, accept):
    for reply in (
        tight.http.post(wide, content=cities(2001), headers={"accept": accept}),
        tight.http.post(f"{sparse}/transform", content=cities(200), headers={"accept": accept}),
        tight.http.get(f"{sparse}/training-set", headers={"accept": accept}),
    ):
        assert "format=sparse" in refused(reply, 422, "limit_exceeded")["detail"]


def test_parquet_of_too_many_columns_is_refused_however_few_the_rows(tight, sparse):
    reply = tight.http.post(f"{sparse}/transform", content=cities(2), headers={"accept": PARQUET})
    assert "format=sparse" in refused(reply, 422, "limit_exceeded")["detail"]
    reply = tight.http.get(f"{sparse}/training-set?format=sparse", headers={"accept": PARQUET})
    assert pq.read_table(io.BytesIO(reply.content)).shape == (200, 2)
