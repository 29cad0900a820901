"""Splits delimited text into rows, and works out its delimiter and header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from ....core.limits import MIB
from ...cells.numbers import parse_number
from ...cells.values import BOOLEANS
from ..base import Context
from ..content import TextContent, unreadable
from .header import SAMPLE_ROWS, Header, Row, find_header, first_of_table, is_filled, kind_of, named_inputs
from .margins import first_note, units_row
from .plain_text import is_surely_table, refuse_prose, table_between_spaces

SPACES = "  "  # as a delimiter: any run of spaces and tabs
NOTES_BYTES = 1 << 13
_CANDIDATES = "\t;|,"  # a tie goes to the earlier: commas are common inside cells
_SAMPLE_BYTES = 1 << 15
_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_BETWEEN_SPACES = re.compile(r'"((?:[^"\\]|""|\\.)*+)"(?![^ \t])|([^ \t]+)')
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t ]*(?:\r\n?|\n)', re.IGNORECASE)


class BadQuote(Exception):
    """`unclosed`: the text ended inside the quotes, so more of it may mend that."""

    def __init__(self, line: int, unclosed: bool) -> None:
        self.line, self.unclosed = line, unclosed

    def error(self, first_line: int = 1) -> Exception:
        line = first_line + self.line - 1
        what = "is never closed" if self.unclosed else "does not close at the end of a cell"
        detail = f'A quote that opens on line {line} {what}. Close it, and write a quote inside a cell as "".'
        return unreadable(detail, line, "open_quote")


class Dialect(NamedTuple):
    delimiter: str
    header: Header
    rows: list[Row]  # the first that are not blank
    start: int  # the byte at which the data begins
    units: Row | None
    has_spaced_cells: bool  # one column, each of whose lines could be split alike at spaces

    @property
    def quotes_strings(self) -> bool:
        """Whether every word stands in quotes, as R writes them. A bare NA is then no word."""
        rows = self.rows[max(self.header.row, 0) :]
        data = self.rows[self.header.row + 1 :]
        bare = {cell for row in data for at, cell in enumerate(row.cells[:200]) if at not in row.quoted}
        needless = (row.cells[at] for row in rows for at in row.quoted if self.delimiter not in row.cells[at])
        return any(cell.isprintable() and '"' not in cell for cell in needless) and all(
            kind_of(cell) != "word" or cell.lower() in BOOLEANS for cell in bare
        )


@cache
def _cell_patterns(delimiter: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    escaped = re.escape(delimiter)
    padding = "" if delimiter == " " else " *+"
    quoted = (
        rf'{padding}"(?P<text>[^"]*+(?:""[^"]*+)*+)(?P<closed>"{padding})?(?P<ends>(?![^{escaped}\r\n]))?'
    )
    return re.compile(quoted), re.compile(rf"[^{escaped}\r\n]*+")


def split_rows(text: str, delimiter: str, most: int, position: int = 0, line: int = 1) -> Iterator[Row]:
    """Every row, blank ones too. Unlike the csv module, this refuses a quote that would swallow rows.

    Cells beyond `most` are not split apart, since a line of nothing but delimiters would take much memory.
    """
    while position < len(text):
        found = _LINE.match(text, position)
        assert found is not None
        if delimiter == SPACES:
            row, lines = _spaced_row(found[1], most, line, found.end()), 1
        elif '"' not in found[1]:
            row, lines = Row(line, found[1].split(delimiter, most), found.end()), 1
        else:
            row = _quoted_row(text, delimiter, most, position, line)
            lines = len(re.findall(r"\r\n?|\n", text[position : row.end]))
        yield row
        position, line = row.end, line + lines


def _spaced_row(text: str, most: int, line: int, end: int) -> Row:
    if '"' not in text and text.isascii():
        return Row(line, text.split(None, most) or [""], end)
    found = list(islice(_BETWEEN_SPACES.finditer(text), most + 1))
    cells = [each[2] or re.sub(r'["\\]"', '"', each[1]) for each in found]
    return Row(line, cells or [""], end, {at for at, each in enumerate(found) if not each[2]})


def _quoted_row(text: str, delimiter: str, most: int, position: int, line: int) -> Row:
    quoted, bare = _cell_patterns(delimiter)
    cells: list[str] = []
    in_quotes = set()
    while True:
        found = quoted.match(text, position)
        if found and found["closed"] and found["ends"] is not None:
            in_quotes.add(len(cells))
            cells.append(found["text"].replace('""', '"'))
        else:
            # Tab-separated files are often written without quoting: "Hi," she said
            literal = found and found["closed"] and delimiter == "\t" and not re.search("[\t\r\n]", found[0])
            if found and not literal:
                raise BadQuote(line, unclosed=not found["closed"])
            found = bare.match(text, position)
            assert found is not None
            cells.append(found[0])
        position = found.end()
        if text[position : position + 1] != delimiter or len(cells) > most:
            return Row(
                line, cells, min(len(text), position + 1 + text.startswith("\r\n", position)), in_quotes
            )
        position += 1


def split_notes(data: bytes, delimiter: str, table: Sequence[Row]) -> tuple[int, list[Row]]:
    """Where the table ends in a file's last bytes, and the notes that follow it."""
    start = max(len(data) - NOTES_BYTES, 0)
    blank = re.compile(rb"(?:\n|\r(?!\n))[ \t%b]*+(?=[\r\n])" % re.escape(delimiter.encode()))
    gaps = (each.start() + 1 for each in blank.finditer(data, start))
    start = next((at for at in gaps if data.count(b'"', at) % 2 == 0), len(data))
    text = data[start:].decode()
    try:
        rows = list(split_rows(text, delimiter, NOTES_BYTES, line=-NOTES_BYTES))
    except BadQuote:
        return len(data), []
    if (first := first_note(rows, table)) == len(rows):
        return len(data), []
    return start + len(text[: rows[first - 1].end].encode()), rows[first:]


