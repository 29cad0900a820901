"""Tells a file's format by its content."""

import re
import tempfile
from pathlib import Path

from ...core.limits import MIB
from ...errors import UnsupportedFormat
from .base import Context, Source
from .content import GZIP, Content, TextContent, unreadable
from .text.json_rows import open_json, open_json_body

_ARROW_STREAM = b"\xff\xff\xff\xff"
_ZIP = b"PK\x03\x04"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"GIF8": "an image",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"7z\xbc\xaf": "a 7z archive",
    GZIP: "gzipped twice",
    b"\x93NUMPY": "a NumPy file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"SQLite format": "a SQLite database",
    b"FEA1": "a Feather 1 file",
}
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)
_SURELY_JSON = re.compile(rb'(?:(?://|/\*|```)[^\n]*\n)?\s*(?:\{\s*["}]|\[\s*[\[{"\]])')
_ARFF = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
# Comments and rows that are only a label may come before the first label with index:value pairs.
_LIBSVM = re.compile(
    rb"(?:\s*+(?:#[^\r\n]*+|[-+]?[\d.]++[ \t]*+(?=[\r\n])))*+\s*+[-+]?[\d.][-+\d.eE]*+(?:,\d++)*+"
    rb"(?:[ \t]++(?:qid|\d++):[-+]?[\d.][-+\d.eE]*+)++(?:[ \t]*+(?:[#\r\n]|\Z)|[ \t]++\d*+:?[-+]?\Z)"
)
_BRACKETED_NAME = re.compile(rb"\s*\[(?:!\[|[A-Za-z][^\]\n,]*\])")  # or a README's badge


def open_file(data: bytes | Path, context: Context) -> Source:
    if isinstance(data, Path) and data.is_dir():
        from .columnar import ParquetFolder

        return ParquetFolder(data, context)
    if isinstance(data, bytes) and (body := open_json_body(data, context)):
        return body
    content = Content(data, context)
    if content.gzipped and isinstance(data, bytes):
        for _ in content.chunks(MIB):  # a body over the limit is refused before any row is answered
            pass
    source = _open_content(content)
    if content.gzipped:
        source.read_as["compression"] = "gzip"
    return source


def _open_content(content: Content) -> Source:
    head = content.head(64)
    if head.startswith((b"PAR1\x15", b"ARROW1\0", _ARROW_STREAM)) or (head[:4] == b"PAR1" and 0 in head):
        from .columnar import ArrowSource, ParquetSource

        kind = ParquetSource if head.startswith(b"PAR1") else ArrowSource
        if not content.gzipped:
            return kind(content.data, content.context)
        # These formats need to seek. The file goes when the source does.
        spool = tempfile.NamedTemporaryFile()  # noqa: SIM115
        spool.writelines(content.chunks(MIB))
        spool.flush()
        return kind(Path(spool.name), content.context, spool)
    if head.startswith(_ZIP):
        from .workbook import open_workbook

        content.check_document()
        return open_workbook(b"".join(content.chunks(MIB)), content.context)
    for magic, what in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise unsupported(what)
    return _open_text(TextContent(content))


def _open_text(text: TextContent) -> Source:
    head, complete = text.head(4096)
    declared = (text.context.content_type or "").lower()
    if complete and not head.strip():
        raise unreadable("The input is empty. Send a table with a header.", code="empty_input")
    if _MARKUP.match(head):
        raise unsupported("HTML or XML")
    if _ARFF.match(text.head(MIB)[0] if head.lstrip().startswith(b"%") else head):
        from .text.arff import Arff

        return Arff(text)
    if _LIBSVM.match(head) and not text.context.options.delimiter:
        from .text.libsvm import Libsvm

        return Libsvm(text)
    says_table = "csv" in declared or "tab-separated" in declared or text.context.options.delimiter
    bracketed = head.lstrip().startswith((b"{", b"[")) and not _BRACKETED_NAME.match(head)
    one_line = b"\n" not in head.strip() and b"\r" not in head.strip() and complete
    if _SURELY_JSON.match(head) or (not says_table and (bracketed or ("json" in declared and one_line))):
        return open_json(text)
    if one_line and any(binary in declared for binary in ("parquet", "arrow", "spreadsheetml")):
        raise unreadable(f"The input is not the {declared.partition(';')[0][:80]} that its type says.")
    from .text.delimited import Delimited

    return Delimited(text)


def unsupported(what: str) -> UnsupportedFormat:
    return UnsupportedFormat(
        f"The file is {what}. Save it as CSV, JSON, JSON Lines, Parquet, Arrow or xlsx, plain or gzipped."
    )
