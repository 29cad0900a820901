"""The functions that a formula can call. Each gets checked values."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ..program import Node, ops
from ..program.nodes import Constant
from .values import NUMBERS, Value, WrongType, decided, derived, of_one_type

EARTH_RADIUS_KM = 6371.0088
_RADIANS = math.pi / 180
_MANY = 1000


class Function(NamedTuple):
    usage: str
    apply: Callable[..., Value]
    fewest: int = 1
    most: int = 1


def of_numbers(formula: Callable[..., Node], risky: bool = False) -> Callable[..., Value]:
    def apply(*values: Value) -> Value:
        return derived("number", formula(*(each.need(*NUMBERS).node for each in values)), values, risky)

    return apply


def power(base: Node, exponent: Node) -> Node:
    # NumPy has short cuts for these exponents, which it takes or not by a batch's shape.
    special = {2.0: base * base, 0.5: ops.sqrt(base), -1.0: ops.apply("divide", 1.0, base)}
    if isinstance(exponent, Constant) and (known := float(exponent.values[0])) in special:
        return special[known]
    result = ops.apply("power", base, exponent)
    for each, node in () if isinstance(exponent, Constant) else special.items():
        result = ops.where(ops.equal(exponent, each), node, result)
    return ops.where(
        ops.is_missing(base) | ops.is_missing(exponent), np.nan, result
    )  # NumPy has 1 for gap ** 0


def prefix(text: Value, length: Value) -> Value:
    return derived(
        "category", ops.apply("prefix", text.need("category").node, _whole(length, 1, 10**6)), [text]
    )


def _whole(value: Value, least: int, most: int) -> int:
    written = (
        value.node.values[0] if isinstance(value.node, Constant) and value.type == "number" else math.nan
    )
    if not (least <= written <= most and written == int(written)):
        raise WrongType(f"this needs a whole number from {least} to {most:,}, written out.")
    return int(written)


def _round(value: Value, digits: Value | None = None) -> Value:
    x, places = value.need(*NUMBERS).node, 0 if digits is None else _whole(digits, -15, 15)
    scale = 10.0 ** abs(places)
    if places > 0:  # a value that the scaling would overflow has no decimals
        x = ops.where(abs(x) < 2.0**52, ops.apply("rint", x * scale) / scale, x)
    else:
        x = ops.apply("rint", x / scale) * scale
    return derived("number", x + 0.0, [value], risky=places < 0)


def _extreme(name: str, *values: Value) -> Value:
    first, *_ = alike = [each.need(*NUMBERS, "datetime") for each in of_one_type(values)]
    # Adding zero turns -0.0 into 0.0, between which NumPy chooses by a batch's shape.
    return derived(first.type, reduce(partial(ops.apply, name), [each.node for each in alike]) + 0.0, alike)


def _coalesce(*values: Value) -> Value:
    alike = of_one_type(values)
    return derived(alike[0].type, reduce(ops.fill, [each.node for each in alike]), alike)


def _haversine(lat1: Node, lon1: Node, lat2: Node, lon2: Node) -> Node:
    north, east = (
        ops.apply("sin", (b * _RADIANS - a * _RADIANS) / 2) for a, b in ((lat1, lat2), (lon1, lon2))
    )
    chord = north * north + ops.apply("cos", lat1 * _RADIANS) * ops.apply("cos", lat2 * _RADIANS) * (
        east * east
    )
    return ops.apply("arcsin", ops.sqrt(ops.minimum(ops.maximum(chord, 0.0), 1.0))) * (2 * EARTH_RADIUS_KM)


def _length(text: Value) -> Value:
    count = ops.apply("count_characters", text.need("category").node)
    return derived("number", ops.where(ops.is_missing(text.node), np.nan, count), [text])


def _starts_with(text: Value, start: Value) -> Value:
    if not isinstance(start.node, Constant) or start.type != "category" or not start.node.values[0]:
        raise WrongType('the start is a quoted text, as in startswith(code, "A1").')
    head = ops.apply("prefix", text.need("category").node, len(start.node.values[0]))
    return decided(ops.equal(head, start.node), [text])


def _plain(name: str, risky: bool = False) -> Function:
    return Function("x", of_numbers(partial(ops.apply, name), risky))


FUNCTIONS: dict[str, Function] = {
    **{name: _plain(name, risky=True) for name in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt")},
    **{name: _plain(name) for name in ("floor", "sign", "sin", "cos", "tan", "tanh")},
    **{f"a{name}": _plain(f"arc{name}", risky=name != "tan") for name in ("sin", "cos", "tan")},
    "abs": _plain("absolute"),
    "ceil": Function("x", of_numbers(lambda x: 0.0 - ops.floor(-x))),
    "round": Function("x, digits", _round, 1, 2),
    "min": Function("a, b, ...", partial(_extreme, "minimum"), 2, _MANY),
    "max": Function("a, b, ...", partial(_extreme, "maximum"), 2, _MANY),
    "clip": Function(
        "x, low, high", lambda x, low, high: _extreme("minimum", _extreme("maximum", x, low), high), 3, 3
    ),
    "atan2": Function("y, x", of_numbers(lambda y, x: ops.apply("arctan2", y + 0.0, x + 0.0)), 2, 2),
    "radians": Function("degrees", of_numbers(lambda x: x * _RADIANS)),
    "degrees": Function("radians", of_numbers(lambda x: x * (180 / math.pi), risky=True)),
    "pi": Function("", lambda: Value("number", ops.constant(math.pi)), 0, 0),
    "haversine": Function("lat1, lon1, lat2, lon2", of_numbers(_haversine), 4, 4),
    "coalesce": Function("a, b, ...", _coalesce, 2, _MANY),
    "is_missing": Function("x", lambda x: Value("boolean", ops.as_number(ops.is_missing(x.node)))),
    "lower": Function(
        "text", lambda text: derived("category", ops.apply("lower", text.need("category").node), [text])
    ),
    "len": Function("text", _length),
    "prefix": Function("text, length", prefix, 2, 2),
    "startswith": Function("text, start", _starts_with, 2, 2),
}
