"""What every reply goes through on its way to the server."""

import re

from starlette.types import Message, Send

from ..state.service import Call
from .replies import Headers

_SLICE_BYTES = 1 << 20


class Sender:
    """Adds the service's headers, and keeps a long reply within the request's memory until it has left."""

    def __init__(self, call: Call, send: Send) -> None:
        self.stale = False
        self._call, self._send = call, send

    async def __call__(self, message: Message) -> None:
        call, send = self._call, self._send
        if not call.status:
            headers = message["headers"] = self._headers(message)
            if length := dict(headers).get(b"content-length"):
                call.memory.keep_for_reply(int(length))
            call.status = message["status"]
        elif len(body := message.get("body", b"")) > _SLICE_BYTES:
            # The server takes a message whole, and waits for the client only before the next one.
            for start in range(0, len(body), _SLICE_BYTES):
                await send(
                    {**message, "body": memoryview(body)[start : start + _SLICE_BYTES], "more_body": True}
                )
            message = {**message, "body": b""}
        await send(message)

    def _headers(self, start: Message) -> Headers:
        call = self._call
        headers = [
            (name, self._location(value, start["status"]) if name == b"location" else value)
            for name, value in start.get("headers", ())
        ]
        headers.append((b"x-request-id", call.request_id.encode()))
        if call.stored is not None:
            headers.append((b"featurizer-version", b"%d" % call.stored.number))
        if self.stale:
            headers.append((b"featurizer-stale", b"true"))
        return headers

    def _location(self, address: bytes, status: int) -> bytes:
        """A path from the root. Behind a proxy, the scheme and host that we see are not the client's."""
        if 300 <= status < 400:
            return re.sub(rb"^https?://[^/]*/+", b"/", address)
        return self._call.service.settings.root_path.encode() + address