class _Sample(NamedTuple):
    delimiter: str
    rows: list[Row]
    fault: BadQuote | None

    @property
    def fit(self) -> float:
        """The share of rows that this delimiter splits alike, into two cells or more."""
        widths = Counter(len(row.cells) for row in self.rows if len(row.cells) > 1)
        if not widths:
            return 0
        width, count = widths.most_common(1)[0]
        # A header is one row, but it says more than any other: decimal commas split only the data.
        # A first row that fits while the second does not is a title that happens to hold this character.
        top = [len(row.cells) == width for row in self.rows[:2]]
        return (count + all(top) - (top == [True, False]) / 2) / (len(self.rows) + 1 + 2 * bool(self.fault))


class _Head(NamedTuple):
    """The start of the text."""

    text: str
    position: int  # past a sep= line
    most_cells: int

    def sample(self, delimiter: str, wanted: int) -> _Sample:
        rows: list[Row] = []
        try:
            for row in split_rows(
                self.text, delimiter, self.most_cells, self.position, 1 + bool(self.position)
            ):
                if any(map(is_filled, row.cells)):
                    rows.append(row)
                if len(rows) == wanted:
                    break
        except BadQuote as fault:
            return _Sample(delimiter, rows, fault)
        return _Sample(delimiter, rows, None)


def detect(content: TextContent) -> Dialect:
    context, size = content.context, _SAMPLE_BYTES
    header_row = context.options.header_row or 0
    while True:
        head, complete = content.head(size)
        text = (head if complete else head[: max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1]).decode()
        announced = _SEP_LINE.match(text)
        position = announced.end() if announced else 0
        given = context.options.delimiter or (announced[1] if announced and announced[1].isascii() else None)
        top = _Head(text, position, context.limits.max_columns)
        sample = _choose(top, given, context)
        wanted = 4 if size < 4 * MIB else 1
        enough = len(sample.rows) >= wanted and sample.rows[-1].line >= header_row + (wanted > 1)
        if complete or enough or (sample.rows and size > context.limits.max_row_bytes):
            break
        if not sample.rows:
            context.limits.check("max_row_bytes", len(head), "The first line")
        size = 4 * size
    if not sample.rows:
        raise sample.fault.error() if sample.fault else unreadable("The input has only empty cells.")
    context.limits.check("max_columns", max(len(row.cells) for row in sample.rows), "The number of columns")
    if complete and (bare := _without_notes(top, sample)):
        sample = _choose(top := bare, given, context)
    unasked = given is None and context.options.header_row is None and sample.delimiter != SPACES
    if unasked and not any(named_inputs(row.cells, context) for row in sample.rows):
        refuse_prose(text)
    header = _with_row_names(find_header(sample.rows, context), sample, text)
    units = units_row(sample.rows, header, context)
    end = position if header.row < 0 else (units or sample.rows[header.row]).end
    start = len(text[:end].encode())
    context.limits.check("max_row_bytes", start, "The header")
    lone = unasked and context.inputs is None and len(header.names) == 1
    widths = {len(row.cells) for row in top.sample(SPACES, SAMPLE_ROWS).rows} if lone else set()
    alike = len(widths) == 1 and min(widths) > 1 and len(sample.rows) > 1
    spaced = alike and kind_of(sample.rows[-1].cells[0]) != "date"
    return Dialect(sample.delimiter, header, sample.rows, start, units, spaced)


