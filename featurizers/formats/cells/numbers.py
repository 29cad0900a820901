"""Numbers as people write them: grouped digits, either decimal mark, percentages and money."""

import re
from typing import NamedTuple

EXACT_INTEGERS = 2**53  # float64 skips integers above this

PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*+|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf(?:inity)?))", re.ASCII)
CURRENCY = r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪฿₫₴]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
LONGEST = 400  # characters; the largest float64 has 309 digits

_DRESSED = re.compile(
    rf"(?P<lead>[-+(]?) *(?P<before>{CURRENCY})? *(?P<inner>[-+(]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9])?\.?)(?:[eE](?P<exponent>[+-]?[0-9]{1,4}))?"
    rf"(?P<close>\)?) *(?P<after>%|{CURRENCY})? *(?P<trail>[-)]?)"
)
_TYPOGRAPHY = str.maketrans(
    "\u2212\u2013\u00a0\u202f\u2009\u2019％－．，０１２３４５６７８９", "--   '%-.,0123456789"
)
_POINT_CURRENCIES = frozenset("$£¥￥₹₩")  # after these, the comma of 1,200 groups thousands
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}


def _digits_pattern(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:[ ']\d{{3}})+)"
    lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}" if group == "," else thousands
    return re.compile(rf"(?:\d+|{thousands}|{lakhs})(?:[{decimal}]\d+)?|[{decimal}]\d+")


_STYLES = [
    (_digits_pattern(".", ","), ",", str.maketrans("", "", ", '")),
    (_digits_pattern(",", "."), ".", str.maketrans(",", ".", ". '")),
]


class Number(NamedTuple):
    """A cell's value with a decimal point and with a decimal comma; None where it does not fit one."""

    point: float | None
    comma: float | None
    unit: str | None


def parse_number(text: str) -> Number | None:
    """Both readings of a trimmed cell, or None if it is not a number.

    >>> parse_number("(1,200)")
    Number(point=-1200.0, comma=-1.2, unit=None)
    >>> parse_number("12,5 %")
    Number(point=None, comma=0.125, unit='%')
    """
    if len(text) > LONGEST:
        return None
    found = _DRESSED.fullmatch(text if text.isascii() else text.translate(_TYPOGRAPHY))
    if found is not None:
        lead, before, inner, digits, exponent, close, after, trail = found.groups()
        sign = _SIGNS.get(lead + inner + close + trail)
        if sign is None or (before and after):
            return None
        # Shifting the exponent rounds once, so 12.3% has the bits of 0.123. Dividing would round twice.
        power = int(exponent or 0) - 2 * (after == "%")
        point, comma = (
            float(f"{sign}{digits.translate(bare)}e{power}")
            if pattern.fullmatch(digits) and not (exponent and group in digits)
            else None
            for pattern, group, bare in _STYLES
        )
        if before in _POINT_CURRENCIES and point is not None and "," in digits:
            comma = None
        if point is not None or comma is not None:
            return Number(point, comma, before or after)
    if PLAIN.fullmatch(text):
        return Number(float(text), None if "." in text else float(text), None)
    return None
