"""A graph of SQL expressions, each of one value a row.

A missing value is NULL, never NaN. A test may be NULL, which counts as false. No expression can fail, so it
does not matter whether a database works it out before the CASE that uses it.
"""

import math
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from ..lowering import Unsupported

LARGEST, SMALLEST = sys.float_info.max, math.ulp(0.0)
MOST_TERMS = 500_000  # in a query; databases take minutes to plan more


class Bounds(NamedTuple):
    """What is known of a number's size. It shows which guards can be left out."""

    largest: float = LARGEST  # of finite values
    smallest: float = SMALLEST  # of values other than zero
    infinite: bool = False  # whether it can be

    @classmethod
    def of(cls, values: Iterable[float]) -> "Bounds":
        sizes = [abs(value) for value in values]
        finite = [size for size in sizes if 0 < size < math.inf]
        return cls(max(finite, default=0.0), min(finite, default=LARGEST), math.inf in sizes)

    @classmethod
    def of_any(cls, *members: "Expr") -> "Bounds":
        largest, smallest, infinite = zip(*(each.bounds for each in members), strict=True)
        return cls(max(largest), min(smallest), any(infinite))


FINITE, UNBOUNDED, FLAG = Bounds(), Bounds(infinite=True), Bounds(1.0, 1.0)


@dataclass(eq=False, slots=True)
class Expr:
    parts: tuple["str | Expr", ...]
    bounds: Bounds = FINITE
    value: float | None = None  # of a number that is written out
    is_test: bool = False
    repeatable: bool = False  # so cheap that it is written again wherever it is used
    named: bool = False  # it gets a column in a subquery, even if it is used once
    args: list["Expr"] = field(default_factory=list)  # without literals, and once for each use


Part: TypeAlias = str | Expr


def literal(sql: str) -> Expr:
    """Users' text enters a query only as a literal, so no template is ever filled with it."""
    return Expr((sql,), repeatable=True)


class Expressions:
    """Makes each distinct expression once."""

    def __init__(self) -> None:
        self._made: dict[tuple[Part, ...], Expr] = {}
        self._terms = 0

    def __call__(self, template: str, *args: Expr, bounds: Bounds = FINITE) -> Expr:
        """`{0}` stands for the first of `args`."""
        return self.join(
            [each if isinstance(each, str) else args[each] for each in _parsed(template)], bounds
        )

    def test(self, template: str, *args: Expr) -> Expr:
        made = self(template, *args)
        made.is_test = True
        return made

    def alone(self, template: str, *args: Expr) -> Expr:
        """For a template that is deep by itself: it and its operands get columns of their own."""
        made = self(template, *args)
        for each in (made, *made.args):
            each.named = True
        return made

    def join(self, parts: Iterable[Part], bounds: Bounds = FINITE) -> Expr:
        key = tuple(parts)
        if (made := self._made.get(key)) is None:
            self.expect(1 + len(key) // 8)
            self._terms += 1 + len(key) // 8
            args = [each for each in key if isinstance(each, Expr) and (each.args or each.named)]
            made = self._made[key] = Expr(key, bounds, args=args)
        return made

    def expect(self, terms: int) -> None:
        if self._terms + terms > MOST_TERMS:
            raise Unsupported(f"the query would have over {MOST_TERMS:,} terms")


def separated(members: Iterable[Part], separator: str) -> list[Part]:
    return [part for member in members for part in (separator, member)][1:]


def filled(template: str, *pieces: str) -> str:
    """A template with other templates as its operands."""
    return "".join(each if isinstance(each, str) else pieces[each] for each in _parsed(template))


@lru_cache(maxsize=1024)
def _parsed(template: str) -> list[str | int]:
    pieces = re.split(r"\{(\d+)\}", template)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces) if piece]
