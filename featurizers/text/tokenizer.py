"""The one definition of a token.

Characters are classed by a checked-in table, since Python's `\\w` changes by release and leaves out the
vowel signs of Hindi. What the table does not know is a separator, so a newer Unicode changes no token.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from pathlib import Path

MAX_MARKS = 30  # in a row; NFC takes quadratic time in them

# For `bytes.translate`: ASCII in lower case, with a space for each separator. Other bytes stay.
ASCII_FOLDING = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ") for byte in range(256)
).lower()

# These run over a text's kinds: the first letter of each character's kind in the table.
_TOO_MANY_MARKS = re.compile(f"(?<=m{{{MAX_MARKS}}})m+")
_RUNS = re.compile("w[wm]+|u[um]*")
_UNSPACED_CHARACTER = re.compile("um*")


def tokenize(text: str) -> list[str]:
    """The tokens of a text in NFC and lower case: runs of two or more letters, digits, `_` and marks.

    Scripts without spaces give overlapping pairs of characters, each with its marks, and a lone one as it is.

    >>> tokenize("A café's No_2, हिन्दी and 東京都")
    ['café', 'no_2', 'हिन्दी', 'and', '東京', '京都']
    """
    if text.isascii():
        return [word for word in text.encode().translate(ASCII_FOLDING).decode().split() if len(word) > 1]
    text = normalize(text)
    kinds = text.translate(_KINDS)
    tokens = []
    for run in _RUNS.finditer(kinds):
        start, end = run.span()
        if kinds[start] == "w":
            tokens.append(text[start:end])
            continue
        starts = [each.start() for each in _UNSPACED_CHARACTER.finditer(kinds, start, end)]
        tokens += [text[first:last] for first, last in zip(starts, [*starts[2:], end], strict=False)]
    return tokens


def normalize(text: str) -> str:
    """The text in NFC and lower case, without joiners, and with a space for each separator."""
    text = to_nfc(text.translate(_CLEANING))
    # Python lowers the Turkish İ to an i with a second dot, which would part İstanbul from istanbul.
    return unicodedata.normalize("NFC", text.replace("İ", "i").lower())


def to_nfc(text: str) -> str:
    """NFC in linear time: marks beyond `MAX_MARKS` in a row are left out."""
    if len(text) > MAX_MARKS and "m" * (MAX_MARKS + 1) in (kinds := text.translate(_KINDS)):
        cuts = [0, *(at for excess in _TOO_MANY_MARKS.finditer(kinds) for at in excess.span()), len(text)]
        text = "".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return unicodedata.normalize("NFC", text)


@cache
def _table() -> tuple[list[int], list[str]]:
    lines = Path(__file__).with_name("characters.txt").read_text(encoding="ascii").splitlines()
    runs = [line.split() for line in lines if not line.startswith("#")]
    return [int(start, 16) for start, _ in runs], [kind for _, kind in runs]


class _Translation(dict[int, int | None]):
    """A table for `str.translate` that is filled in as characters turn up."""

    def __init__(self, translated: Callable[[int, str], int | None]) -> None:
        self._translated = translated

    def __missing__(self, code: int) -> int | None:
        starts, kinds = _table()
        result = self._translated(code, kinds[bisect_right(starts, code) - 1])
        if code <= 0xFFFF:  # bounds its size
            self[code] = result
        return result


_KINDS = _Translation(lambda code, kind: ord(kind[0]))
_CLEANING = _Translation(lambda code, kind: {"ignored": None, "separator": ord(" ")}.get(kind, code))
