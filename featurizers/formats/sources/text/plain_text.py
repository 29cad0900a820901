"""Text that no delimiter splits: a table with spaces between its cells, or prose, which is no table."""

import re
from collections import Counter
from collections.abc import Sequence

from ....core.notices import Notice, notice
from ....errors import InvalidData
from .header import Row, kind_of

_DELIMITERS = re.compile(r"[,;|\t]")
_TIGHT_DELIMITER = re.compile(r"[|\t]|[,;](?:\S|\s*[-+]?[\d.]+\s*(?:[,;]|$))")
_OPENING = re.compile(r"#{1,3} \w|.*[,.:!]$|(?:dear|hello|hi|to whom)\b", re.IGNORECASE)
_MARKDOWN = re.compile(r"#{1,6} |```|[=-]{3,}$|[-*] \w")
_SURELY_MARKDOWN = re.compile(r"```|\|? ?:?-{3,}:? ?\||[^#,;\t]*\]\(\S+\)[^,;\t]*$")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_SENTENCE = re.compile(r"(?:[^\s,;|]+,? ){3,}\S+[.!]")
_DOCUMENT = "It reads as a document, with no columns. If its lines are rows, set header_row=1."
_NAME = re.compile(r'[a-z_0-9]+|.*\?"?')  # how a lone column of free text is headed


def table_between_spaces(rows: Sequence[Row]) -> list[Row] | None:
    """Rows that were split at spaces, if most are split alike. Each title is joined again into one cell."""
    if len(rows) < 2:
        return None
    width = Counter(len(row.cells) for row in rows[1:]).most_common(1)[0][0]
    fits = [len(row.cells) == width for row in rows] + [True]
    first = next((at for at in range(len(rows)) if fits[at] and fits[at + 1]), 0)
    table = list(rows[first:])
    if first and (header := _header_of(rows[first - 1], table)):
        first, table = first - 1, [header, *table]
    if width < 2 or len(table) < 2 or 3 * sum(len(row.cells) == width for row in table) < 2 * len(table):
        return None
    return [row._replace(cells=[" ".join(row.cells)]) for row in rows[:first]] + table


def _header_of(row: Row, table: Sequence[Row]) -> Row | None:
    """NumPy puts a # before the names. R and pandas leave the name of the first column out."""
    width, labels = len(table[0].cells), [each.cells[0] for each in table[:3]]
    if len(row.cells) == width + 1 and row.cells[0] == "#":
        return row._replace(cells=row.cells[1:])
    counted = labels in (["0", "1", "2"][: len(labels)], ["1", "2", "3"][: len(labels)])
    quoted = len(row.quoted) == len(row.cells) and all(0 in each.quoted for each in table)
    if len(row.cells) == width - 1 and width > 2 and (counted or quoted) and all(map(_is_word, row.cells)):
        return row._replace(cells=["", *row.cells], quoted={at + 1 for at in row.quoted})
    return None


def _is_word(cell: str) -> bool:
    return kind_of(cell) == "word"


def is_surely_table(rows: Sequence[Row], text: str) -> bool:
    """`product name` over `Pixel 7` is one column, so a table must show more than a like number of words."""
    header, *data = (row for row in rows if len(row.cells) > 1)
    data = [row for row in data if len(row.cells) == len(header.cells)]
    bare = (cell for at, cell in enumerate(header.cells) if at not in header.quoted)
    if not data or any(map(_DELIMITERS.search, bare)) or "\t" in text[: header.end].splitlines()[-1]:
        return False
    if all(kind_of(" ".join(row.cells)) != "word" for row in data):  # 1 234, or 5 Mar 2025
        return False
    columns = zip(*(row.cells[:200] for row in data[:10]), strict=True)
    numeric = sum(set(map(kind_of, cells)) - {""} in ({"number"}, {"date"}) for cells in columns)
    if header is not rows[0] and header.line == rows[0].line + 1 and not rows[0].cells[0].startswith("#"):
        # The first line may well name a single column, with cells such as `12 Main St`.
        return numeric > 1 and all(map(_is_word, filter(None, header.cells)))
    lines = text[: data[-1].end].splitlines()[header.line - 1 :]
    padded = ["  " in line for line in lines if line.strip()]
    if numeric == 1:
        return len(header.cells) > 2 or len(header.quoted) > 1 or (any(padded[1:]) and len(data) > 1)
    return numeric > 1 or len(header.quoted) > 1 or all(padded)


def unsplit() -> Notice:
    detail = "The file was read as one column. If spaces stand between its cells, set `delimiter` to space."
    return notice("delimiter_in_doubt", detail)


def refuse_prose(text: str) -> None:
    """A column of free text has a name and then a row a line. A document has headings and paragraphs."""
    lines = [line.strip() for line in text[:20_000].strip().splitlines()[:100]]
    filled = list(filter(None, lines))
    if not filled or _NAME.fullmatch(filled[0]):
        return
    if _is_markdown(filled) or (len(filled) == 1 and _SENTENCE.fullmatch(filled[0])):
        raise not_a_table(_DOCUMENT)
    if len(filled) < 2 or 2 * sum(map(_is_row, filled)) >= len(filled):
        return
    # A table under a long preamble still ends in rows.
    if all(map(_is_row, filled[-2:])) or sum(len(line.split()) for line in filled) < 2.5 * len(filled):
        return
    signs = (
        _OPENING.match(lines[0]),
        len(lines[0].split()) > 4 and "," not in lines[0],
        not lines[1] or _UNDERLINE.fullmatch(lines[1]),
        len(lines[0]) > 55 and lines[0][-1].isalpha() and lines[1][:1].islower(),  # a sentence runs on
        lines.count("") > 1,
        any(map(_MARKDOWN.match, lines[1:])),
        len({line.count(",") for line in filled}) > 1,
    )
    commas = {line.count(",") for line in filled[1:]}
    is_regular = len(commas) == 1 and commas != {0}
    if sum(map(bool, signs)) > 1 + is_regular:
        raise not_a_table(_DOCUMENT)


def _is_markdown(lines: Sequence[str]) -> bool:
    """It opens with a title, and has more of Markdown than the # that also starts a table's comments."""
    titled = lines[0].startswith(("# ", "## ", "![", "[![", "<")) or _UNDERLINE.fullmatch("".join(lines[1:2]))
    return bool(titled) and not _is_row(lines[0]) and any(map(_SURELY_MARKDOWN.match, lines[2:]))


def _is_row(line: str) -> bool:
    return bool(_TIGHT_DELIMITER.search(line)) or kind_of(line) in ("number", "date")


def not_a_table(why: str) -> InvalidData:
    return InvalidData(f"The file is not a table. {why}", code="not_a_table")
