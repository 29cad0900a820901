"""The one definition of a token.

Characters are classed by a checked-in table, since Python's `\\w` changes by release and leaves out the
vowel signs of Hindi. What the table does not know is a separator, so a newer Unicode changes no token.
"""

import sys
import unicodedata
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Bools, Ints
from ..numerics.sparse import spans

Points: TypeAlias = NDArray[np.uint32]  # a text's code points
Kinds: TypeAlias = NDArray[np.uint8]

MAX_MARKS = 30  # in a row; NFC takes quadratic time in them

# For `bytes.translate`: ASCII in lower case, with a space for each separator. Other bytes stay.
ASCII_FOLDING = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ") for byte in range(256)
).lower()

# One bit each, so that one pass tells which kinds a text has.
_KINDS = {"separator": 0, "word": 1, "unspaced": 2, "mark": 4, "ignored": 8, "newline": 16}
_SEPARATOR, _, _UNSPACED, _MARK, _IGNORED, _NEWLINE = _KINDS.values()
_SPACE = np.uint32(ord(" "))

_nfc = partial(unicodedata.normalize, "NFC")


def tokenize(text: str) -> list[str]:
    """The tokens of a text in NFC and lower case: runs of two or more letters, digits, `_` and marks.

    Scripts without spaces give overlapping pairs of characters, each with its marks, and a lone one as it is.

    >>> tokenize("A café's No_2, हिन्दी and 東京都")
    ['café', 'no_2', 'हिन्दी', 'and', '東京', '京都']
    """
    return [word for word in split(text) if len(word) > 1 or stands_alone(word)]


def split(text: str) -> list[str]:
    """The text's tokens, and its lone letters too."""
    return (text.encode().translate(ASCII_FOLDING).decode() if text.isascii() else spaced(text)).split()


def stands_alone(character: str) -> bool:
    """Whether one character is a token."""
    return not character.isascii() and bool(_table()[ord(character)] == _UNSPACED)


def ranges_of(kind: str) -> list[range]:
    """The code points that are a `word` character, `unspaced`, a `mark` or `ignored`."""
    ends = np.flatnonzero(np.diff(_table() == _KINDS[kind], prepend=False, append=False)).tolist()
    return list(map(range, ends[::2], ends[1::2]))


def spaced(text: str) -> str:
    """The text's tokens and lone letters, with spaces between them. Its newlines stay."""
    points = code_points(text)
    kinds = _table().take(points)
    present = int(np.bitwise_or.reduce(kinds))
    points = np.where(kinds, points, _SPACE)
    if present & _IGNORED:
        points, kinds = points[kinds != _IGNORED], kinds[kinds != _IGNORED]
    if present & _MARK:
        points = points[_within_cap(kinds)]
    # Line by line, since NFC is quick only on a text that it need not change. Python would lower the Turkish
    # İ to an i with a second dot, and so part İstanbul from istanbul.
    text = "\n".join([_nfc(_nfc(line).replace("İ", "i").lower()) for line in _text(points).split("\n")])
    if not present & (_MARK | _UNSPACED):
        return text
    points = code_points(f" {text} ")
    kinds = _table().take(points)
    bases = kinds.take(_bases(kinds))  # a mark is what the character under it is
    points = np.where((kinds == _MARK) & ((bases == _SEPARATOR) | (bases == _NEWLINE)), _SPACE, points)
    return _text(_paired(points, kinds == _UNSPACED, bases == _UNSPACED) if present & _UNSPACED else points)


def to_nfc(text: str) -> str:
    """NFC in linear time: marks beyond `MAX_MARKS` in a row are left out."""
    if len(text) > MAX_MARKS and not text.isascii():
        points = code_points(text)
        text = _text(points[_within_cap(_table().take(points))])
    return _nfc(text)


def _paired(points: Points, begins: Bools, unspaced: Bools) -> Points:
    """With each run of `unspaced` points as pairs of the characters that `begins` marks. Spaces lie at both ends."""
    follows = np.concatenate(([True], unspaced[:-1])) & ~unspaced
    # A part is one such character, or all that lies between two runs.
    starts = np.flatnonzero(begins | follows)
    ends, in_run = np.append(starts[1:], len(points)), unspaced[starts]
    firsts = np.flatnonzero(in_run[:-1] & in_run[1:])
    ends[firsts] = ends[firsts + 1]
    written = np.ones(len(starts), dtype=bool)
    written[firsts + 1], written[firsts] = False, True
    sizes = (ends - starts + 1)[written]  # with room for a space
    paired = points.take(spans(starts[written], sizes)[0], mode="clip")
    paired[sizes.cumsum() - 1] = _SPACE
    return paired


def _bases(kinds: Kinds) -> Ints:
    """For each character, the position of the last one up to it that is no mark, or -1."""
    return np.maximum.accumulate(np.where(kinds == _MARK, -1, np.arange(len(kinds))))


def _within_cap(kinds: Kinds) -> Bools | slice:
    if bytes([_MARK]) * (MAX_MARKS + 1) not in kinds.tobytes():
        return slice(None)
    return np.arange(len(kinds)) - _bases(kinds) <= MAX_MARKS


def code_points(text: str) -> Points:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def _text(points: Points) -> str:
    return points.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _table() -> Kinds:
    """The kind of every code point."""
    lines = Path(__file__).with_name("characters.txt").read_text(encoding="ascii").splitlines()
    runs = [line.split() for line in lines if not line.startswith("#")]
    lengths = np.diff([int(start, 16) for start, _ in runs], append=sys.maxunicode + 1)
    table = np.repeat(np.array([_KINDS[kind] for _, kind in runs], dtype=np.uint8), lengths)
    table[ord("\n")] = _NEWLINE
    return table
