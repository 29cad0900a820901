"""CSV and its kin, as columns of strings.

Text is cut into blocks of whole rows. pyarrow parses each block whose quotes and widths are regular; any other
goes through `split_rows`, which is slower, and either mends it or names the line.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ....core.blocks import Bools, Ints
from ....core.limits import MIB
from ....core.notices import Notice
from ...cells.arrays import matches, whole_array
from ...cells.numbers import parse_number
from ...cells.values import FORMULA_ERRORS
from ..base import Batch, Tabular
from ..content import TextContent, unreadable
from .dialect import NOTES_BYTES, SPACES, BadQuote, detect, split_notes, split_rows
from .header import filled_positions, is_filled, unnamed_values
from .margins import dropped_rows, failed_formulas, skip_units, skipped_notes, total_row
from .plain_text import unsplit

_BLOCK_BYTES = 8 * MIB
_WIDEST_BLOCK_BYTES = 32 * MIB
_QUOTE = ord('"')
_BARE_GAPS = ("NA", "NaN", "nan", "NULL", "null", "\\N")
_ALIGNING = re.compile(rb"\t|(?<!\S) | (?!\S)")
_FORMULA_ERROR = re.compile("|".join(re.escape(each.upper()) for each in sorted(FORMULA_ERRORS)).encode())


class _Block(NamedTuple):
    columns: list[Any]
    blank: Bools  # the rows that hold nothing at all, not even a bare NA

    @classmethod
    def of(cls, columns: list[Any]) -> "_Block":
        return cls(columns, _blank_rows(columns) if columns else np.zeros(0, dtype=bool))


class Delimited(Tabular):
    has_locale = True

    def __init__(self, text: TextContent) -> None:
        self._text = text
        dialect = detect(text)
        self._delimiter, header, rows, self._start = dialect[:4]
        self._header, self._table = header, rows[max(header.row, 0) :]
        self._gaps = _BARE_GAPS if dialect.quotes_strings and not text.context.trained.get("keeps_na") else ()
        read_as = {"format": "csv", "delimiter": self._delimiter[0], "header_row": header.line}
        super().__init__(text.context, {**read_as, "encoding": text.encoding}, header.names)
        self.warnings, self.position = text.warnings, text.content.position
        self.warnings += header.warnings(rows, text.context) + [unsplit()] * dialect.has_spaced_cells
        if dialect.units:
            self.warnings.append(skip_units(dialect.units, header, self.read_as))
        cells = (cell for row in rows for cell in row.cells if "," in cell)
        self.shows_commas = any(parse_number(cell.strip()) for cell in cells)
        self._extent = 1 + max((at for at, name in enumerate(header.names) if name), default=0)
        if not header.line:
            self._extent = 1 + max(max(filled_positions(row)) for row in rows)
        self._widths = set(range(self._extent, len(header.names) + 1))
        self._width = len(header.names)
        # A spare empty cell on every row is a trailing delimiter. On only some, it may be a shifted row.
        widths = Counter(len(row.cells) for row in rows[header.row + 1 :])
        if len(widths) == 1 and min(widths) >= self._extent:
            self._width = min(widths)
            self._widths.add(self._width)
        if not header.line:
            self.read_as["columns"] = len(header.names)
            if self._extent < len(header.names) and self.context.inputs is None:
                self._drop_empty_last_columns()

    def _drop_empty_last_columns(self) -> None:
        """Without names, only all the rows tell a trailing delimiter from a column that starts late."""
        used = self._extent
        for columns, _ in self._blocks():
            filled = (at + 1 for at in range(used, len(columns)) if matches(columns[at], r"\S").any())
            if (used := max(filled, default=used)) == len(self._positions):
                return
        self._positions = dict(list(self._positions.items())[:used])

    def _warn(self, warning: Notice) -> None:
        if all(each["code"] != warning["code"] for each in self.warnings):
            self.warnings.append(warning)

    @property
    def _keeps_blanks(self) -> bool:
        """Whether a blank row between two others is a row of missing values."""
        return self.context.keeps_every_row or len(self._positions) == 1

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        at_transform = self.context.keeps_every_row
        started, waiting, dropped = False, 0, 0
        for columns, blank in self._blocks():
            wanted, rows = [columns[position] for position in positions], len(blank)
            kept = np.flatnonzero(~blank)
            if not self._keeps_blanks:
                if len(kept):
                    yield Batch(
                        len(kept), wanted if len(kept) == rows else [each.take(kept) for each in wanted]
                    )
                continue
            if not len(kept):
                waiting += rows
                continue
            first, last = 0 if started else int(kept[0]), int(kept[-1]) + 1
            if started:
                yield from _empty_rows(waiting, len(positions), size)
            else:
                dropped = waiting + first
            yield Batch(
                last - first, wanted if last - first == rows else [each[first:last] for each in wanted]
            )
            started, waiting = True, rows - last
        self.read_as["encoding"] = self._text.encoding
        if at_transform and self._width > 1:
            if not started:
                yield from _empty_rows(waiting, len(positions), size)
            elif dropped + waiting:
                self.warnings.append(dropped_rows(dropped + waiting))

    def _blocks(self) -> Iterator[_Block]:
        """Every column of each block of rows."""
        size = min(max(_BLOCK_BYTES, 2048 * self._width), _WIDEST_BLOCK_BYTES)
        offset, skip, rest = self._start, self._start, b""
        chunks = self._text.chunks(size)
        chunk = next(chunks, None)
        while chunk is not None:
            data, skip = rest + chunk[skip:], max(0, skip - len(chunk))
            chunk = next(chunks, None)
            if chunk is None:
                data = self._without_notes(data.removesuffix(b"\x1a"))  # how DOS programs end a file
            elif len(chunk) < min(NOTES_BYTES, size // 2):  # notes must lie within the last block
                rest = data
                continue
            if b"#" in data and _FORMULA_ERROR.search(data):
                self._warn(failed_formulas())
            block, used = self._parse(data, offset, final=chunk is None)
            offset, rest = offset + used, data[used:]
            del data
            self._check_length(len(rest), offset)
            if block.columns:
                self._check_unnamed(block.columns)
                yield (
                    block
                    if chunk is not None or self.context.keeps_every_row
                    else self._without_totals(block)
                )

    def _without_notes(self, data: bytes) -> bytes:
        end, notes = split_notes(data, self._delimiter, self._table)
        if not (notes and data[:end].strip()):
            return data
        self._warn(skipped_notes(notes))
        return data[:end]

    def _without_totals(self, block: _Block) -> _Block:
        columns, blank = block
        for last in np.flatnonzero(~blank)[-1:].tolist():
            cells = [column[last].as_py() for column in columns]
            if warning := total_row(cells, lambda position: columns[position][:last].to_pylist()):  # noqa: B023
                self._warn(warning)
                return _Block([column[:last] for column in columns], blank[:last])
        return block

    def _check_length(self, length: int, offset: int) -> None:
        limits = self.context.limits
        if length > limits.max_row_bytes:
            what = f"The row at line {self._text.line_at(offset)}"
            limits.check("max_row_bytes", length, what, "Is a quote left open there?")

    def _check_unnamed(self, columns: list[Any]) -> None:
        names = self._header.names
        for position in range(self._header.start, len(columns)):
            column = columns[position]
            if (position >= len(names) or not names[position]) and column.null_count < len(column):
                for row in np.flatnonzero(matches(column, r"\S"))[:1]:
                    if position >= len(names):
                        raise self._ragged(self._text.line_at(self._start), self._width)
                    self._warn(unnamed_values(position, column[row].as_py(), self._header.line))

    def _parse(self, data: bytes, offset: int, final: bool) -> tuple[_Block, int]:
        """The columns of the whole rows in `data`, and how many bytes those take."""
        quotes = np.flatnonzero(np.frombuffer(data, np.uint8) == _QUOTE) if _QUOTE in data else None
        is_aligned = self._delimiter == SPACES and (quotes is not None or _ALIGNING.search(data))
        if not is_aligned and (quotes is None or _regular(data, quotes, self._delimiter, final)):
            end = len(data) if final else _last_break(data, quotes)
            if end > self.context.limits.max_row_bytes:
                self._check_length(*_longest_row(data, quotes, offset))
            if not end:
                return _Block.of([]), 0
            try:
                return self._parse_regular(pa.py_buffer(data)[:end], quotes is not None), end
            except pa.ArrowInvalid:
                pass
        return self._parse_by_row(data if final else data[: _last_break(data, None)], offset, final)

    def _parse_regular(self, block: Any, has_quotes: bool) -> _Block:
        names = list(map(str, range(self._width)))
        types = dict.fromkeys(names, pa.string())
        parsing = csv.ParseOptions(
            delimiter=self._delimiter[0], newlines_in_values=has_quotes, ignore_empty_lines=self._width > 1
        )

        def parse(types: dict[str, Any], gaps: Sequence[str] = self._gaps) -> list[Any]:
            converting = csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=["", *gaps],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            )
            reading = csv.ReadOptions(use_threads=False, block_size=block.size + 1, column_names=names)
            return list(
                map(whole_array, csv.read_csv(pa.BufferReader(block), reading, parsing, converting).columns)
            )

        parsed = None
        if floats := [names[self._positions[name]] for name in self.plain_numbers if name in self._positions]:
            try:
                parsed = _Block.of(parse(types | dict.fromkeys(floats, pa.float64())))
            except pa.ArrowInvalid:
                self.plain_numbers = ()
        parsed = parsed or _Block.of(parse(types))
        if self._gaps and parsed.blank.any():
            return parsed._replace(blank=_blank_rows(parse(types, ())))
        return parsed

    def _parse_by_row(self, data: bytes, offset: int, final: bool) -> tuple[_Block, int]:
        text, extent, end = data.decode(), len(self._header.names), 0
        rows: list[Sequence[str | None]] = []
        with_gaps = []
        try:
            for line, cells, row_end, quoted in split_rows(
                text, self._delimiter, self.context.limits.max_columns
            ):
                if row_end - end > self.context.limits.max_row_bytes:
                    self._check_length(row_end - end, offset + len(text[:end].encode()))
                end = row_end
                if not quoted and not any(map(is_filled, cells)):
                    if self._keeps_blanks and (len(cells) > 1 or self._width == 1):
                        rows.append([None] * extent)
                        self.context.check_bytes(8 * extent * len(rows))
                elif len(cells) in self._widths and not any(map(is_filled, cells[extent:])):
                    if self._gaps and any(gap in cells for gap in self._gaps):
                        with_gaps.append(len(rows))
                        cells = [
                            None if cell in self._gaps and at not in quoted else cell
                            for at, cell in enumerate(cells)
                        ]
                    rows.append(cells[:extent] + [None] * (extent - len(cells)))
                else:
                    raise self._ragged(self._text.line_at(offset) + line - 1, len(cells))
        except BadQuote as fault:
            if final or not fault.unclosed:
                raise fault.error(self._text.line_at(offset)) from None
        block = _Block.of([pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)])
        block.blank[with_gaps] = False
        return block, len(text[:end].encode())

    def _ragged(self, line: int, found: int) -> Exception:
        advice = "Add the empty cells" if found < self._extent else "Quote cells that hold the delimiter"
        if self._delimiter == SPACES:
            advice = "Write NA for each empty cell, and quote cells that hold a space"
        first = f"the header (line {self._header.line}) has" if self._header.line else "the first lines have"
        detail = (
            f"Line {line} has {found} cell{'s' * (found != 1)}, but {first} {self._extent} when split at "
            f"{self._delimiter[0]!r}."
        )
        widths = Counter(len(row.cells) for row in self._table)
        unsplit_lines = widths[1] > 2 and 2 * widths[1] >= widths.total()
        if unsplit_lines or (3 * widths[self._extent] <= 2 * widths.total() and len(widths) > 2):
            detail = f"The file is not a table, or its lines are split wrongly. {detail}"
            advice = "If it is one, give each line the same number of cells"
        return unreadable(f"{detail} {advice}, or set `delimiter` or `header_row`.", line, "ragged_row")


def _regular(data: bytes, quotes: Ints, delimiter: str, final: bool) -> bool:
    """Whether quotes open only at the start of a cell and close only at its end."""
    if final and len(quotes) % 2:
        return False
    allowed = np.zeros(256, dtype=bool)
    allowed[list(f'{delimiter}"\r\n'.encode())] = True
    characters = np.frombuffer(data, np.uint8)
    # At either end of the data, clipping finds the quote itself, which is allowed.
    before, after = (characters.take(at, mode="clip") for at in (quotes[::2] - 1, quotes[1::2] + 1))
    return bool(allowed[before].all() and allowed[after].all())


def _last_break(data: bytes, quotes: Ints | None) -> int:
    """The end of the last whole row. A final CR is left, as its LF may follow."""
    stop = len(data) - data.endswith(b"\r")
    while True:
        found = data.rfind(b"\n", 0, stop)
        found = max(found, data.rfind(b"\r", max(found, 0), stop))
        passed = 0 if quotes is None else int(np.searchsorted(quotes, found))
        if quotes is None or passed % 2 == 0:
            return found + 1
        stop = int(quotes[passed - 1])


def _longest_row(data: bytes, quotes: Ints | None, offset: int) -> tuple[int, int]:
    """Its length and its offset."""
    characters = np.frombuffer(data, np.uint8)
    breaks = np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
    if quotes is not None:
        breaks = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    bounds = np.concatenate(([-1], breaks, [len(data)]))
    longest = int(np.diff(bounds).argmax())
    return int(bounds[longest + 1] - bounds[longest]) - 1, offset + int(bounds[longest]) + 1


def _blank_rows(columns: list[Any]) -> Bools:
    """Rows of nothing but delimiters and spaces. In a file of one column, a quoted empty cell is a value."""
    blank = np.ones(len(columns[0]), dtype=bool)
    for column in sorted(columns, key=lambda each: each.null_count):
        if column.type == pa.float64():
            blank &= np.asarray(column.is_null()) if column.null_count else False
        else:
            empty = pc.utf8_is_space(column)
            if len(columns) > 1:
                empty = pc.or_(empty, pc.invert(pc.binary_length(column).cast(pa.bool_())))
            blank &= np.asarray(empty.fill_null(True))
        if not blank.any():
            break
    return blank


def _empty_rows(count: int, width: int, size: int) -> Iterator[Batch]:
    for start in range(0, count, size):
        rows = min(size, count - start)
        yield Batch(rows, [pa.nulls(rows, pa.string())] * width)
