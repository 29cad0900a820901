"""Functions that a target lacks or rounds in its own way, written with simpler ones. Each is within a few ulp."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ..core.blocks import Floats
from ..numerics.trees import Trees
from ..program import Node, ops
from ..program.nodes import Operand

ALL_WHOLE = 2.0**52  # from here on, every float64 is a whole number
# A quarter turn in three parts, of which the first two can be multiplied by a large whole number exactly.
_QUARTER_TURN = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)


def cuts_of(trees: Trees) -> Floats:
    """For each node, the least float64 that goes right. It spares the rounding to float32 before each test."""
    with np.errstate(over="ignore"):
        near = trees.threshold.astype(np.float32)
        below = np.where(near > trees.threshold, np.nextafter(near, np.float32(-np.inf)), near)
        ends = np.array([below, np.nextafter(below, np.float32(np.inf))], dtype=np.float64)
        middle = ends.clip(-(2.0**128), 2.0**128).mean(axis=0)
        goes_right = middle.astype(np.float32) > trees.threshold
    return np.asarray(np.where(goes_right, middle, np.nextafter(middle, np.inf)))


def _copysign(size: Operand, sign: Node) -> Node:
    magnitude = ops.apply("absolute", size)
    return ops.where(sign < 0, -magnitude, magnitude)


def _rint(x: Node) -> Node:
    """The addition rounds, and sends halves to the even number."""
    size = abs(x)
    return ops.where(size < ALL_WHOLE, _copysign(size + ALL_WHOLE - ALL_WHOLE, x), x)


def _to_float32(x: Node) -> Node:
    """Veltkamp's split. A cast would fail in SQL on what is too large or too small."""
    spread, smallest = x * (2.0**29 + 1), 1.5 * 2.0**-97
    rounded = ops.where(abs(x) < 2.0**-126, x + smallest - smallest, spread - (spread - x))
    return ops.where(abs(x) >= 2.0**128 - 2.0**103, _copysign(np.inf, x), rounded)


def _log1p(x: Node) -> Node:
    """The quotient makes up for the rounding of 1 + x."""
    total = x + 1.0
    return ops.where(ops.equal(total, 1.0) | (x >= np.inf), x, ops.log(total) * (x / (total - 1.0)))


def _expm1(x: Node) -> Node:
    grown = ops.exp(x)
    near_zero = ops.where(ops.equal(grown, 1.0), x, (grown - 1.0) * x / ops.log(grown))
    return ops.where(abs(x) < 0.5, near_zero, grown - 1.0)


def _log_to_base(base: float, x: Node) -> Node:
    """Exact at the base's powers, since `floor` often follows."""
    near = ops.log(x) / math.log(base)
    whole = ops.floor(near + 0.5)
    return ops.where(ops.equal(ops.apply("power", base, whole), x), whole, near)


def _tan(x: Node) -> Node:
    """Near a pole, a cosine has few right digits unless the angle is reduced first."""
    turns = ops.where(abs(x) < 1e6, ops.floor(x * (2 / math.pi) + 0.5), 0.0)
    angle = x
    for part in _QUARTER_TURN:
        angle = angle - turns * part
    sine, cosine = ops.apply("sin", angle), ops.apply("cos", angle)
    return ops.where(ops.equal(ops.floor(turns / 2) * 2, turns), sine / cosine, -cosine / sine)


def _arctan(x: Node) -> Node:
    """Halves the angle twice, and sums the series."""
    size = abs(x)
    tangent = ops.where(size > 1, ops.apply("divide", 1.0, size), size)
    for _ in range(2):
        tangent = tangent / (1.0 + ops.sqrt(1.0 + tangent * tangent))
    square, series = tangent * tangent, ops.constant(0.0)
    for odd in range(23, 0, -2):
        series = ops.constant(1 / odd) - square * series
    angle = 4.0 * tangent * series
    return _copysign(ops.where(size > 1, math.pi / 2 - angle, angle), x)


def _arctan2(y: Node, x: Node) -> Node:
    angle = ops.apply("arctan", y / abs(x))
    turned = ops.where(x < 0, _copysign(math.pi, y) - angle, angle)
    return ops.where(ops.equal(x, 0.0) & ops.equal(y, 0.0), 0.0, turned)


def _other_side(x: Node) -> Node:
    """Of a right triangle whose longest side is 1."""
    return ops.sqrt((1.0 - x) * (1.0 + x))


RECIPES: dict[str, Callable[..., Node]] = {
    "sign": lambda x: ops.where(x > 0, 1.0, ops.where(x < 0, -1.0, x)),
    "copysign": _copysign,
    "minimum": lambda a, b: ops.where((a < b) | ops.is_missing(a), a, b),
    "maximum": lambda a, b: ops.where((a > b) | ops.is_missing(a), a, b),
    "fmax": lambda a, b: ops.where((a > b) | ops.is_missing(b), a, b),
    "fill": lambda x, fill: ops.where(ops.is_missing(x), fill, x),
    "unless_missing": lambda x, whole: ops.where(abs(x) < np.inf, whole, np.nan),
    "rint": _rint,
    "trunc": lambda x: _copysign(ops.floor(abs(x)), x),
    "to_float32": _to_float32,
    "log1p": _log1p,
    "expm1": _expm1,
    "exp2": lambda x: ops.apply("power", 2.0, x),
    "log2": partial(_log_to_base, 2.0),
    "log10": partial(_log_to_base, 10.0),
    "tan": _tan,
    "arctan": _arctan,
    "arctan2": _arctan2,
    "arcsin": lambda x: ops.apply("arctan2", x, _other_side(x)),
    "arccos": lambda x: ops.apply("arctan2", _other_side(x), x),
}
