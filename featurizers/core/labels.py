"""How numbers are written as category levels and class labels, and how those are ordered."""

import re
from collections.abc import Container, Iterable
from itertools import islice

import numpy as np

from .blocks import Floats, Strings

BOOLEAN_LABELS = ("false", "true")

_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_FEW_ROWS = 32
_ROWS_A_LABEL = 256  # at least, since a label is also written for each number that no row has


def number_label(value: float) -> str:
    """The one spelling of a number as a category.

    >>> [number_label(value) for value in (1.0, -0.0, 2.5, 1e22)]
    ['1', '0', '2.5', '1e+22']
    """
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def label_of(value: float, boolean: tuple[str, str] | None) -> str | None:
    return None if value != value else boolean[value != 0] if boolean else number_label(value)


def numbers_as_strings(column: Floats, boolean: tuple[str, str] | None = None) -> Strings:
    """A numeric column as categories. `boolean` gives the labels of 0 and 1, if it is one."""
    codes = None
    if len(column) > _FEW_ROWS:
        # Small whole numbers, as class labels mostly are, serve as their own codes and need no sort.
        small = column.min() >= 0 and column.max() < max(_FEW_ROWS, len(column) // _ROWS_A_LABEL)
        if small and ((whole := column.astype(np.intp)) == column).all():
            column, codes = np.arange(whole.max() + 1, dtype=np.float64), whole
        else:
            column, codes = np.unique(column, return_inverse=True)
    return Strings([label_of(value, boolean) for value in column.tolist()], codes)


def lost_zero_hint(unseen: Iterable[str], levels: Container[str | None]) -> str:
    """A sentence for the first value that is a known code without its leading zeros, or nothing."""
    for value in islice(filter(str.isdigit, dict.fromkeys(unseen)), 1000):
        for code in map(value.zfill, range(len(value) + 1, len(value) + 16)):
            if code in levels:
                return f" {value} may be the code {code!r} with its leading zero lost. Send codes as strings."
    return ""


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Numerically if all are numbers, else by code point.

    >>> sort_labels(["10", "9"]), sort_labels(["10", "9", "a"])
    (['9', '10'], ['10', '9', 'a'])
    """
    ordered = sorted(labels)
    return sorted(ordered, key=float) if all(map(_PLAIN_NUMBER.fullmatch, ordered)) else ordered
