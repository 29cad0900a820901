"""How much memory it takes to read a request's rows and to work on them."""

from collections.abc import Iterator
from typing import Any

from pydantic import PrivateAttr

from featurizers.core.limits import MIB, Limits
from featurizers.core.notices import Report
from featurizers.core.table import Frame
from featurizers.formats.rows.reader import OpenRows
from featurizers.versions.runtime import Runtime

from ..state.memory import Share
from ..state.service import Call

HEAD_BYTES = 1 << 14
# Rows are read, and features made, in batches that take no more than this.
_READING_BYTES, _BATCH_BYTES = 96 * MIB, 64 * MIB
_BYTES_OF_A_CELL = 16  # its float, and a writer's copy
_PACKED = (b"\x1f\x8b", b"PK\x03\x04")  # gzip, and a workbook
_COLUMNAR = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")


def reading_bytes(head: bytes, size: int) -> int:
    """To decode `size` bytes that begin with `head`. A JSON document becomes Python objects all at once."""
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")) and b"}\n{" not in head:
        objects = 32 * head.count(b",") + 64 * (head.count(b"{") + head.count(b"["))
        return size + size * objects // len(head)
    return min((40 if head.startswith(_PACKED) else 6) * size, _READING_BYTES)


def batch_bytes(cells: int) -> int:
    return min(cells * _BYTES_OF_A_CELL, _BATCH_BYTES)


def open_body(call: Call, runtime: Runtime, body: bytes, options: Any, content_type: str | None) -> OpenRows:
    """A packed body's size is known only to the reader, which checks it against its limits as it unpacks."""
    limits = call.service.limits
    if body.startswith(_PACKED + _COLUMNAR):
        limits = _ReservingLimits.model_construct(**limits.__dict__)
        limits._share, limits._streamed = call.memory, body.startswith(_COLUMNAR)
    return runtime.reader.open(body, options, limits, content_type)


class _ReservingLimits(Limits):
    _share: Share = PrivateAttr()
    _streamed: bool = PrivateAttr()
    _most: int = PrivateAttr(0)

    def check(self, limit: str, amount: int, what: str, advice: str = "") -> None:
        super().check(limit, amount, what, advice)
        if limit == "max_transform_bytes":
            self._most = max(self._most, amount)
            reading = self._most + reading_bytes(b"", self._most) if self._streamed else 8 * self._most
            self._share.need(reading=reading)


class CountedRows(OpenRows):
    """Reserves memory for each batch before it is worked on, and stops there if the client has left."""

    def __init__(self, opened: OpenRows, share: Share, cells_a_row: int) -> None:
        self._opened, self._share, self._cells_a_row = opened, share, cells_a_row

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened, name)

    def batches(self, report: Report) -> Iterator[tuple[Frame, dict[str, Any]]]:
        most = 0
        for frame, carried in self._opened.batches(report):
            most = max(most, frame.rows)
            self._share.need(batch=batch_bytes(most * self._cells_a_row))
            yield frame, carried
