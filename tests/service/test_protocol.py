"""A transform that is answered as it is parsed gets the bytes that ASGI would send. The socket is a mock."""

import asyncio
import json
import math
import re
from contextlib import asynccontextmanager
from unittest.mock import Mock

import pytest
import uvicorn
from featurizers_server.base.settings import Settings
from featurizers_server.db.keys import Caller, digest_of
from featurizers_server.server.application import create_app
from featurizers_server.server.protocol import HttpProtocol
from uvicorn.server import ServerState

from tests.support.calls import address, fit

CLEAN = b'[{"age": 30, "city": "Oslo"}]'
ODD = b'[{"age": null, "city": "Lima", "id": 7}, {"age": "31", "city": "Rome", "id": 8}]'


@pytest.fixture(scope="module")
def path(server):
    return f"{address(fit(server.http))}/transform"


class Connection:
    def __init__(self, gateway):
        self.sent, self.state = b"", ServerState()
        self.state.default_headers = [(b"date", b"Thu, 01 Jan 2026 00:00:00 GMT")]
        self.socket = Mock(asyncio.Transport, write=self._write)
        self.socket.is_closing.return_value, self.socket.get_extra_info.return_value = False, None
        self.socket.get_write_buffer_size.return_value = 0
        config = uvicorn.Config(gateway, ws="none", proxy_headers=False, log_config=None, access_log=False)
        self.protocol = HttpProtocol(config, self.state, {"connections": {}})
        self.protocol.connection_made(self.socket)

    def _write(self, data):
        self.sent += data

    def at_once(self, *packets):
        """What is written before the event loop has run."""
        self.sent = b""
        for packet in packets:
            self.protocol.data_received(packet)
        return self.sent

    async def in_the_end(self):
        while self.state.tasks:
            await asyncio.gather(*self.state.tasks)
            await asyncio.sleep(0)
        return self.sent


def request(target, body=CLEAN, *headers, chunked=False, line="POST {} HTTP/1.1"):
    framing = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(body)}"
    head = "\r\n".join(
        [line.format(target), "Host: localhost", "X-Request-Id: r1", framing, *headers, "", ""]
    )
    return head.encode() + (b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if chunked else body)


@asynccontextmanager
async def connected(server, path, **settings):
    """A connection to a gateway of our own, on the server's database, that has served the version once."""
    gateway = create_app(Settings(data_dir=server.data_dir, database_url=server.database_url, **settings))
    gateway.service.catalog.refresh_after = math.inf
    connection = Connection(gateway)
    assert connection.at_once(request(path)) == b"", "loading a version must not hold the event loop"
    assert (await connection.in_the_end()).startswith(b"HTTP/1.1 200")
    with pytest.MonkeyPatch.context() as patch:  # how long a transform took must not decide a test
        patch.setattr("featurizers_server.http.transform.route.INLINE_SECONDS", 1e9)
        yield connection, gateway.service


def counts(service):
    return re.findall(
        rb"(?m)^(featurizers\S+_total\S*) (\S+)$", service.metrics.export(None, service.catalog.shelves)
    )


@pytest.mark.parametrize(
    ("query", "body", "accept"),
    [
        ("", CLEAN, "*/*"),
        ("", ODD, "*/*"),
        ("?names=false", b'{"rows": %b}' % CLEAN, "application/json"),
        ("?format=records&carry=id", ODD, "*/*"),
        ("?format=sparse", ODD, "*/*"),
        ("", ODD, "text/csv"),
        ("", ODD, "application/vnd.apache.arrow.stream"),
    ],
)
def test_the_reply_and_the_metrics_are_those_of_asgi(server, path, query, body, accept):
    async def answered(chunked):
        async with connected(server, path) as (connection, service):
            early = connection.at_once(request(path + query, body, f"Accept: {accept}", chunked=chunked))
            assert bool(early) != chunked
            return await connection.in_the_end(), counts(service)

    reply, counted = asyncio.run(answered(chunked=False))
    assert reply.startswith(b"HTTP/1.1 200") and counted
    assert (reply, counted) == asyncio.run(answered(chunked=True))


