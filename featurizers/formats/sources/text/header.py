"""Finds the header among the first rows of a text file or a sheet."""

from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

from ....core.notices import Notice, notice
from ....core.table import Input
from ....errors import Fault, InvalidData
from ...cells.dates import parse_date
from ...cells.numbers import parse_number
from ...cells.values import MARKERS, BadCell, CellReader, clean, shown
from ..base import Context

SAMPLE_ROWS = 60
_MOST_TITLES = 40
_CHECKED_COLUMNS = 200
_DASHES = ("-", "–")
spell = CellReader(Input(name="", type="text")).text


class Row(NamedTuple):
    line: int  # from 1
    cells: list[Any]
    end: int = 0  # where the next row starts, in a text file
    quoted: Collection[int] = ()  # the positions of the cells that stood in quotes


class Header(NamedTuple):
    row: int  # among the rows that were looked at; -1 without a header
    line: int
    names: list[str | None]  # None where a column has no name
    start: int  # unnamed columns before this one are an index; later ones should be empty

    def warnings(self, rows: Sequence[Row], context: Context) -> list[Notice]:
        below = rows[self.row + 1 :]
        if context.options.header_row is not None or context.inputs is not None:
            return _dash_warnings(below)
        return self._title_warnings(rows) + self._recurrence_warnings(below) + _dash_warnings(below)

    def _recurrence_warnings(self, below: Sequence[Row]) -> list[Notice]:
        """A file of words shows that it has no header only in that its first row's cells come again."""
        named = [(at, name) for at, name in enumerate(self.names[:_CHECKED_COLUMNS]) if name]
        again = [
            name for at, name in named if any(name in map(spell, row.cells[at : at + 1]) for row in below)
        ]
        if not again or 2 * len(again) < len(named):
            return []
        detail = (
            f"Line {self.line} was taken for the header, but {shown(again[0])} is also a value below it. "
            f"Set `header_row` to 0 if the file has no header, or to {self.line} if these are the names."
        )
        return [notice("header_in_doubt", detail)]

    def _title_warnings(self, rows: Sequence[Row]) -> list[Notice]:
        if self.row <= 0:
            return []
        first = next((cell for cell in rows[0].cells if is_filled(cell)), "")
        detail = (
            f"The header is line {self.line}; what stands above it ({shown(first)}) was skipped. "
            "Set `header_row` to choose another line."
        )
        return [notice("title_skipped", detail, count=self.row)]


def _dash_warnings(data: Sequence[Row]) -> list[Notice]:
    """In a row of units a dash says "none", and in a row of data it says "missing". So the row stays."""
    if len(data) < 2 or any(is_filled(cell) and cell not in _DASHES for cell in data[0].cells):
        return []
    if len(filled_positions(data[0])) < 2 or any(dash in row.cells for row in data[1:] for dash in _DASHES):
        return []
    detail = f"Line {data[0].line} has only dashes, and was read as data. If it is a row of units, remove it."
    return [notice("units_row_in_doubt", detail, count=1)]


def is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def named_inputs(cells: Sequence[Any], context: Context) -> int:
    """How many of a version's inputs a row names."""
    if not context.inputs:
        return 0
    names = {(spell(cell) or "").casefold() for cell in set(cells)}
    return sum(column.name.casefold() in names for column in context.inputs)


def find_header(rows: Sequence[Row], context: Context) -> Header:
    """`rows` are the first that are not blank."""
    given = context.options.header_row
    if given == 0:
        return numbered(max(len(row.cells) for row in rows))
    if given is not None:
        found = [index for index, row in enumerate(rows) if row.line == given]
        if not found:
            raise _no_header(f"`header_row` is {given}, but that line is empty or past the end.", given)
        return _header_at(rows, found[0])
    if context.inputs:
        best, most = 0, 0
        for index, row in enumerate(rows[:_MOST_TITLES]):
            if (named := named_inputs(row.cells, context)) > most:
                best, most = index, named
            if most == len(context.inputs):
                break
        if most:
            return _header_at(rows, best)
        if _is_like_headerless_training(rows, context):
            return numbered(context.trained["columns"])
    index = first_of_table(rows)
    if _is_data(rows[index], rows[index + 1 :]):
        line = rows[index].line
        raise _no_header(
            f"Line {line} holds values, so the file seems to have no header. Add a line of column names, "
            f"or set header_row={line} if these are the names, or header_row=0 to number the columns.",
            line,
        )
    return _header_at(rows, index)


def _is_like_headerless_training(rows: Sequence[Row], context: Context) -> bool:
    """As wide as the training file, and with no names above the version's numbers and dates."""
    width = max(len(row.cells) for row in rows)
    if context.trained.get("columns") != width:
        return False
    first = dict(zip(numbered(width).names, rows[0].cells, strict=False))
    for column in context.inputs or ():
        try:
            getattr(CellReader(column, None), column.type)(cell := first.get(column.name))
        except BadCell:
            if kind_of(cell) == "word":
                return False
    return True


