"""uvicorn's HTTP protocol, with a short cut for small transforms.

Such a request is offered to the gateway as soon as it is parsed, since a task and the ASGI messages cost more than
its features do. If the gateway declines, uvicorn gets the request as usual.

On plain uvicorn a one-record request takes 41% more CPU time (`python -m benchmarks.shortcuts`). This class
uses members that uvicorn does not promise to keep, so pyproject.toml bounds its release.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

if TYPE_CHECKING:
    from ..http.gateway import Gateway

_HELD_BYTES = 1 << 16  # of a request's body: what uvicorn too reads before anyone asks for it
_TRANSFORM_URL = re.compile(rb"/v1/featurizers/([\w.@-]+)/transform(?:\?([^#]*))?")


@lru_cache(maxsize=256)
def _ref_and_query(url: bytes) -> tuple[str, bytes] | None:
    match = _TRANSFORM_URL.fullmatch(url)
    return match and (match[1].decode(), match[2] or b"")


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        self._gateway = cast("Gateway", self.app)
        # The ref, query and headers of a request that uvicorn has not been told of yet, and its body so far.
        self._held: tuple[str, bytes, dict[bytes, bytes]] | None = None
        self._body = b""
        self._answered = False  # since the last read
        super().connection_made(transport)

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
                self.transport.write(reply)
                self.on_response_complete()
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
