"""Replies: whole, streamed, and problems."""

import asyncio
from collections.abc import Generator, Iterable, Mapping
from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from featurizers.formats.writers import Piece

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


class _ReplyInPieces(Reply):
    def __init__(self, pieces: list[Piece], media_type: bytes) -> None:
        self.status_code, self._pieces = 200, pieces
        self.raw_headers = [(b"content-type", media_type), (b"content-length", b"%d" % sum(map(len, pieces)))]

    @property
    def body(self) -> bytes:  # type: ignore[override]
        return b"".join(self._pieces)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        for piece in self._pieces:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})


def whole_reply(pieces: list[Piece], media_type: bytes) -> Reply:
    """Long pieces go out as they are: joining them would take the reply's memory a second time."""
    if sum(map(len, pieces)) > _JOINED_BYTES:
        return _ReplyInPieces(pieces, media_type)
    return Reply(b"".join(pieces), media_type)


def json_document(document: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
    """Plain JSON as it is. A route's `response_model` then only describes it."""
    reply = Reply(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), status=status)
    reply.headers.update(headers or {})
    return reply


def problem_reply(problem: Problem, scope: Scope) -> Reply:
    call: Call = scope["call"]
    call.code = problem.code
    document = problem.document() | {"request_id": call.request_id}
    if scope["path"].partition("/")[2].partition("/")[0] == "v2":  # its clients show no other form
        reply = json_document({"error": document["detail"]}, problem.status)
    else:
        reply = Reply(orjson.dumps(document), b"application/problem+json", problem.status)
    reply.headers.update({"retry-after": "1"} if problem.status in (429, 503) else {})
    reply.headers.update(problem.headers)
    return reply


class StreamedReply(Response):
    """Draws each piece off the event loop, no faster than the client reads, and stops if it leaves."""

    background = None

    def __init__(self, first: Iterable[Piece], rest: Generator[Piece, None, None], media_type: bytes) -> None:
        self.status_code, self.raw_headers = 200, [(b"content-type", media_type)]
        self._first, self._rest = first, rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        gone, call = asyncio.create_task(disconnect()), scope["call"]
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            piece: Piece | None = b"".join(self._first)
            self._first = ()
            while piece is not None and not gone.done():
                await send({"type": "http.response.body", "body": piece, "more_body": True})
                piece = await call.service.compute(next, self._rest, None)
            if piece is not None:
                call.code = "client_left"
            await send({"type": "http.response.body"})
        finally:
            gone.cancel()
            if not getattr(self._rest, "gi_running", False):
                self._rest.close()
