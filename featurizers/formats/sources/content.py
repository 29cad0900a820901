"""The bytes of a file or body: unpacked, counted against the limits, and decoded to UTF-8."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ...core.limits import MIB
from ...core.notices import Notice, notice
from ...errors import Fault, UnreadableInput
from .base import Context, Position

GZIP = b"\x1f\x8b"
_BOMS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What Western European text holds beyond ASCII. Other code pages soon leave this set when read as cp1252.
_WESTERN = re.compile(r"[\x00-\x7fÀ-ÿŒœ€£¥§©®°±²³µ·«»¿¡ªº½¼¾´\xa0‘’“”„–—…•™]*")
_NON_ASCII_RUNS = re.compile(rb"[\x80-\xff]+")
_OTHER_ENCODINGS = ["cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1255", "cp1256", "cp874"]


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
        self._known = _declared_encoding(content.head(1024), self.context.options.encoding)
        self.encoding = self._known or "utf-8"

    def chunks(self, size: int) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        done, only_ascii = 0, True
        try:
            for chunk in chain(self.content.chunks(size), [b""]):
                if self.encoding != "utf-8" or not (chunk.isascii() and decoder.getstate()[0] == b""):
                    try:
                        text = decoder.decode(chunk, final=not chunk)
                    except UnicodeDecodeError as error:
                        # ASCII reads the same in every code page, so a late byte needs no fresh start.
                        pending = bytes(error.object)
                        if self._known or not only_ascii or not pending[: error.start].isascii():
                            raise
                        self._known = self.encoding = self._legacy_encoding(pending, error.start)
                        decoder = codecs.getincrementaldecoder(self.encoding)()
                        text = decoder.decode(pending, final=not chunk)
                    only_ascii = only_ascii and text.isascii()
                    chunk = text.encode()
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

    def _legacy_encoding(self, chunk: bytes, start: int) -> str:
        """The code page of text that is not UTF-8: as declared, as at fit, or as it looks."""
        sample = chunk[max(0, start - 1000) : start + 50_000]
        charset = re.search(r"charset=\"?([\w-]+)", self.context.content_type or "")
        for named in (charset and charset[1], self.context.trained.get("encoding")):
            try:
                if named and not codecs.lookup(named).name.startswith("utf"):
                    sample[:-4].decode(named)
                    return str(named)
            except (LookupError, UnicodeError):
                continue
        runs = _NON_ASCII_RUNS.findall(sample)
        encoding = "cp1252"
        as_western = sample.decode(encoding, "replace")
        # Other scripts come in runs of such bytes, or use bytes that cp1252 leaves undefined.
        if "\ufffd" in as_western or sum(map(len, runs)) > max(8, 2.5 * len(runs)):
            from charset_normalizer import from_bytes

            best = from_bytes(sample.rpartition(b"\n")[0] or sample, cp_isolation=_OTHER_ENCODINGS).best()
            encoding = best.encoding if best else encoding
        elif _WESTERN.fullmatch(as_western):
            return encoding
        detail = f"The file is not UTF-8, and was read as {encoding}. If letters look wrong, set `encoding`."
        self.warnings.append(notice("encoding_guessed", detail))
        return encoding


def _line_breaks(chunk: bytes) -> int:
    return chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")


def _declared_encoding(head: bytes, given: str | None) -> str | None:
    for bom, encoding in _BOMS.items():
        if head.startswith(bom):
            return encoding
    if given is not None:
        return codecs.lookup(given).name
    # UTF-16 without a byte-order mark: delimiters and digits leave a zero in every other byte.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) <= max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
