"""How one row's values are held in the generated code, and moved into arrays."""

import struct
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from ...core.features import group_positions
from ..script import Script


class Indicator(NamedTuple):
    """A feature of a `OneHot`, which is worked out only if something reads it."""

    variable: str  # holds the place that is set
    place: int


class Whole(NamedTuple):
    """A boolean or an index that counts as a number, and is converted only if something reads it."""

    name: str


Scalar: TypeAlias = str | Indicator | Whole  # a string is the name of a variable

# Python's own arithmetic is IEEE's, as NumPy's is. Functions that are not here come from NumPy, since libm differs
# from it in the last place.
TEMPLATES = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1} if {1} else {0} * copysign(inf, {1})",
    "negative": "-{0}",
    "absolute": "abs({0})",
    "sign": "1.0 if {0} > 0.0 else -1.0 if {0} < 0.0 else {0} + 0.0",
    "copysign": "copysign({0}, {1})",
    "floor": "{0} if {0} - {0} else {0} // 1.0",
    "sqrt": "sqrt({0}) if {0} >= 0.0 else nan",
    "minimum": "{0} if {0} < {1} or {0} != {0} else {1}",
    "maximum": "{0} if {0} > {1} or {0} != {0} else {1}",
    "fmax": "{0} if {0} > {1} or {1} != {1} else {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "logical_and": "{0} and {1}",
    "logical_or": "{0} or {1}",
    "logical_not": "not {0}",
    "where": "{1} if {0} else {2}",
    "is_missing": "{0} != {0}",
    "fill": "{0} if {0} == {0} else {1}",
    "unless_missing": "{0} - {0} + {1}",
}


def expression_of(scalar: Scalar) -> str:
    if isinstance(scalar, Indicator):
        return f"(1.0 if {scalar.variable} == {scalar.place} else 0.0)"
    return f"({scalar.name} + 0.0)" if isinstance(scalar, Whole) else scalar


def packed(script: Script, scalars: Sequence[Scalar | None], shape: tuple[int, int]) -> str:
    """A new array of one row's numbers, with zero for None. A `OneHot` costs one store, however wide it is."""
    array = script.let(f"{script.bind(np.empty)}({shape})")
    runs = groupby(each is None or isinstance(each, Indicator) for each in scalars)
    layout = "".join(f"{len(list(run)) * 8}x" if zero else f"{len(list(run))}d" for zero, run in runs)
    values = [
        each.name if isinstance(each, Whole) else each for each in scalars if isinstance(each, str | Whole)
    ]
    script.lines.append(f"{script.bind(struct.Struct(layout).pack_into)}({', '.join([array, '0', *values])})")
    indicators = [(each, at) for at, each in enumerate(scalars) if isinstance(each, Indicator)]
    for group in group_positions([each.variable for each, _ in indicators]):
        cells: dict[int, list[tuple[int, int]]] = {}
        for each, at in (indicators[member] for member in group):
            cells.setdefault(each.place, []).append((0, at) if shape[0] == 1 else (at, 0))
        script.lines.append(f"for cell in {script.bind(cells.get)}({each.variable}, ()): {array}[cell] = 1.0")
    return array
