"""uvicorn's HTTP protocol, with two savings for short exchanges.

A reply's headers and body leave in one packet: written apart, they cost a second pass through the kernel and wake
the client twice. And a small transform is offered to the gateway as soon as it is parsed, since a task and the
ASGI messages cost more than its features do. If the gateway declines, uvicorn gets the request as usual.
"""

import asyncio
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

if TYPE_CHECKING:
    from ..http.gateway import Gateway

_JOINED_BYTES = 1 << 16  # a longer body is not worth copying
_HELD_BYTES = 1 << 16  # of a request's body: what uvicorn too reads before anyone asks for it
_TRANSFORM_URL = re.compile(rb"/v1/featurizers/([\w.@-]+)/transform(?:\?([^#]*))?")


class _JoiningTransport:
    """Holds a status line and headers back until the next write, or the end of a reply that has no body."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._held = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes | memoryview) -> None:
        if self._held and len(data) <= _JOINED_BYTES:
            data, self._held = self._held + data, b""
        elif self._held:
            self.flush()
        elif data[:12] == b"HTTP/1.1 200":
            self._held = bytes(data)
            return
        self._transport.write(data)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


@lru_cache(maxsize=256)
def _ref_and_query(url: bytes) -> tuple[str, bytes] | None:
    match = _TRANSFORM_URL.fullmatch(url)
    return match and (match[1].decode(), match[2] or b"")


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        self._socket, self._joining = transport, _JoiningTransport(transport)
        self._gateway = cast("Gateway", self.app)
        # The ref, query and headers of a request that uvicorn has not been told of yet, and its body so far.
        self._held: tuple[str, bytes, dict[bytes, bytes]] | None = None
        self._body = b""
        self._answered = False  # since the last read
        super().connection_made(cast(asyncio.Transport, self._joining))

    def data_received(self, data: bytes) -> None:
        self._answered = False
        super().data_received(data)

    def on_headers_complete(self) -> None:
        if self._answered:
            # Of pipelined requests only the first is answered at once, or they could keep the event loop.
            self._unset_keepalive_if_required()
        elif (self.cycle is None or self.cycle.response_complete) and (target := _ref_and_query(self.url)):
            parser, headers = self.parser, dict(self.headers)
            if (
                0 < int(headers.get(b"content-length", 0)) <= _HELD_BYTES
                and parser.get_method() == b"POST"
                and parser.get_http_version() == "1.1"
                and parser.should_keep_alive()
                and not (self.expect_100_continue or parser.should_upgrade())
            ):
                self._held, self._body = (*target, headers), b""
                return
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._held is None:
            super().on_body(body)
        else:
            self._body += body

    def on_message_complete(self) -> None:
        if self._held is not None and not self.flow.write_paused:
            reply = self._gateway.answer_at_once(*self._held, self._body, self.server_state.default_headers)
            if reply is not None:
                self._held, self._answered = None, True
                self._socket.write(reply)
                super().on_response_complete()
                return
        self._hand_over()
        super().on_message_complete()

    def shutdown(self) -> None:
        self._hand_over()  # uvicorn would take the connection for an idle one, and close it
        super().shutdown()

    def _hand_over(self) -> None:
        if self._held is not None:
            self._held = None
            super().on_headers_complete()
            super().on_body(self._body)

    def on_response_complete(self) -> None:
        self._joining.flush()
        super().on_response_complete()
