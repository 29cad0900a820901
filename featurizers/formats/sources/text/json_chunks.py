"""Cuts a long JSON array between its rows. A parser holds the interpreter until it is done, and so would a server.

A cut is a guess, since the same characters can stand in a string or a nested list. It is proved by what follows:
a chunk that starts between two rows and parses as whole rows also ends between two.

Finding the rows with msgspec.Raw makes the read of 25 MB of records 16% slower (364 ms of CPU time against 315,
median of five), and stops every other request for 54 ms against 5. Not cutting at all takes three times as long.
"""

import re
import secrets
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

CHUNK_BYTES = 1 << 19
_BETWEEN_ROWS = (re.compile(rb"\}\s{0,200}(,)\s{0,200}\{"), re.compile(rb"\]\s{0,200}(,)\s{0,200}\["))
_OPENING = re.compile(rb'[ \t\r\n]*+(\{[ \t\r\n]*+"rows"[ \t\r\n]*+:[ \t\r\n]*+)?\[')
_CLOSING = (re.compile(rb"\][ \t\r\n]*\Z"), re.compile(rb"\][ \t\r\n]*\}[ \t\r\n]*\Z"))
_CLOSING_BYTES = 64


def _commas(text: bytes) -> list[int]:
    """The places of commas that look like those between rows, a chunk apart."""
    commas: list[int] = []
    for start in range(CHUNK_BYTES, len(text) - CHUNK_BYTES, CHUNK_BYTES):
        matches = (each.search(text, start, start + CHUNK_BYTES) for each in _BETWEEN_ROWS)
        if match := next(filter(None, matches), None):
            commas.append(match.start(1))
    return commas


def _lists_between(text: bytes, cuts: list[int]) -> Iterator[bytes]:
    return (b"[%b]" % text[before + 1 : end] for before, end in pairwise(cuts))


def record_lists(text: bytes) -> Iterator[bytes]:
    """A list of records, bare or under `rows`, as shorter bare lists. They count only if all of them parse."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING[bool(opening[1])].search(text, max(len(text) - _CLOSING_BYTES, 0))
    if not (opening and closing and (commas := _commas(text))):  # a CSV or Arrow body is not searched
        yield text
        return
    yield from _lists_between(text, [opening.end() - 1, *commas, closing.start()])


def loads_in_chunks(text: bytes, loads: Callable[[bytes], Any]) -> Any:
    """What `loads` gives for the whole text, or raises."""
    commas = _commas(text)
    if len(commas) < 2:
        return loads(text)
    marker = secrets.token_hex(16)  # stands for the chunks in what is left around them
    try:
        document = loads(b'%b,"%b"%b' % (text[: commas[0]], marker.encode(), text[commas[-1] :]))
        rows = _list_with(marker, document)
        middle = [row for chunk in _lists_between(text, commas) for row in loads(chunk)]
    except (ValueError, LookupError):
        return loads(text)
    at = rows.index(marker)
    rows[at : at + 1] = middle
    return document


def _list_with(marker: str, document: Any) -> list[Any]:
    """The document's list that holds the marker, if it lies under keys alone."""
    pending = [document]
    while True:
        value = pending.pop()
        if type(value) is dict:
            pending += value.values()
        elif type(value) is list and marker in value:
            return value
