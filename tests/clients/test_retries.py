"""What the clients repeat and what they do not, against a scripted transport."""

import asyncio
import pickle
import socket

import httpx
import pytest

from featurizers import FeaturizerError
from featurizers.client import AsyncClient, Client, ServiceError, ServiceUnreachable

OK = httpx.Response(200, json={"items": [], "next": None, "warnings": []})


def problem(status, code):
    return httpx.Response(status, json={"code": code, "detail": "No."}, headers={"Retry-After": "0"})


@pytest.fixture(params=["blocking", "asyncio"])
def scripted(request):
    """Makes a call against the given replies, the last of which repeats. Gives the requests and the outcome."""

    def run(call, *replies, **options):
        requests = []

        def answer(sent):
            requests.append(sent)
            reply = replies[min(len(requests), len(replies)) - 1]
            if isinstance(reply, Exception):
                raise reply
            return httpx.Response(reply.status_code, headers=reply.headers, content=reply.content)

        options |= {"url": "http://127.0.0.1", "retries": 2, "transport": httpx.MockTransport(answer)}
        try:
            if request.param == "blocking":
                return requests, call(Client(**options))
            return requests, asyncio.run(call(AsyncClient(**options)))
        except (ServiceError, ServiceUnreachable) as error:
            return requests, error

    return run


def read(client):
    return client.featurizers()


def move(client):
    return client.set_alias("wine", "production", 2)


def delete(client):
    return client.delete_version("wine@1")


@pytest.mark.parametrize(
    ("call", "first_reply", "repeated"),
    [
        (read, problem(503, "database_unavailable"), True),
        (read, httpx.ReadTimeout("slow"), True),
        (read, problem(422, "invalid_request"), False),
        (read, problem(500, "internal_error"), False),
        (move, httpx.ConnectError("refused"), True),
        (move, problem(429, "queue_full"), True),
        (move, httpx.ReadError("reset"), False),
        (move, problem(503, "database_unavailable"), False),
        (delete, httpx.ReadTimeout("slow"), False),
    ],
)
def test_a_call_is_repeated_only_where_that_is_safe(scripted, call, first_reply, repeated):
    requests, outcome = scripted(call, first_reply, OK)
    assert (len(requests), isinstance(outcome, Exception)) == ((2, False) if repeated else (1, True))


def test_every_attempt_of_an_upload_has_the_same_key_and_the_whole_file(scripted, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(b"x\n" + b"1\n" * 1_000_000)
    replies = httpx.ReadError("reset"), problem(409, "request_in_flight"), OK
    requests, _ = scripted(lambda client: client.upload(path), *replies)
    assert [each.content for each in requests] == [path.read_bytes()] * 3
    (key,) = {each.headers["Idempotency-Key"] for each in requests}
    assert scripted(lambda client: client.upload(path), OK)[0][0].headers["Idempotency-Key"] != key


def test_retries_end_with_the_last_error(scripted):
    requests, error = scripted(read, problem(503, "database_unavailable"))
    copy = pickle.loads(pickle.dumps(error))
    assert (len(requests), copy.status, copy.code, str(copy)) == (3, 503, "database_unavailable", "No.")


@pytest.mark.parametrize("status", [200, 404])
def test_a_page_of_another_program_is_named_as_such(scripted, status):
    _, error = scripted(read, httpx.Response(status, html="<h1>Welcome</h1>"))
    assert (error.code, error.status) == ("unexpected_reply", status)
    assert "http://127.0.0.1/v1/featurizers" in error.detail


def test_lists_are_followed_to_their_end_with_the_key(scripted):
    pages = [httpx.Response(200, json={"items": [n], "next": cursor}) for n, cursor in enumerate(["a", None])]
    requests, items = scripted(read, *pages, api_key="secret\n")
    assert (items, requests[1].url.params["cursor"]) == ([0, 1], "a")
    assert {each.headers["Authorization"] for each in requests} == {"Bearer secret"}


@pytest.mark.parametrize("alias", ["..", "", "../../other@1", "a?b"])
def test_a_name_cannot_reach_another_route(scripted, alias):
    requests, _ = scripted(lambda client: client.delete_alias("wine@1", alias), OK)
    *fixed, last = requests[0].url.raw_path.split(b"/")
    assert (fixed, bool(last), requests[0].url.query) == (
        b"/v1/featurizers/wine@1/aliases".split(b"/"),
        True,
        b"",
    )


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05, retries=0)
        with client, pytest.raises(ServiceUnreachable, match="did not answer in time"):
            client.featurizers()


def test_a_url_needs_its_scheme():
    with pytest.raises(FeaturizerError, match="must start with http"):
        Client("localhost:8000")
