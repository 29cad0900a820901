"""Warnings: things worth knowing that do not stop a read, a fit or a transform."""

import warnings
from collections.abc import Iterable
from typing import TypedDict

import numpy as np

from .blocks import Bools, Ints

LISTED_ROWS = 20


class Notice(TypedDict):
    """A warning in its wire form. `rows` holds the first few, from 0."""

    code: str
    column: str | None
    count: int
    rows: list[int]
    detail: str


def notice(code: str, detail: str, column: str | None = None, count: int = 0) -> Notice:
    """A warning that points at no row."""
    return Notice(code=code, column=column, count=count, rows=[], detail=detail)


class Report:
    """Collects the warnings of one call, merged by code and column across its blocks of rows."""

    __slots__ = ("_notices", "offset")
    is_read = True

    def __init__(self) -> None:
        self.offset = 0  # number of the current block's first row
        self._notices: dict[tuple[str, str | None], Notice] = {}

    def add(self, code: str, column: str | None, rows: Bools | Ints, detail: str) -> None:
        """Note the current block's `rows`, given as a mask or as rising positions. No rows, no warning."""
        found = np.flatnonzero(rows) if rows.dtype == bool else rows
        if not len(found):
            return
        entry = self._notices.setdefault((code, column), notice(code, detail, column))
        entry["count"] += len(found)
        listed = (found[:LISTED_ROWS] + self.offset).tolist()
        entry["rows"] = sorted({*entry["rows"], *listed})[:LISTED_ROWS]

    def note(self, warning: Notice) -> None:
        """Keep a warning about the input as a whole."""
        self._notices.setdefault((warning["code"], warning["column"]), warning)

    @property
    def notices(self) -> list[Notice]:
        return list(self._notices.values())


class UnreadReport(Report):
    """For rows whose warnings nobody gets, so that costly ones need not be worked out."""

    __slots__ = ()
    is_read = False


class FeaturizerWarning(UserWarning):
    """A warning of a fit or transform. `notice` has its code, column, count and rows."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.notice = notice

    def __str__(self) -> str:
        return f"{self.notice['code']}: {self.notice['detail']}"


def emit(notices: Iterable[Notice], stacklevel: int = 3) -> None:
    """Raise notices as Python warnings, attributed to the caller of the public function."""
    for each in notices:
        warnings.warn(FeaturizerWarning(each), stacklevel=stacklevel)