def numbered(width: int) -> Header:
    return Header(-1, 0, [f"x{position}" for position in range(width)], 0)


def _no_header(detail: str, line: int) -> InvalidData:
    return InvalidData(detail, code="no_header", errors=[Fault(detail=detail, line=line)])


def _header_at(rows: Sequence[Row], index: int) -> Header:
    names = list(map(spell, rows[index].cells))
    start = next((position for position, name in enumerate(names) if name), 0)
    return Header(index, rows[index].line, names, start)


def filled_positions(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row.cells) if is_filled(cell)]


def first_of_table(rows: Sequence[Row]) -> int:
    """Rows are taken for titles only on good grounds, since a row of data would become the header."""
    for index, (above, row, below) in enumerate(zip(rows[:10], rows[1:], rows[2:], strict=False), 1):
        first = str(above.cells[0]).strip()
        if not (len(above.cells) < len(row.cells) or first.startswith("#") or first.endswith(":")):
            break
        if _names_values(row, below):
            return index
    index = _after_titles(rows)
    if not index or _is_data(rows[index], rows[index + 1 :]):
        return 0
    above, row = rows[index - 1 : index + 1]
    set_apart = row.line - rows[0].line > index or str(above.cells[0]).startswith("#")
    padded = len(above.cells) >= len(row.cells)
    return index if set_apart or padded or _names_values(row, rows[index + 1]) else 0


def _names_values(row: Row, below: Row) -> bool:
    """Whether a row has only words, and the next has numbers or dates."""
    kinds, following = ({kind_of(cell) for cell in each.cells[:_CHECKED_COLUMNS]} for each in (row, below))
    named = kinds <= {"word", ""} and len(filled_positions(row)) >= len(filled_positions(below))
    return named and not following.isdisjoint({"number", "date"})


def _after_titles(rows: Sequence[Row]) -> int:
    """The first row that is about as full as the table. Titles and notes are emptier, or stand apart."""
    first = filled_positions(rows[0])
    if len(first) > 3 and len(first) >= max(len(row.cells) for row in rows):
        return 0
    filled = [filled_positions(row) for row in rows[:SAMPLE_ROWS]]
    width = max(map(len, filled))
    if width == 1:
        return _above_lone_column(rows)
    for index, (row, cells) in enumerate(zip(rows[:_MOST_TITLES], filled, strict=False)):
        if index + 1 == len(rows) or len(cells) == width:
            break
        following = filled[index + 1]
        if cells and following and cells[0] > 0 and following == [cells[0] - 1, *cells]:
            return index  # an unnamed index, then the names
        apart = any(below.line > above.line + 1 for above, below in pairwise(rows[index : index + 6]))
        comment = str(row.cells[0]).startswith("#")
        if not (comment or len(cells) == 1 or 2 * len(cells) <= width or (apart and len(cells) <= 2)):
            return index
    else:
        return 0
    return index if index + 1 < len(rows) else 0


def _above_lone_column(rows: Sequence[Row]) -> int:
    """With one column, a title shows only as words that stand apart from a last word above numbers."""
    kinds = (kind_of(next(filter(is_filled, row.cells))) for row in rows)
    index = next((index for index, kind in enumerate(kinds) if kind != "word"), 0) - 1
    if index > 0 and (
        rows[index].line > rows[index - 1].line + 1 or str(rows[index - 1].cells[0])[:1] == "#"
    ):
        return index
    return 0


def kind_of(cell: Any) -> str:
    if isinstance(cell, str):
        text = clean(cell)
        if text.lower() in MARKERS:
            return ""
        return "number" if parse_number(text) else "date" if parse_date(text) else "word"
    return "" if cell is None else "date" if isinstance(cell, date) else "number"


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether each column of numbers or dates has one in this row too."""
    kinds = [kind_of(cell) for cell in row.cells[:_CHECKED_COLUMNS]]
    values = [spell(cell) or "" for cell, kind in zip(row.cells, kinds, strict=False) if kind == "number"]
    if not values and "date" not in kinds:
        return False
    for position, kind in enumerate(kinds):
        column = {kind_of(other.cells[position]) for other in below[:10] if position < len(other.cells)} - {
            ""
        }
        if kind and column and kind not in column:
            return False
    if values and all(value.isascii() and value.isdigit() and len(value) < 5 for value in values):
        numbers = list(map(int, values))
        counted = numbers == list(range(len(numbers))) and (len(numbers) > 1 or len(kinds) == 1)
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        years = min(numbers) >= 1900 and max(numbers) <= 2100 and bool(steps) and steps <= {1, 5, 10, -1}
        return not (counted or years)
    return True


def unnamed_values(position: int, value: Any, line: int) -> Notice:
    detail = (
        f"Column {position + 1} has no name in the header (line {line}), and was left out though it holds "
        f"{shown(value)}. Name it to use it; or set `header_row` or `delimiter` if they were misread."
    )
    return notice("unnamed_column", detail, count=1)
