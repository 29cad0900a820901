"""Excel workbooks, read with calamine."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...core.limits import MIB
from ...core.notices import notice
from ...errors import FeaturizerError, InvalidData, InvalidSpec, nearest_hint
from .base import Context, Source, transposed
from .content import unreadable
from .files import unsupported
from .memory import Columns
from .text.header import SAMPLE_ROWS, Row, find_header, is_filled, named_inputs, unnamed_values
from .text.margins import (
    dropped_rows,
    failed_formulas,
    first_note,
    skip_units,
    skipped_notes,
    total_row,
    units_row,
)

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_DECLARED_STRINGS = re.compile(rb"""uniqueCount=["'](\d{1,20})""")
_VALUELESS = [
    re.compile(rb"<v>#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"),
    re.compile(rb"</f>(?:<v ?/>|</c>)"),
]
_BYTES_A_CELL = 24


def open_workbook(data: bytes, context: Context) -> Source:
    try:
        valueless = _inspect(data, context)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, grid, others = _choose_sheet(book, context)
    except BaseException as error:
        # A panic in calamine arrives as a BaseException that has no importable class.
        if isinstance(error, FeaturizerError | MemoryError) or not (
            isinstance(error, Exception) or type(error).__name__ == "PanicException"
        ):
            raise
        raise unreadable(f"The workbook is damaged ({str(error)[:200]}). Save it again as xlsx.") from None
    given = context.options.header_row
    sample = list(islice(_filled_rows(grid), SAMPLE_ROWS + (given or 0)))
    header = find_header(sample, context)
    read_as = {"format": "xlsx", "sheet": name, "header_row": header.line}
    if not header.line:
        read_as["columns"] = len(header.names)
    warnings = header.warnings(sample, context)
    if units := units_row(sample, header, context):
        warnings.append(skip_units(units, header, read_as))
    rows = grid[(units or header).line :]
    last_rows = [Row(0, cells) for cells in rows[-SAMPLE_ROWS:]]
    notes = last_rows[first_note(last_rows, sample[max(header.row, 0) :]) :]
    if notes and any(_filled_rows(rows[: -len(notes)])):
        warnings.append(skipped_notes(notes))
        rows = rows[: -len(notes)]
    kept = [position for position, cells in enumerate(rows) if any(map(is_filled, cells))]
    if kept and not context.keeps_every_row:
        last = kept[-1]
        if warning := total_row(rows[last], lambda position: [cells[position] for cells in rows[:last]]):
            warnings.append(warning)
            kept.pop()
    if kept and (context.keeps_every_row or sum(map(bool, header.names)) == 1):
        rows = rows[kept[0] : kept[-1] + 1]
    else:
        rows = [rows[position] for position in kept]
    columns = transposed(rows, len(grid[0]))
    for position in range(header.start, len(header.names)):
        for value in islice(filter(is_filled, () if header.names[position] else columns[position]), 1):
            warnings.append(unnamed_values(position, value, header.line))
    source = Columns(context, read_as, header.names, len(rows), lambda at: list(map(_cell, columns[at])))
    source.has_locale = True
    source.warnings = warnings
    if valueless:
        warnings.append(failed_formulas())
    if context.keeps_every_row and kept and kept[0]:
        source.warnings.append(dropped_rows(kept[0]))
    if others:
        detail = (
            f"Sheet {name!r} was read. To read another ({', '.join(map(repr, others[:10]))}), set `sheet`."
        )
        source.warnings.append(notice("other_sheets", detail, count=len(others)))
    return source


def _cell(value: Any) -> Any:
    """A workbook has no integers and no null, but carried ids and empty cells should come out as such."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return None if value == "" else value


def _filled_rows(grid: list[list[Any]]) -> Iterator[Row]:
    return (Row(line, cells) for line, cells in enumerate(grid, 1) if any(map(is_filled, cells)))


def _choose_sheet(book: Any, context: Context) -> tuple[str, list[list[Any]], list[str]]:
    """The sheet's name and cells, and the other sheets that might have been meant."""
    given = context.options.sheet
    if given is not None and given not in book.sheet_names:
        known = ", ".join(map(repr, book.sheet_names[:20]))
        raise InvalidSpec(
            f"`sheet` is {given!r}, but the sheets are {known}.{nearest_hint(given, book.sheet_names)}"
        )
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    ranks = {}
    for name in shown if given is None else [given]:
        top = book.get_sheet_by_name(name).to_python(nrows=SAMPLE_ROWS)
        if rows := [row.cells for row in _filled_rows(top)]:
            # A cover sheet of notes is passed over for one that has a header and rows.
            wide = sum(sum(map(is_filled, cells)) > 1 for cells in rows)
            named = max(named_inputs(cells, context) for cells in rows)
            ranks[name] = (named, wide > 1, name == context.trained.get("sheet"))
    if not ranks:
        raise InvalidData("The sheet has no cells. Fill it, or set `sheet`.", code="no_rows")
    name = max(ranks, key=ranks.__getitem__)
    others = [other for other in ranks if other != name and ranks[other][0] == ranks[name][0]]
    return name, _cells_of(book.get_sheet_by_name(name)), others


def _cells_of(sheet: Any) -> list[list[Any]]:
    """A cell merged down a column stands for each row of data that it spans."""
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(grid) and left < len(grid[top]):
            for cells in grid[top + 1 : bottom + 1]:
                if any(map(is_filled, cells)):
                    cells[left] = grid[top][left]
    return grid


def _inspect(data: bytes, context: Context) -> bool:
    """Check sizes, and tell whether any formula lacks a value, which calamine does not show.

    calamine allocates a sheet's whole rectangle, and ends the process if it cannot.
    """
    valueless = False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise unsupported("a zip archive, but not an xlsx workbook")
        context.check_document(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            width = height = 0
            with archive.open(member) as file:
                tail = b""
                while chunk := file.read(MIB):
                    text, tail = tail + chunk, chunk[-1024:]
                    if cells := _CELL.findall(text):
                        letters, numbers = zip(*cells, strict=True)
                        width = max(width, *map(_column_number, set(letters)))
                        height = max(height, *map(int, set(numbers)))
                        context.check_document(width * height * _BYTES_A_CELL, "The area of a sheet")
                    for count in _DECLARED_STRINGS.findall(text):
                        context.check_document(int(count))
                    valueless = valueless or any(pattern.search(text) for pattern in _VALUELESS)
    return valueless


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))
