"""Keeps a value that lies on an edge in its bin, though the target rounds it in another way.

A learned edge is often a training value: the median of log1p(visits) is log1p(3), to the bit. Another runtime's
logarithm may be one ulp lower, and all the rows with 3 visits would change their bin. So a bound on the rounding
error is worked out beside such a value, and within that bound of an edge the value counts as on it.
Arithmetic is the same everywhere, so values that went through nothing else are compared as they are.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..program import Node, ops, primitives
from ..program.nodes import Constant, Gather, Map, gather

_ERROR = 2.0**-48  # of a scale: 16 roundings
IN_ORDER = 32  # terms of a distance, up to which every target adds them first to last
_ROUNDED_ALIKE = {"add", "subtract", "multiply", "divide", "sqrt"}
_COMPARISONS = {
    "less": 1.0,
    "greater_equal": 1.0,
    "less_equal": -1.0,
    "greater": -1.0,
}  # the way to the edge's side

# For each operand, about how much the result y changes with it.
_SLOPES: dict[str, Callable[..., tuple[Node | float, ...]]] = {
    **dict.fromkeys(("add", "subtract"), lambda y, a, b: (1.0, 1.0)),
    **dict.fromkeys(("sin", "cos"), lambda y, x: (1.0,)),
    **dict.fromkeys(("exp", "exp2"), lambda y, x: (y,)),
    **dict.fromkeys(("log", "log2", "log10"), lambda y, x: (_over(x),)),
    **dict.fromkeys(("arcsin", "arccos"), lambda y, x: (_over(ops.sqrt(1.0 - x * x)),)),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (_over(b), y / b),
    "sqrt": lambda y, x: (_over(y),),
    "expm1": lambda y, x: (y + 1.0,),
    "log1p": lambda y, x: (_over(x + 1.0),),
    "tanh": lambda y, x: (1.0 - y * y,),
    "tan": lambda y, x: (1.0 + y * y,),
    "arctan": lambda y, x: (_over(1.0 + x * x),),
    "arctan2": lambda y, a, b: (_over(abs(a) + abs(b)),) * 2,
    "power": lambda y, a, b: (y * b / a, y * ops.log(abs(a))),
}


class EdgeKeeper:
    """A rule for rewriting. A node's scale is the size of the numbers whose rounding it may have inherited."""

    def __init__(self) -> None:
        self._scales: dict[Node, Node] = {}

    def __call__(self, node: Node) -> Node:
        if node.type == "number" and (scale := self._scale_of(node)) is not None:
            self._scales[node] = scale if scale.width == node.width else scale[[0] * node.width]
        inexact = [arg for arg in node.args if arg in self._scales]
        if len(inexact) != 1:
            return node
        (x,) = inexact
        match node:
            case primitives.Bucketize():
                return replace(node, args=(self._moved(x, 1.0 if node.closed == "left" else -1.0),))
            case primitives.Label():
                return replace(node, args=(x, self._error(x)))  # the back ends match levels within that
            case Map(name="equal", args=(a, b)):
                return node | (abs(a - b) <= self._error(x))
            case Map(args=(a, b)) if node.name in _COMPARISONS and not _is_infinite(b):
                way = _COMPARISONS[node.name]
                return replace(node, args=(self._moved(a, way), b) if x is a else (a, self._moved(b, -way)))
        return node

    def _error(self, x: Node) -> Node:
        return ops.where(self._scales[x] < np.inf, self._scales[x] * _ERROR, 0.0)

    def _moved(self, x: Node, way: float) -> Node:
        return x + self._error(x) if way > 0 else x - self._error(x)

    def _scale_of(self, node: Node) -> Node | None:
        """None if the node has the same bits in every runtime."""
        match node:
            case primitives.Reduce(args=(x,)) if x.sparse and node.reduction in ("sum", "largest"):
                return abs(node)  # a norm of counts or weights, in which nothing cancels
            case primitives.MatMul(args=(x,)):
                return ops.matmul(self._with_own_size(x), abs(node.weights))
            case primitives.Reduce(reduction="sum", args=(x,)):
                return ops.reduce("sum", self._with_own_size(x))
            case primitives.Distances(args=(x,)) if x in self._scales:
                return node + ops.sqrt(node) * ops.reduce("sum", self._scales[x])
            case primitives.Distances(args=(x,)) if x.width > IN_ORDER:
                return node
            case Map() if node.name in _SLOPES:
                return self._through_function(node)
        if not any(arg in self._scales for arg in node.args):
            return None
        scales = [self._scales.get(arg) or ops.constant(np.zeros(arg.width)) for arg in node.args]
        match node:
            case Gather():
                return gather(scales, node.owners, node.sources, False)
            case primitives.Finite() | primitives.Blank() | primitives.Prune():
                return scales[0]
            case Map(name="negative" | "absolute" | "copysign") if node.args[0] in self._scales:
                return scales[0]
            case Map(name="where"):
                return ops.where(node.args[0], *scales[1:])
            case Map(name="minimum" | "maximum" | "fmax" | "fill"):
                return ops.where(ops.equal(node, node.args[0]), *scales)
            case Map(name="unless_missing") if node.args[1] in self._scales:
                return scales[1]
            case primitives.Reduce():
                return ops.reduce("max", ops.where(ops.equal(node, node.args[0]), scales[0], 0.0))
        return None

    def _through_function(self, node: Map) -> Node | None:
        if node.name in _ROUNDED_ALIKE and not any(arg in self._scales for arg in node.args):
            return None
        scale = abs(node)
        for arg, slope in zip(node.args, _SLOPES[node.name](node, *node.args), strict=True):
            if arg in self._scales:
                scale += self._scales[arg] * abs(slope) if isinstance(slope, Node) else self._scales[arg]
        return scale

    def _with_own_size(self, x: Node) -> Node:
        return self._scales.get(x) or abs(x)


def _over(x: Node) -> Node:
    return ops.apply("divide", 1.0, x)


def _is_infinite(node: Node) -> bool:
    return isinstance(node, Constant) and bool(np.isinf(node.values).all())
