"""The bytes of a file or body: unpacked, counted against the limits, and decoded to UTF-8."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from ...core.limits import MIB
from ...core.notices import Notice, notice
from ...errors import Fault, UnreadableInput
from .base import Context, Position

GZIP = b"\x1f\x8b"
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")  # these show themselves, so they are no guess
_GUESSED = ("utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256")
_GUESSED_ASIAN = ("cp874", "cp932", "cp949", "gb18030", "big5hkscs")
_NOT_ASCII = re.compile(rb"[\0\x80-\xff]")
_CHARSET = re.compile(r"charset=\"?([\w-]+)")
_SAMPLE_BYTES = 1 << 14


def unreadable(detail: str, line: int | None = None, code: str | None = None) -> UnreadableInput:
    return UnreadableInput(
        detail, code=code, errors=[] if line is None else [Fault(detail=detail, line=line)]
    )


class Content:
    """Can be read any number of times."""

    def __init__(self, data: bytes | Path, context: Context) -> None:
        self.data, self.context = data, context
        self.size = len(data) if isinstance(data, bytes) else data.stat().st_size
        self.position = Position()
        context.check_bytes(self.size, "The input")
        with self._open() as file:
            self.gzipped = file.read(2) == GZIP

    def _open(self) -> io.BufferedIOBase:
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else self.data.open("rb")

    def chunks(self, size: int) -> Iterator[bytes]:
        unpacked = 0
        with self._open() as file:
            stream = gzip.GzipFile(fileobj=file) if self.gzipped else file
            try:
                while chunk := stream.read(size):
                    unpacked += len(chunk)
                    self.context.check_bytes(unpacked)
                    self.position.share = file.tell() / self.size
                    yield chunk
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise unreadable(f"The gzip file is damaged or cut short ({error}). Send it again.") from None

    def head(self, size: int) -> bytes:
        return next(self.chunks(size), b"")

    def check_document(self) -> None:
        """Refuse what is too large to be parsed all at once, before any of it is held."""
        size = 0
        for length in map(len, self.chunks(MIB)) if self.gzipped else [self.size]:
            size += length
            self.context.check_document(size)


class TextContent:
    """Text in any encoding, as UTF-8. `encoding` is final only once all of it has been read."""

    def __init__(self, content: Content) -> None:
        self.content, self.context = content, content.context
        self.warnings: list[Notice] = []
        self.encoding, self._settled = "utf-8", False
        if self.context.options.encoding:
            self._settle(content.head(_SAMPLE_BYTES))

    def chunks(self, size: int) -> Iterator[bytes]:
        decoder, done = None, 0
        try:
            for chunk in chain(self.content.chunks(size), [b""]):
                # ASCII reads the same in every code page, so the question waits for the first other byte.
                if decoder or self.encoding != "utf-8" or not chunk.isascii() or (not done and 0 in chunk):
                    if not self._settled:
                        self._settle(self._sample())
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    chunk = decoder.decode(chunk, final=not chunk).encode()
                if (position := chunk.find(0)) >= 0:
                    line = self.line_at(done) + _line_breaks(chunk[:position])
                    raise unreadable(
                        f"Line {line} has a zero byte: the file is damaged, or is not text.", line
                    )
                done += len(chunk)
                if chunk:
                    yield chunk
        except UnicodeError as error:
            before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            line = self.line_at(done) + (before.count(b"\n") if isinstance(before, bytes) else 0)
            detail = f"Line {line} is not valid {self.encoding}. Set `encoding`, or save the file as UTF-8."
            raise unreadable(detail, line, "bad_encoding") from None

    def lines(self) -> Iterator[str]:
        rest = b""
        for chunk in self.chunks(MIB):
            *lines, rest = (rest + chunk).splitlines(keepends=True)
            self.context.limits.check("max_row_bytes", max(map(len, [rest, *lines])), "A line")
            yield from map(bytes.decode, lines)
        yield rest.decode()

    def head(self, size: int) -> tuple[bytes, bool]:
        """At least `size` bytes if there are so many, and whether that is all."""
        head = b""
        for chunk in self.chunks(size):
            head += chunk
            if len(head) >= size:
                return head, False
        return head, True

    def line_at(self, offset: int) -> int:
        """The line of a decoded byte. Counted only for a message, to keep it out of the main pass."""
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        line, last = 1, b""
        for raw in self.content.chunks(MIB) if offset else ():
            chunk = decoder.decode(raw).encode(errors="replace")[:offset]
            line += _line_breaks(chunk) - (last + chunk[:1] == b"\r\n")
            offset, last = offset - len(chunk), chunk[-1:]
            if not offset:
                break
        return line

    def _sample(self) -> bytes:
        """The bytes around the first that is not ASCII."""
        for chunk, following in pairwise(chain(self.content.chunks(MIB), [b""])):
            if (0 in chunk or not chunk.isascii()) and (found := _NOT_ASCII.search(chunk)):
                start = max(found.start() - 1000, 0)
                return chunk[start:] + following
        return b""

    def _settle(self, sample: bytes) -> None:
        import chardet

        candidates = (*_UNICODE, *_GUESSED, *_GUESSED_ASIAN)
        found = chardet.detect(
            sample, max_bytes=_SAMPLE_BYTES, include_encodings=candidates, compat_names=False
        )
        self.encoding, self._settled = _codec(found["encoding"]) or "utf-8", True
        if given := self.context.options.encoding:
            if self.encoding not in _UNICODE[1:]:  # a byte-order mark wins
                self.encoding = codecs.lookup(given).name
        elif self.encoding not in _UNICODE:
            charset = _CHARSET.search(self.context.content_type or "")
            told = (_codec(charset and charset[1]), _codec(self.context.trained.get("encoding")))
            if not self.encoding.startswith("utf"):
                self.encoding = next((each for each in told if each and each[:3] != "utf"), self.encoding)
            if self.encoding != told[0]:
                detail = f"The file is not UTF-8, and was read as {self.encoding}."
                self.warnings.append(
                    notice("encoding_guessed", f"{detail} If letters look wrong, set `encoding`.")
                )


def _codec(name: str | None) -> str | None:
    """Python's name for a text encoding, if it is one that holds more than ASCII."""
    try:
        b"\0\0\0\0".decode(name or "", "replace")
        return None if (known := codecs.lookup(name or "").name) == "ascii" else known
    except (LookupError, ValueError):
        return None


def _line_breaks(chunk: bytes) -> int:
    return chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")
