"""Writes characters.txt: `python -m featurizers.text.make_characters`.

Stored versions depend on that table, so another one is a new revision of every text kind.
"""

import sys
import unicodedata
from itertools import groupby
from pathlib import Path

UNICODE_VERSION = "14.0.0"  # that of Python 3.11

_IGNORED = [
    (0x00AD, 0x00AD),  # soft hyphen
    (0x034F, 0x034F),  # grapheme joiner
    (0x180B, 0x180F),  # Mongolian variation selectors
    (0x200C, 0x200D),  # zero-width non-joiner and joiner
    (0x2060, 0x2060),  # word joiner
    (0xFE00, 0xFE0F),  # variation selectors
    (0xFEFF, 0xFEFF),  # the older word joiner
    (0xE0100, 0xE01EF),  # more variation selectors
]
_UNSPACED = [
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le, New Tai Lue
    (0x1A20, 0x1AAF),  # Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3005, 0x312F),  # ideographic signs, kana, Bopomofo
    (0x31A0, 0x31FF),  # more Bopomofo and kana
    (0x3400, 0xA48F),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese, more Myanmar
    (0xAA60, 0xAADF),  # more Myanmar, Tai Viet
    (0xF900, 0xFAFF),  # compatibility Han
    (0xFF66, 0xFF9F),  # half-width kana
    (0x1AFF0, 0x1B16F),  # historic kana
    (0x20000, 0x3FFFF),  # rare Han
]
_KEYCAP = 0x20E3  # a mark by its category, but it makes an emoji of a digit


def kind_of(code: int) -> str:
    category = unicodedata.category(chr(code))
    if category[0] in "CM" and any(first <= code <= last for first, last in _IGNORED if category != "Cn"):
        return "ignored"
    if category[0] == "M" and code != _KEYCAP:
        return "mark"
    if category[0] not in "LN" and code != ord("_"):
        return "separator"
    unspaced = category != "Nd" and any(first <= code <= last for first, last in _UNSPACED)
    return "unspaced" if unspaced else "word"


def table() -> str:
    lines = [f"# Made by make_characters.py from Unicode {UNICODE_VERSION}. A line starts a run of one kind."]
    lines += [f"{next(codes):04X} {kind}" for kind, codes in groupby(range(sys.maxunicode + 1), kind_of)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if unicodedata.unidata_version != UNICODE_VERSION:
        sys.exit(f"The table is of Unicode {UNICODE_VERSION}. Run this with Python 3.11.")
    Path(__file__).with_name("characters.txt").write_text(table(), encoding="ascii")