def _without_notes(head: _Head, sample: _Sample) -> _Head | None:
    """In a short file, notes would weigh on the choice of the delimiter and the header."""
    if len(sample.rows) >= SAMPLE_ROWS:
        return None
    data, table = head.text.encode(), sample.rows[first_of_table(sample.rows) :]
    end, notes = split_notes(data, sample.delimiter, table)
    shorter = head._replace(text=data[:end].decode())
    return shorter if notes and len(shorter.sample(sample.delimiter, 2).rows) > 1 else None


def _between_spaces(head: _Head, wanted: int) -> _Sample | None:
    rows = table_between_spaces(head.sample(SPACES, wanted).rows)
    return _Sample(SPACES, rows, None) if rows else None


def _given_space(head: _Head, wanted: int) -> _Sample:
    """Two spaces hold an empty cell between them, unless they only align the columns."""
    single, runs = head.sample(" ", wanted), _between_spaces(head, wanted)
    if runs is None or runs.rows == single.rows:
        return single
    widths = {len(row.cells) for row in runs.rows if len(row.cells) > 1}
    is_regular = len(widths) == 1 and len(runs.rows[0].cells) > 1
    return runs if is_regular or single.fit < runs.fit / 2 else single


def _choose(head: _Head, given: str | None, context: Context) -> _Sample:
    wanted = SAMPLE_ROWS + (context.options.header_row or 0)
    if given is not None:
        return _given_space(head, wanted) if given == " " else head.sample(given, wanted)
    trained = context.trained.get("delimiter") or ""
    candidates = [each for each in dict.fromkeys(_CANDIDATES + trained) if each in head.text]
    if context.inputs and context.options.header_row is None:
        for each in candidates:
            first = head.sample(each, 1).rows
            if (
                first
                and len(first[0].cells) > 1
                and named_inputs(first[0].cells, context) == len(context.inputs)
            ):
                return _given_space(head, wanted) if each == " " else head.sample(each, 4)
    if " " in head.text and (spaced := _between_spaces(head, wanted)) and _is_meant(spaced, head, context):
        return spaced
    samples = [head.sample(each, wanted) for each in candidates]
    if context.options.header_row:
        line = context.options.header_row
        samples = [each._replace(rows=[row for row in each.rows if row.line >= line]) for each in samples]
    best = max(samples, key=lambda sample: sample.fit, default=None)
    if best is None or not best.rows or best.fit == 0:
        return head.sample(",", wanted)
    if len(best.rows[0].cells) > 1:
        return best
    # The first line is a title, or the header of a single column whose cells hold this character.
    lone = head.sample(next((each for each in ",;\t" if each not in candidates), "\x1f"), wanted)
    split = [best.delimiter.join(row.cells).strip() for row in best.rows if len(row.cells) > 1]
    if best.delimiter == "," and all(map(parse_number, split)):
        return lone
    named = bool(context.inputs) and named_inputs(best.rows[0].cells, context) == len(context.inputs or ())
    padded = all(cell.startswith(" ") for row in best.rows for cell in row.cells[1:2])
    if best.delimiter != "," and (named or best.fit <= 1 / 3 or (padded and not first_of_table(best.rows))):
        return head.sample(",", wanted)
    return best


def _is_meant(spaced: _Sample, head: _Head, context: Context) -> bool:
    """Whether the spaces stand between cells. At transform, the names of the inputs tell."""
    if context.inputs and context.options.header_row != 0:
        if any(named_inputs([" ".join(row.cells)], context) for row in spaced.rows):
            return False
        if any(named_inputs(row.cells, context) == len(context.inputs) for row in spaced.rows):
            return not any(each in head.text for each in _CANDIDATES) or is_surely_table(
                spaced.rows, head.text
            )
    return is_surely_table(spaced.rows, head.text)


def _with_row_names(header: Header, sample: _Sample, text: str) -> Header:
    """R's write.table quotes a name for each row, and leaves that column out of the header."""
    rows = sample.rows[max(header.row, 0) :]
    if (
        len(rows) > 1
        and sample.delimiter != SPACES
        and text.startswith('"')
        and all(len(row.cells) == len(header.names) + 1 for row in rows[1:])
        and all(text.startswith('"', row.end) for row in rows[:-1])
        and (rows[1].cells[0] == "1" or len({row.cells[0] for row in rows}) == len(rows) > 3)
        and any(is_filled(row.cells[-1]) for row in rows[1:])
    ):
        return header._replace(names=[None, *header.names], start=header.start + 1)
    return header
