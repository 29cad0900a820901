"""uvicorn's HTTP protocol, with a short cut for small transforms, timeouts, and no upgrades.

A small transform is offered to the gateway as soon as it is parsed, since a task and the ASGI messages cost more
than its features do. If the gateway declines, uvicorn gets the request as usual.

On plain uvicorn a one-record request takes 41% more CPU time (`python -m benchmarks.shortcuts`). This class
uses members that uvicorn does not promise to keep, so pyproject.toml bounds its release.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from ..base.logs import event
from ..base.problems import Problem
from ..http.bodies import SMALL_BYTES
from .stalls import Stage, Wait

if TYPE_CHECKING:
    from ..http.gateway import Gateway

_MOST_HEADER_BYTES = 1 << 17
_PROGRESS_BYTES = 1024  # of a body: a client that sends less than this in `stall_seconds` has stalled
_TRANSFORM_URL = re.compile(rb"/v1/featurizers/([\w.@-]+)/transform(?:\?([^#]*))?")
_LAST_WORDS = b"%bcontent-type: application/problem+json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%b"


@lru_cache(maxsize=256)
def _ref_and_query(url: bytes, prefix: str) -> tuple[str, bytes] | None:
    match = _TRANSFORM_URL.fullmatch(url.removeprefix(prefix.encode()))
    return match and (match[1].decode(), match[2] or b"")


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        self._gateway = cast("Gateway", self.app)
        # The ref, query and headers of a request that uvicorn has not been told of yet, and its body so far.
        self._held: tuple[str, bytes, dict[bytes, bytes]] | None = None
        self._body = b""
        self._answered = False  # since the last read
        self._stage: Stage = "new"  # of reading
        self._requests = self._received = self._drained = 0  # `_received` is in bytes, of this stage
        self._upgrade_offered = False
        self.app_state["connections"][self] = None, 0.0
        super().connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        del self.app_state["connections"][self]
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._answered = False
        self._received += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade(data[upgrade.args[0] :])
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return
        if self._stage == "headers" and self._received > _MOST_HEADER_BYTES:
            self._close_with(Problem("too_large", "The request's headers are too long.", status=431))

    def _without_upgrade(self, rest: bytes) -> bytes:
        """The request again, for a new parser. The old one took its body for the start of another protocol."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            self.send_400_response("This server is not a proxy.")
            return b""
        self._upgrade_offered = False
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets up its own
        headers = (b"%b: %b" % each for each in self.headers if each[0] != b"upgrade")
        return b"\r\n".join([b"%b %b HTTP/%b" % (method, self.url, version), *headers, b"", rest])

    def on_message_begin(self) -> None:
        self.url, self.headers, self.expect_100_continue = b"", [], False
        self._stage, self._received = "headers", 0
        self._requests += 1

    def on_headers_complete(self) -> None:
        parser = self.parser
        self._stage = "body"
        if parser.should_upgrade():
            self._upgrade_offered = True
            return
        # Of pipelined requests only the first is answered at once, or they could keep the event loop.
        first = not self._answered and (self.cycle is None or self.cycle.response_complete)
        if first and (target := _ref_and_query(self.url, self._gateway.prefix)):
            headers = dict(self.headers)
            if (
                0 < int(headers.get(b"content-length", 0)) <= SMALL_BYTES
                and parser.get_method() == b"POST"
                and parser.get_http_version() == "1.1"
                and parser.should_keep_alive()
                and not self.expect_100_continue
            ):
                self._held, self._body = (*target, headers), b""
                return
        self._start_request()

    def on_body(self, body: bytes) -> None:
        if self._held is not None:
            self._body += body
        elif self.cycle.response_complete:
            # The rest of a refused body is dropped, one read a turn: the event loop would make 32 in a row.
            self.flow.pause_reading()
            self.loop.call_soon(self.flow.resume_reading)
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._upgrade_offered:
            return
        self._stage = "idle"
        if self._held is not None and not (self.flow.write_paused or self.server_state.lame_duck):
            reply = self._gateway.answer_at_once(*self._held, self._body, self.server_state.default_headers)
            if reply is not None:
                self._held, self._answered = None, True
                self.transport.write(reply)
                return
        self._hand_over()
        super().on_message_complete()
        if not self.pipeline:
            self.flow.resume_reading()  # or we would not hear of a client that leaves

    def resume_writing(self) -> None:
        self._drained += 1
        super().resume_writing()

    def timeout_keep_alive_handler(self) -> None:
        """`Stalls` closes idle connections."""

    def shutdown(self) -> None:
        self._hand_over()  # uvicorn would take the connection for an idle one, and close it
        super().shutdown()

    def waiting_for(self) -> Wait | None:
        if unsent := self.transport.get_write_buffer_size():
            return Wait("reply", self._drained, unsent)
        answering = self.cycle is not None and not self.cycle.response_complete
        if self._stage != "body":
            return None if answering else Wait(self._stage, self._requests)
        if self.flow.read_paused or (answering and self.cycle.waiting_for_100_continue):
            return None
        return Wait("body", (self._requests, self._received // _PROGRESS_BYTES))

    def give_up(self, stage: Stage) -> None:
        if stage not in ("new", "idle"):
            event("stalled connection closed", stage=stage)
        if stage == "headers" or (stage == "body" and (self._held or not self.cycle.response_started)):
            detail = (
                f"The request's {stage} stopped arriving (setting stall_seconds). Send the request again."
            )
            self._close_with(Problem("request_timeout", detail))
        else:
            self.transport.abort()

    def _close_with(self, problem: Problem) -> None:
        if not self.transport.is_closing():
            body = orjson.dumps(problem.document())
            self.transport.write(_LAST_WORDS % (STATUS_LINE[problem.status], len(body), body))
            self.transport.close()

    def _start_request(self) -> None:
        """uvicorn hears of a request only now, so that the short cut does not pay for its scope."""
        url, headers, expects = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()
        self.url, self.expect_100_continue = url, expects
        self.headers += headers
        scope = cast("dict[str, Any]", self.scope)
        scope["client_left"], scope["draining"] = self.transport.is_closing, self.server_state.lame_duck
        super().on_headers_complete()

    def _hand_over(self) -> None:
        if self._held is not None:
            self._held = None
            self._start_request()
            super().on_body(self._body)
