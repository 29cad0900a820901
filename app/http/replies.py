"""Replies: whole, streamed, and problems."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from featurizers.formats.writers import Chunk

from ..base.problems import Problem
from ..state.service import Call

_JOINED_BYTES = 1 << 20

Headers = list[tuple[bytes, bytes]]


class Reply(Response):
    """A response without Starlette's work on headers."""

    background = None

    def __init__(self, body: bytes, media_type: bytes = b"application/json", status: int = 200) -> None:
        self.body, self.status_code = body, status
        self.raw_headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]


def whole_reply(chunks: list[Chunk], media_type: bytes) -> Response:
    """Long chunks go out as they are: joining them would take the reply's memory a second time."""
    if (size := sum(map(len, chunks))) <= _JOINED_BYTES:
        return Reply(b"".join(chunks), media_type)
    reply = StreamedReply(chunks, None, media_type)
    reply.headers["content-length"] = str(size)
    return reply


def json_document(document: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
    """Plain JSON as it is. A route's `response_model` then only describes it."""
    reply = Reply(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), status=status)
    reply.headers.update(headers or {})
    return reply


def problem_reply(problem: Problem, scope: Scope) -> Reply:
    call: Call = scope["call"]
    call.code = problem.code
    document = problem.document() | {"request_id": call.request_id}
    path = scope["path"].removeprefix(scope["root_path"])
    if f"{path}/".startswith("/v2/"):  # its clients show no other form
        reply = json_document({"error": document["detail"]}, problem.status)
    else:
        reply = Reply(orjson.dumps(document), b"application/problem+json", problem.status)
    reply.headers.update({"retry-after": "1"} if problem.status in (429, 503) else {})
    reply.headers.update(problem.headers)
    return reply


class StreamedReply(Response):
    """Sends `ready`, then draws the rest off the event loop, no faster than the client reads and until it leaves."""

    background = None

    def __init__(self, ready: list[Chunk], rest: Iterator[Chunk] | None, media_type: bytes) -> None:
        self.status_code, self.raw_headers = 200, [(b"content-type", media_type)]
        self._ready, self._rest = ready, rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        while self._ready:
            await send({"type": "http.response.body", "body": self._ready.pop(0), "more_body": True})
        compute = scope["call"].service.compute
        while self._rest and (chunk := await compute(next, self._rest, None)) is not None:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