@pytest.mark.parametrize(
    ("query", "body", "without_a_frame"),
    [
        ("", CLEAN, True),
        ("?names=safe&invalid=missing", b'{"rows": [{"id": 1.5, "city": " Rome", "age": 3.3e1}]}', True),
        ("?names=false", b'[{"age": 99, "age": 30, "city": "Oslo"}]', True),
        ("", b'[{"age": 99, "city": "Oslo"}]', False),
        ("", b'[{"age": 30, "city": "Lima"}]', False),
        ("", b'[{"age": "30", "city": "Oslo"}]', False),
        ("", b'[{"age": true, "city": "Oslo"}]', False),
        ("", b'[{"age": 1e999, "city": "Oslo"}]', False),
        ("", b'[{"age": 1%b, "city": "Oslo"}]' % (b"0" * 5000), False),
        ("", b'[{"Age": 30, "city": "Oslo"}]', False),
        ("", b'[{"age": 30, "city": "Oslo", "id": "\xff"}]', False),
        ("", b'[{"age": 30, "city": "Oslo", "id": %b}]' % (b"[" * 40 + b"]" * 40), False),
        ("", b'{"rows": %b, "dataset": "x"}' % CLEAN, False),
        ("?missing=30", CLEAN, False),
        ("?carry=age", CLEAN, False),
    ],
    ids=lambda value: str(value)[:50],
)
def test_one_record_gets_the_reply_of_the_general_path(server, path, query, body, without_a_frame):
    async def check():
        async with connected(server, path) as (connection, service):
            connection.at_once(request(path + query, body, chunked=True))
            expected = await connection.in_the_end()
            service.traffic.add_record = Mock(wraps=service.traffic.add_record)
            connection.at_once(request(path + query, body))
            assert await connection.in_the_end() == expected
            assert service.traffic.add_record.call_count == without_a_frame

    asyncio.run(check())


def test_a_served_row_is_counted_once_on_every_path(server):
    version = address(fit(server.http))
    tensors = [
        {"name": "age", "datatype": "FP64", "shape": [1], "data": [30]},
        {"name": "city", "datatype": "BYTES", "shape": [1], "data": ["Oslo"]},
    ]
    for body, rows in [(CLEAN, 1), (ODD, 2), (b"age,city\n30,Oslo\n", 1), (b'[{"age": "old"}]', 0)] * 5:
        assert len(server.http.post(f"{version}/transform", content=body).json().get("data", [])) == rows
    infer = version.replace("/v1/featurizers", "/v2/models") + "/infer"
    assert server.http.post(infer, json={"inputs": tensors}).status_code == 200
    assert server.http.get(f"{version}/traffic").json()["rows"] == 21


@pytest.mark.parametrize(
    ("target", "body", "header", "status"),
    [
        ("{}", b'[{"age": "old", "city": "Oslo"}]', "A: b", 422),
        ("{}", b"[{", "A: b", 400),
        ("{}", b'{"dataset": "none"}', "A: b", 404),
        ("{}", CLEAN + b" " * 1000, "A: b", 413),
        ("{}", b"age,city\n30,Oslo\n", "A: b", 200),
        ("{}", CLEAN, "Content-Type: multipart/form-data; boundary=x", 400),
        ("{}", CLEAN, "Origin: http://elsewhere.example", 403),
        ("{}", CLEAN, "Accept: image/png", 406),
        ("{}?expect=other", CLEAN, "A: b", 409),
        ("{}?nmaes=false", CLEAN, "A: b", 422),
        ("/v1/featurizers/no-such-name/transform", CLEAN, "A: b", 404),
    ],
)
def test_what_is_declined_is_answered_and_counted_once(server, path, target, body, header, status):
    async def answered(chunked):
        async with connected(server, path, max_transform_bytes=1000) as (connection, service):
            assert connection.at_once(request(target.format(path), body, header, chunked=chunked)) == b""
            return await connection.in_the_end(), counts(service)

    reply, counted = asyncio.run(answered(chunked=False))
    assert reply.startswith(b"HTTP/1.1 %d" % status)
    assert (reply, counted) == asyncio.run(answered(chunked=True))


