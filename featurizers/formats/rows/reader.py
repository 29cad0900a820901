"""Rows to transform, read as a version's inputs say."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.blocks import Block, Floats
from ...core.limits import DEFAULT_LIMITS, Limits
from ...core.notices import Report
from ...core.table import MOST_UNJOINED, Frame, Input
from ...core.unjoined import Unjoined
from ...errors import Fault, InvalidData, nearest_hint
from ..cells.columns import Invalid, read_column
from ..cells.raw import Column, Raw, plain_numbers, prepare
from ..cells.values import CellReader
from ..options import DEFAULT_OPTIONS, ReadOptions
from ..sources import Context, DatasetReference, Source, open_source
from ..sources.base import BATCH_ROWS, Absent, Batch, batch_rows
from ..sources.memory import Columns
from .fast_records import FastRecords

__all__ = ["DatasetReference", "OpenRows", "RowOptions", "RowReader"]

_MANY_INPUTS, _LONGER_BATCHES = 2000, 4
# Unbroken float64 columns are then not copied. Other numbers are, which can take 256 MB for a batch.
_BATCHES_IN_PLACE = 16
_CONVERTED_CELLS = 1 << 16


class RowOptions(NamedTuple):
    """`absent` and `invalid` say what an absent column and an unreadable cell become."""

    absent: Literal["error", "missing"] = "error"
    invalid: Literal["error", "missing"] = "error"
    carry: tuple[str, ...] = ()
    read: ReadOptions = DEFAULT_OPTIONS


DEFAULT_ROW_OPTIONS = RowOptions()


class RowReader:
    """Built once for a version, from its inputs and the `read_as` of its training table.

    >>> reader = RowReader([Input(name="age", type="number")], {})
    >>> [frame.dense for frame, _ in reader.open(b"Age,city\\n31,Oslo\\n").batches(Report())]
    [array([[31.]])]
    """

    def __init__(self, inputs: Sequence[Input], read_as: Mapping[str, Any]) -> None:
        self.inputs = list(inputs)
        self.read_as = read_as
        self.names = [column.name for column in inputs]
        self.cell_readers = [CellReader(column) for column in inputs]
        self.numbers = [position for position, column in enumerate(inputs) if column.type == "number"]
        self.batch_rows = batch_rows(sum(1 if column.sparse else column.width for column in inputs))
        is_small = (column.type in ("number", "category") for column in inputs)
        self._reads_in_place = len(inputs) <= MOST_UNJOINED and all(is_small)
        self.fast = FastRecords.if_suited(self.cell_readers, self.batch_rows)

    def open(
        self,
        source: Any,
        options: RowOptions = DEFAULT_ROW_OPTIONS,
        limits: Limits = DEFAULT_LIMITS,
        content_type: str | None = None,
        joined: bool = True,
    ) -> "OpenRows":
        """Open a record, whatever `read_table` takes, a stored dataset, or the bytes of a file.

        Frames that only a plan will read need not be `joined`.
        """
        plain = not options.carry and (options.read is DEFAULT_OPTIONS or options.read == DEFAULT_OPTIONS)
        if plain and self.fast and (frames := self.fast.read(source, limits)):
            return ReadRows(frames)
        if hasattr(source, "as_source"):
            opened = source.as_source(self.inputs, options.carry, options.read)
        else:
            limit = "max_transform_bytes" if isinstance(source, bytes | bytearray) else "max_upload_bytes"
            context = Context(
                options.read, limits, content_type, self.inputs, self.read_as, options.carry, limit
            )
            opened = open_source(source, context)
        # Each column costs the same in a batch of any length. A request's body gets no more memory for that.
        longer = 1
        if not joined and isinstance(opened, Columns) and self._reads_in_place:
            longer = _BATCHES_IN_PLACE
        elif len(self.inputs) > _MANY_INPUTS and not isinstance(source, bytes | bytearray):
            longer = _LONGER_BATCHES
        return OpenRows(self, opened, options, self.batch_rows * longer, joined)


class OpenRows:
    """`rows` is the number of rows, if that is known before they are read."""

    def __init__(
        self, reader: RowReader, source: Source, options: RowOptions, batch_rows: int, joined: bool
    ) -> None:
        self.rows, self._batch_rows, self._joined = source.rows, batch_rows, joined
        self._reader, self._source, self._options = reader, source, options
        self._cell_readers = reader.cell_readers
        read = source.context.options
        if read.missing or read.date_order:
            self._cell_readers = [
                CellReader(column, ".", read.date_order, read.markers_for(column.name))
                for column in reader.inputs
            ]
        self._unmarked_numbers = [at for at in reader.numbers if not self._cell_readers[at].marked_numbers]

    @property
    def share_read(self) -> float:
        """How far `batches` has come through a file, for a progress bar."""
        return self._source.position.share

    def batches(self, report: Report) -> Iterator[tuple[Frame, dict[str, Any]]]:
        """Each frame, with its carried columns as Arrow arrays. There is one even without rows."""
        reader, source, carry = self._reader, self._source, self._options.carry
        names = [*reader.names, *carry]
        is_plain = not self._joined and len(self._unmarked_numbers) == len(names)
        if is_plain and (matrix := source.float_matrix(names)) is not None:
            yield from ((frame, {}) for frame in _frames_of_matrix(matrix, report))
            return
        carrier = locale = None
        if carry:
            from .carried import Carrier

            carrier = Carrier(source, carry)
        if source.has_locale and reader.numbers:
            from ..detection.conventions import DecimalMarks

            locale = DecimalMarks(source, reader.numbers)
        offset, batches = 0, source.batches(names, self._batch_rows)
        for rows, raws in chain(iter([next(batches, None) or Batch(0, [()] * len(names))]), batches):
            report.offset = offset
            if Absent in set(map(type, raws)):
                raws = [self._present(raw, at, names[at], report) for at, raw in enumerate(raws)]
            frame = self._frame(raws[: len(reader.names)], rows, report, locale)
            carried = carrier.arrays(raws[len(reader.names) :]) if carrier else {}
            for name, kind in source.carried_types.items():
                carried[name] = carried[name].cast(kind)
            yield frame, carried
            offset += rows
        for warning in source.warnings:
            report.note(warning)

    def _present(self, raw: Raw | Absent, position: int, name: str, report: Report) -> Raw:
        if not isinstance(raw, Absent):
            return raw
        if self._options.absent == "missing":
            rows = np.arange(len(raw.cells)) if raw.rows is None else np.array(raw.rows)
            report.add("absent_column", name, rows, f"Column {name!r} was not sent, and is read as missing.")
            return raw.cells
        fault = Fault(detail="", column=name)
        where = "The data"
        if raw.rows is not None:
            fault["row"] = report.offset + raw.rows[0]
            where = f"Row {fault['row']}"
        purpose = ", which `carry` names" if position >= len(self._reader.names) else ""
        needed = set(self._reader.names)
        hint = nearest_hint(name, (other for other in raw.sent if other not in needed))
        fault["detail"] = f"{where} has no column {name!r}{purpose}.{hint}"
        advice = " Send null for a missing value, or set absent=missing."
        raise InvalidData(fault["detail"] + advice, code="absent_column", errors=[fault])

    def _frame(self, raws: list[Raw], rows: int, report: Report, locale: Any) -> Frame:
        reader = self._reader
        blocks = self._plain_numbers(raws, rows)
        columns = {at: prepare(raw) for at, raw in enumerate(raws) if at not in blocks}
        decimals = locale.for_batch(columns, report.offset) if locale else {}
        for at, column in columns.items():
            cells = self._cell_readers[at]
            if decimals.get(at, ".") != ".":
                cells = CellReader(cells.column, decimals[at], cells.date_order, cells.markers)
            blocks[at] = self._read(column, cells, rows, report)
        return Frame.of_columns(reader.inputs, [blocks[at] for at in range(len(raws))], rows, self._joined)

    def _plain_numbers(self, raws: list[Raw], rows: int) -> dict[int, Block]:
        """Floats as they are, and clean Python numbers in few conversions: with few rows, calls are the cost."""
        blocks: dict[int, Block] = {}
        listed = []
        for at in self._unmarked_numbers:
            raw = raws[at]
            if type(raw) is np.ndarray and raw.ndim == 1 and raw.dtype == np.float64:
                blocks[at] = raw[None]
            elif isinstance(raw, list | tuple):
                listed.append(at)
            elif type(raw).__module__ == "pyarrow.lib" and not self._source.has_locale:
                from ..cells.arrays import floats_in_place

                if (floats := floats_in_place(raw)) is not None:
                    blocks[at] = floats
        together = max(_CONVERTED_CELLS // max(rows, 1), 1)
        for first in range(0, len(listed), together):
            group = listed[first : first + together]
            if (values := plain_numbers(list(chain.from_iterable(raws[at] for at in group)))) is not None:
                blocks.update(zip(group, values.reshape(len(group), 1, rows), strict=True))
        return blocks

    def _read(self, column: Column, cells: CellReader, rows: int, report: Report) -> Block:
        block, invalid = read_column(column, cells)
        if invalid is not None and invalid.option == "date_order":
            from ..detection.conventions import with_seen_order

            block, invalid = read_column(column, with_seen_order(cells, column, rows))
        if invalid is not None:
            self._refuse_or_warn(cells.column.name, invalid, report)
        return block

    def _refuse_or_warn(self, name: str, invalid: Invalid, report: Report) -> None:
        if self._options.invalid == "error" or invalid.option:
            raise invalid.error(name, report.offset, "Correct it, or set invalid=missing.")
        detail = f"Column {name!r}: {invalid.reasons[0]}, and is read as missing."
        report.add("invalid_value", name, invalid.rows, detail)


def _frames_of_matrix(matrix: Floats, report: Report) -> Iterator[Frame]:
    """Without a look at any column, or a copy."""
    for start in range(0, max(len(matrix), 1), BATCH_ROWS):
        report.offset, part = start, matrix[start : start + BATCH_ROWS]
        yield Frame(len(part), Unjoined([part.T], len(part), of_columns=True), [], [], [])


class ReadRows(OpenRows):
    """Rows that are read already."""

    def __init__(self, frames: list[Frame]) -> None:
        self.frames = frames
        self.rows = frames[0].rows if len(frames) == 1 else sum(frame.rows for frame in frames)

    def batches(self, report: Report) -> Iterator[tuple[Frame, dict[str, Any]]]:
        offset = 0
        for frame in self.frames:
            report.offset = offset
            yield frame, {}
            offset += frame.rows
