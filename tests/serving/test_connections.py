"""Clients that stall, offer an upgrade, or meet a server that is stopping."""

import errno
import json
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import IncompleteRead

import pytest

from tests.support.calls import address, answered, fit
from tests.support.programs import unavailable
from tests.support.server import Server, wait_for
from tests.support.sockets import connect, post, reply_on

ROW = b'[{"age": 30, "city": "Oslo"}]'
H2C = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAAAAIAAAAAAAMAAAAA")


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """With a key, two workers and short timeouts. The last test stops it."""
    flags = ["--stall-seconds", 1, "--keep-alive-seconds", 3, "--drain-seconds", 3, "--workers", 2]
    with Server(tmp_path_factory.mktemp("strict"), *flags, env={"FEATURIZERS_API_KEY": "secret"}) as server:
        server.http.headers.update({"authorization": "Bearer secret", "connection": "close"})
        yield server


KEY = "Authorization: Bearer secret"


@pytest.fixture(scope="module")
def path(server):
    return f"{address(fit(server.http))}/transform"


@pytest.mark.parametrize("cut", [10, -len(ROW), -5, None])
def test_an_offer_to_upgrade_is_served_as_http_1_1(server, path, cut):
    request = post(path, ROW, *H2C)
    with connect(server.port) as client:
        for _ in range(2):
            client.sendall(request[:cut])
            time.sleep(0.02)
            client.sendall(request[cut:] if cut else b"")
            assert json.load(reply_on(client))["data"] == [[0.25, 1, 0]]


def test_a_body_that_follows_an_upgrade_is_never_taken_for_a_request(server, path):
    inner = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with connect(server.port, post(path, inner, *H2C) + post(path, ROW, "Connection: close")) as client:
        replies = client.makefile("rb").read()
    assert replies.count(b"HTTP/1.1 ") - replies.count(b"GET /healthz HTTP/1.1 ") == 2
    assert b'"status":"ok"' not in replies and b"[[0.25,1.0,0.0]]" in replies


@pytest.mark.parametrize(
    "framing", [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]]
)
def test_curl_with_http2(server, path, framing):
    if shutil.which("curl") is None:
        unavailable("curl is not on PATH")
    command = ["curl", "-sf", "--noproxy", "*", "--http2", *framing, "--data-binary", "@-", server.url + path]
    done = subprocess.run(
        command, input=b"age,city\n" + b"30,Oslo\n" * 20_000, capture_output=True, check=True
    )
    assert json.loads(done.stdout)["data"] == [[0.25, 1, 0]] * 20_000


def test_endless_headers_are_refused(server):
    with connect(server.port, b"GET /healthz HTTP/1.1\r\nX: ") as client:
        time.sleep(0.1)
        client.sendall(b"x" * ((1 << 17) + 1))
        assert reply_on(client).status == 431


def test_each_stage_has_a_timeout(strict, fit_wide):
    wide = fit_wide(strict.http, 2000)
    whole = post(wide, b'[{"city": "c1"}]', KEY)
    with ExitStack() as stack:
        silent, headers, short_body, long_body, unread, idle = (
            stack.enter_context(connect(strict.port, data))
            for data in [
                b"",
                whole[:30],
                whole[:-3],
                post("/v1/datasets", b"a\n1\n", KEY, length=1 << 20),
                post(wide, b"city\n" + b"c1\n" * 5000, KEY),
                whole,
            ]
        )
        assert reply_on(idle).read()
        for client in (headers, short_body, long_body):
            reply = reply_on(client)
            assert (reply.status, json.load(reply)["code"], client.recv(1)) == (408, "request_timeout", b"")
        assert silent.recv(1) == idle.recv(1) == b""
        wait_for(lambda: '"stage":"reply"' in strict.logs())
        with pytest.raises((IncompleteRead, ConnectionResetError)):
            reply_on(unread).read()


def test_a_slow_body_and_a_pause_between_requests_are_no_stalls(strict):
    body = b"a\n" + b"1\n" * 8000
    with connect(strict.port, post("/v1/datasets", b"", KEY, length=len(body))) as client:
        for start in range(0, len(body), 1100):
            client.sendall(body[start : start + 1100])
            time.sleep(0.1)
        assert json.load(reply_on(client))["rows"] == 8000
        time.sleep(1.5)
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert reply_on(client).status == 200


@contextmanager
def slow_upload(server, key):
    """An upload that keeps arriving. Gives a function that sends the rest and returns the status."""
    size, hurry = 1 << 23, threading.Event()

    def send(client):
        left = size // 2 - 1
        while not hurry.wait(0.05):
            client.sendall(b"1\n" * 600)
            left -= 600
        client.sendall(b"1\n" * left)
        return reply_on(client).status

    request = post("/v1/datasets", b"a\n", key, length=size)
    with connect(server.port, request) as client, ThreadPoolExecutor() as pool:
        sending = pool.submit(send, client)
        try:
            yield lambda: hurry.set() or sending.result()
        finally:
            hurry.set()


def test_a_write_is_refused_if_its_key_was_revoked_while_its_body_arrived(strict):
    key = strict.run("keys", "create", "leaked", "--scope", "write").stdout.strip()
    stored = answered(strict.http.get("/v1/datasets"))
    with slow_upload(strict, f"Authorization: Bearer {key}") as finish:
        assert strict.run("keys", "revoke", "leaked").returncode == 0
        assert finish() == 401
    assert answered(strict.http.get("/v1/datasets")) == stored


def test_after_sigterm_it_is_not_ready_and_serves_and_then_refuses(strict):
    transform = f"{address(fit(strict.http))}/transform"

    def get(path):
        """On a new connection, and without a key."""
        with connect(strict.port, f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()) as client:
            return reply_on(client).status

    def is_refused():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", strict.port)) == errno.ECONNREFUSED

    with slow_upload(strict, KEY) as finish:
        assert get("/v2/health/live") == get("/v2/health/ready") == 200
        strict.process.send_signal(signal.SIGTERM)
        wait_for(lambda: get("/readyz") == get("/v2/health/ready") == 503)
        assert get("/healthz") == 200
        assert answered(strict.http.post(transform, content=ROW))["data"] == [[0.25, 1, 0]]
        wait_for(is_refused)
        assert finish() == 201
    assert strict.process.wait(60) == 0