def test_a_key_is_checked_on_every_request_of_a_connection(server, path):
    async def check():
        async with connected(server, path) as (connection, service):
            service.catalog.callers = {digest_of(b"good"): Caller("backend", "transform")}
            good = request(path, CLEAN, "Authorization: Bearer good")
            assert connection.at_once(good).startswith(b"HTTP/1.1 200")
            for headers in ([], ["Authorization: Bearer bad"]):
                connection.at_once(request(path, CLEAN, *headers))
                assert (await connection.in_the_end()).startswith(b"HTTP/1.1 401")
            service.catalog.callers = {digest_of(b"good"): None}
            connection.at_once(good)
            assert (await connection.in_the_end()).startswith(b"HTTP/1.1 401")

    asyncio.run(check())


def test_a_request_may_be_cut_anywhere(server, path):
    async def check():
        async with connected(server, path) as (connection, _):
            whole = request(path)
            expected = connection.at_once(whole)
            assert json.loads(expected.partition(b"\r\n\r\n")[2])["data"] == [[0.25, 1, 0]]
            for cut in range(1, len(whole)):
                assert connection.at_once(whole[:cut], whole[cut:]) == expected

    asyncio.run(check())


def test_pipelined_requests_keep_their_order_and_do_not_keep_the_loop(server, path):
    async def check():
        async with connected(server, path) as (connection, _):
            ages = [b"20", b"30", b'"old"', b"60"]
            packet = b"".join(request(path, CLEAN.replace(b"30", age)) for age in ages)
            assert connection.at_once(packet).count(b"HTTP/1.1") == 1
            assert connection.protocol.waiting_for() is None, "a timeout would cut a long request short"
            connection.protocol.data_received(request(path, CLEAN.replace(b"30", b"40")))
            found = re.findall(rb'"data":\[\[([\d.]+)|"(invalid_value)"', await connection.in_the_end())
            assert list(map(b"".join, found)) == [b"0.0", b"0.25", b"invalid_value", b"1.0", b"0.5"]

    asyncio.run(check())


@pytest.mark.parametrize(
    ("line", "header", "expected"),
    [
        ("POST {} HTTP/1.1", "Connection: close", b"connection: close"),
        ("POST {} HTTP/1.0", "Connection: keep-alive", b"connection: close"),
        ("POST {} HTTP/1.1", "Expect: 100-continue", b"100 Continue"),
        ("PUT {} HTTP/1.1", "A: b", b"HTTP/1.1 405"),
    ],
)
def test_other_manners_of_http_are_left_to_uvicorn(server, path, line, header, expected):
    async def check():
        async with connected(server, path) as (connection, _):
            assert connection.at_once(request(path, CLEAN, header, line=line)) == b""
            assert expected in await connection.in_the_end()

    asyncio.run(check())


def test_a_stale_catalog_is_marked_and_an_old_one_is_not_trusted(server, path):
    async def check():
        async with connected(server, path) as (connection, service):
            service.catalog.stale = True
            marked = connection.at_once(request(path))
            assert b"featurizer-stale: true" in marked
            connection.at_once(request(path, chunked=True))
            assert await connection.in_the_end() == marked
            service.catalog.stale, service.catalog.refresh_after = False, 0.0
            assert connection.at_once(request(path)) == b""
            assert (await connection.in_the_end()).startswith(b"HTTP/1.1 200")

    asyncio.run(check())


def test_nothing_is_written_to_a_client_that_does_not_read(server, path):
    async def check():
        async with connected(server, path) as (connection, _):
            connection.protocol.pause_writing()
            connection.at_once(request(path))
            await asyncio.sleep(0.01)
            assert connection.sent == b""
            connection.protocol.resume_writing()
            assert (await connection.in_the_end()).startswith(b"HTTP/1.1 200")

    asyncio.run(check())


def test_a_shutdown_waits_for_a_body_that_is_on_its_way(server, path):
    async def check():
        async with connected(server, path) as (connection, _):
            whole = request(path)
            connection.at_once(whole[:-5])
            connection.protocol.shutdown()
            connection.socket.close.assert_not_called()
            connection.at_once(whole[-5:])
            reply = await connection.in_the_end()
            assert reply.startswith(b"HTTP/1.1 200") and b"connection: close" in reply
            connection.socket.close.assert_called_once()

    asyncio.run(check())
