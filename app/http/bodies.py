"""Request bodies, read within their limits: into memory, or into a file."""

import hashlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import IO, Any

from anyio import to_thread
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request
from starlette.types import Receive

from ..base.problems import Problem
from ..state.memory import LARGE_BYTES
from ..state.service import Call
from .estimates import HEAD_BYTES, reading_bytes

SMALL_BYTES = 1 << 16  # a body that the server reads before anyone asks for it, and that needs no reservation
_UPLOAD_WAIT_SECONDS = 600  # it is on disk by then, and to send it again would cost more
_WRITE_BYTES = 1 << 20
_MOST_FIELDS = 100


def content_type_of(call: Call) -> str | None:
    header = call.headers.get(b"content-type")
    return None if header is None else header.decode("latin-1")


def is_multipart(call: Call) -> bool:
    return call.headers.get(b"content-type", b"")[:10].lower() == b"multipart/"


async def read_body(call: Call, receive: Receive, limit: str) -> bytes:
    """The whole body. `limit` names the setting that bounds it, such as `max_transform_bytes`."""
    check = partial(call.service.settings.check, limit, what="The request's body")
    check(int(call.headers.get(b"content-length", 0)))
    sink = BytesIO()  # it gives up its bytes without the copy that a join would make
    async for chunk in _arriving(receive):
        sink.write(chunk)
        check(sink.tell())
        await _reserve_arrived(call, sink.tell())
    return await _to_be_decoded(call, sink.getvalue())


async def _reserve_arrived(call: Call, size: int) -> None:
    """Only what has arrived counts, or a client could hold memory with a header."""
    if size > SMALL_BYTES:
        call.memory.large |= int(call.headers.get(b"content-length", 0)) > LARGE_BYTES
        await call.memory.reserve(body=size)


async def _to_be_decoded(call: Call, body: bytes) -> bytes:
    if len(body) > SMALL_BYTES:
        await call.memory.reserve(reading=reading_bytes(body[:HEAD_BYTES], len(body)))
    return body


def _arriving(receive: Receive) -> AsyncIterator[bytes]:
    """A body's chunks, and then an empty one."""
    return Request({"type": "http"}, receive).stream()


async def read_file(call: Call, receive: Receive, limit: str) -> tuple[bytes, str | None]:
    """The raw body or the multipart field `file`, in memory, and its content type."""
    if not is_multipart(call):
        return await read_body(call, receive, limit), content_type_of(call)
    sink = BytesIO()
    upload = await receive_upload(call, receive, sink, limit)
    upload.require_file()
    if upload.fields:
        detail = (
            f"The form field {min(upload.fields)[:80]!r} is not read here. Put options in the query string."
        )
        raise Problem("invalid_request", detail)
    return await _to_be_decoded(call, sink.getvalue()), upload.content_type


@dataclass
class Upload:
    """What came with a file."""

    content_type: str | None = None
    filename: str | None = None
    has_file: bool = False
    digest: Any = field(default_factory=hashlib.sha256)  # of the file
    fields: dict[str, str] = field(default_factory=dict)

    def require_file(self) -> None:
        if not self.has_file:
            raise Problem("invalid_request", "The form has no field `file`. With curl: -F file=@data.csv.")


async def receive_upload(call: Call, receive: Receive, sink: IO[bytes], limit: str) -> Upload:
    """Stream the raw body, or the multipart field `file`, into `sink`."""
    settings, upload, size, head = call.service.settings, Upload(), 0, b""
    in_memory = isinstance(sink, BytesIO)

    def store(data: bytes) -> None:
        nonlocal size, head
        size, head = size + len(data), head or data[:HEAD_BYTES]
        settings.check(limit, size, "The upload")
        upload.digest.update(data)
        sink.write(data)

    form = _Form(call, upload, store) if is_multipart(call) else None
    if form is None:
        upload.content_type, upload.has_file = content_type_of(call), True
    beside = settings.max_spec_bytes if form else 0
    settings.check(limit, int(call.headers.get(b"content-length", 0)) - beside, "The upload")
    pending, received = bytearray(), 0
    async for chunk in _arriving(receive):
        pending += chunk
        await _reserve_arrived(call, len(pending) + (received if in_memory else received - size))
        if len(pending) >= _WRITE_BYTES or not chunk:
            received += len(pending)
            await to_thread.run_sync(form.write if form else store, bytes(pending))
            settings.check("max_spec_bytes", received - size, "The form, apart from its file,")
            pending.clear()
    if form is not None and not form.ended:
        raise Problem(
            "unreadable_input", "The multipart body ends before its closing boundary. Send it again."
        )
    if size > SMALL_BYTES and not in_memory:
        call.memory.release()
        await call.memory.reserve(_UPLOAD_WAIT_SECONDS, reading=reading_bytes(head, size))
    return upload


class _Form:
    """Starlette's parser would spool the file to a temporary folder first, and has no limit on it."""

    def __init__(self, call: Call, upload: Upload, store: Callable[[bytes], None]) -> None:
        self.ended = False
        self._upload, self._store = upload, store
        self._headers: dict[bytes, bytes] = {}
        self._header, self._value, self._name = bytearray(), bytearray(), ""
        boundary = parse_options_header(call.headers[b"content-type"])[1].get(b"boundary", b"")
        if not 0 < len(boundary) <= 200:
            detail = "The multipart Content-Type has no usable boundary. Let your HTTP client set the header."
            raise Problem("unreadable_input", detail)
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._part_data,
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def write(self, data: bytes) -> None:
        try:
            self._parser.write(data)
        except FormParserError as error:
            raise Problem("unreadable_input", f"The multipart body is malformed: {error}.") from None

    def _end_header(self) -> None:
        self._headers[bytes(self._header).lower()] = bytes(self._value)
        self._header, self._value = bytearray(), bytearray()

    def _begin_part(self) -> None:
        upload, headers, self._headers = self._upload, self._headers, {}
        disposition = parse_options_header(headers.get(b"content-disposition", b""))[1]
        self._name = disposition.get(b"name", b"").decode(errors="replace")
        if self._name in upload.fields or (self._name == "file" and upload.has_file):
            raise Problem(
                "invalid_request", f"The form has the field {self._name[:80]!r} twice. Send it once."
            )
        if len(upload.fields) >= _MOST_FIELDS:
            raise Problem(
                "invalid_request", f"The form has over {_MOST_FIELDS} fields. Put options in `spec`."
            )
        if self._name == "file":
            upload.has_file = True
            upload.filename = disposition.get(b"filename", b"").decode(errors="replace") or None
            upload.content_type = headers.get(b"content-type", b"").decode("latin-1") or None

    def _part_data(self, data: bytes, start: int, end: int) -> None:
        (self._store if self._name == "file" else self._value.extend)(data[start:end])

    def _end_part(self) -> None:
        if self._name != "file":
            try:
                self._upload.fields[self._name] = self._value.decode("utf-8-sig")
            except UnicodeDecodeError:
                detail = f"The form field {self._name[:80]!r} is not UTF-8 text. Send a table as `file`."
                raise Problem("unreadable_input", detail) from None
            self._value = bytearray()
