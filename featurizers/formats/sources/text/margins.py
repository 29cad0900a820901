"""Rows round the data that are not data: units under the header, and totals and notes under the table."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ....core.notices import Notice, notice
from ...cells.values import shown
from ..base import Context
from .header import Header, Row, filled_positions, is_filled, kind_of, spell

_VALUES = {"number", "date"}
_TOTAL = re.compile(r"(?:(?:grand )?totals?|totale|totaal|summe|gesamt):?", re.IGNORECASE)
_NOTE = re.compile(
    r"(?:(?:data )?sources?|notes?|footnotes?|quellen?|hinweis|anmerkung(?:en)?|fuente|fonte|nota|bron) ?:|©",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=: ]*?[-=]{3}[-=: ]*+")  # as databases and Markdown underline the names
_UNIT = re.compile(
    r"[\[(].*[\])]|[%‰$€£]|°\w?|deg\w*|[kMGmcµμnh]?(?:m|g|s|[lL]|W|Wh|J|Pa|V|A|Hz|N|K|B|mol|bar)[²³23]?"
    r"|[^\W\d]+[²³23]?/\w+|sec|min|h|(?:second|minute|hour|day|year|lb)s?|ft|mph|rpm|ppm|psi|USD|EUR|GBP"
)


def _column_kinds(rows: Sequence[Row], position: int) -> set[str]:
    return {kind_of(row.cells[position]) for row in rows if position < len(row.cells)} - {""}


def units_row(rows: Sequence[Row], header: Header, context: Context) -> Row | None:
    """The row under the header, if it has words only where all later rows have numbers or dates."""
    if not 0 <= header.row < len(rows) - 1:
        return None
    row, below = rows[header.row + 1], rows[header.row + 2 :]
    if context.inputs is not None:  # a row to transform is left out only if it is the one seen in training
        known = context.trained.get("units_row")
        return row if known and _units(row, header).items() <= known.items() and _units(row, header) else None
    if _RULE.fullmatch(" ".join(map(str, row.cells))):
        return row
    words, others = [], 0
    for position, name in enumerate(header.names[: len(row.cells)]):
        kind = kind_of(row.cells[position])
        if kind in _VALUES:
            return None
        if kind and (cell := spell(row.cells[position]) or "") not in context.options.markers_for(name or ""):
            kinds = _column_kinds(below[:10], position)
            if kinds and kinds <= _VALUES:
                words.append(cell)
            else:
                others += 1
    known = bool(words) and all(map(_UNIT.fullmatch, words))
    return row if (known and (len(words) > 1 or not others)) or (len(set(words)) > 1 and not others) else None


def _units(row: Row, header: Header) -> dict[str, str]:
    pairs = zip(header.names, map(spell, row.cells), strict=False)
    return {name: unit for name, unit in pairs if name and unit}


def skip_units(row: Row, header: Header, read_as: dict[str, Any]) -> Notice:
    """The warning. The units go into `read_as`, by which a version knows that row again."""
    read_as["units_row"] = units = _units(row, header)
    listed = ", ".join(map(shown, list(units.values())[:5]))
    detail = (
        f"Line {row.line} was left out as a row of units ({listed}). If it is data, list these in `missing`."
    )
    return notice("units_row_skipped", detail, count=1)


def first_note(last: Sequence[Row], table: Sequence[Row]) -> int:
    """Where the notes start among a file's last rows, which include the blank ones; else their number.

    `table` has the header and the first rows. Notes stand apart, since a row of data must never be lost.
    """
    start = len(last)
    for index in range(len(last) - 1, 0, -1):
        if filled_positions(last[index]):
            above = [row for row in table if row.cells != last[index].cells]
            if not _is_note(last[index], above):
                break
            if not filled_positions(last[index - 1]) and above:
                start = index
    return start


def _is_note(row: Row, table: Sequence[Row]) -> bool:
    first, *others = filled_positions(row)
    kinds = ("word", "date") if table and len(row.cells) == 1 < len(table[0].cells) else ("word",)
    if not table or kind_of(row.cells[first]) not in kinds:
        return False
    text, width = str(row.cells[first]).strip(), len(table[0].cells)
    data = [each for each in table[1:12] if each.line != row.line]
    data = data[: next((at + 1 for at, (a, b) in enumerate(pairwise(data)) if b.line > a.line + 1), None)]
    is_sentence = len(text.split()) > 2 or text.endswith(":") or text[0] in "*#†"
    out_of_place = len(row.cells) != width or bool(_column_kinds(data, first) & _VALUES)
    if len(filled_positions(table[0])) == 1:
        return out_of_place and bool(is_sentence or _NOTE.match(text))
    if _NOTE.match(text):
        return True
    if others:
        return out_of_place and is_sentence and all(kind_of(row.cells[at]) == "word" for at in others)
    return out_of_place or (is_sentence and len(data) > 1)


def skipped_notes(notes: Sequence[Row]) -> Notice:
    first = next(filter(is_filled, notes[0].cells))
    detail = (
        f"What stands under the table, after an empty line ({shown(first)}), was left out as notes. "
        "If it is data, remove that empty line."
    )
    return notice("notes_skipped", detail, count=sum(bool(filled_positions(row)) for row in notes))


def failed_formulas() -> Notice:
    detail = (
        "The file has formulas that failed (#DIV/0!) or were never calculated. Among numbers and dates they "
        "read as missing. Correct them, or save the file from a spreadsheet program."
    )
    return notice("formula_without_value", detail)


def total_row(last: Sequence[Any], above: Callable[[int], Sequence[Any]]) -> Notice | None:
    """A warning if the last row is a spreadsheet's totals, which would spoil every statistic.

    `above` gives the other cells of a column.
    """
    position, label = next(((at, cell) for at, cell in enumerate(last) if is_filled(cell)), (0, None))
    if not (isinstance(label, str) and _TOTAL.fullmatch(label.strip())):
        return None
    others = above(position)
    if (
        {kind_of(cell) for cell in last[position + 1 :]} - {""} != {"number"}
        or len(others) < 2
        or label in others
    ):
        return None
    detail = f"The last row, {label.strip()!r}, was left out as totals. If it is data, give it another label."
    return notice("total_row_skipped", detail, count=1)


def dropped_rows(count: int) -> Notice:
    detail = "Rows of empty cells before the first or after the last row of data were left out."
    return notice("empty_rows_skipped", detail, count=count)
