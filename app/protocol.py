"""uvicorn's HTTP protocol, with a short reply's headers and body in one packet.

Written apart, they cost a second pass through the kernel and wake the client twice.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_JOINED_BYTES = 1 << 16  # a longer body is not worth copying


class _JoiningTransport:
    """Holds a status line and headers back until the next write, or the end of a reply that has no body."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._held = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._held and len(data) <= _JOINED_BYTES:
            data, self._held = self._held + data, b""
        elif self._held:
            self.flush()
        elif data[:12] == b"HTTP/1.1 200":
            self._held = data
            return
        self._transport.write(data)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        self._joining = _JoiningTransport(transport)
        super().connection_made(cast(asyncio.Transport, self._joining))

    def on_response_complete(self) -> None:
        self._joining.flush()
        super().on_response_complete()
