"""A node stands for a block of values: `width` features for each row. Operators on nodes build more nodes.

Back ends never rewrite the arithmetic. Turning `(x - m) / s` into `a * x + b` would change most values' bits.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import count
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.blocks import Form, Ints
from .functions import ON_NUMBERS, ON_STRINGS, Function, ValueType

Operand: TypeAlias = "Node | ArrayLike"  # an array has one entry a feature, and a scalar serves them all

_TYPE_OF_DTYPE: dict[str, ValueType] = {"b": "boolean", "i": "index", "u": "index", "f": "number"}
_LOGICAL = ("logical_and", "logical_or", "logical_not")


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    args: tuple["Node", ...]
    width: int
    _: KW_ONLY
    type: ValueType = "number"
    sparse: bool = False  # how it is stored, which never changes its values
    serial: int = field(default_factory=count().__next__, init=False)  # higher than those of its arguments

    __array_ufunc__ = None  # so that `array * node` comes here

    @property
    def form(self) -> Form:
        if self.type in ("string", "vector"):
            return "strings" if self.type == "string" else "vectors"
        return "sparse" if self.sparse else "dense"

    def __getitem__(self, positions: Sequence[int] | Ints | slice) -> "Node":
        sources = np.arange(self.width)[positions]
        return gather([self], np.zeros_like(sources), sources)

    def __add__(self, other: Operand) -> "Node":
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> "Node":
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> "Node":
        return apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> "Node":
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> "Node":
        return apply("multiply", self, other)

    def __rmul__(self, other: Operand) -> "Node":
        return apply("multiply", other, self)

    def __truediv__(self, other: Operand) -> "Node":
        return apply("divide", self, other)

    def __neg__(self) -> "Node":
        return apply("negative", self)

    def __abs__(self) -> "Node":
        return apply("absolute", self)

    def __lt__(self, other: Operand) -> "Node":
        return apply("less", self, other)

    def __le__(self, other: Operand) -> "Node":
        return apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> "Node":
        return apply("greater", self, other)

    def __ge__(self, other: Operand) -> "Node":
        return apply("greater_equal", self, other)

    def __and__(self, other: Operand) -> "Node":
        return apply("logical_and", self, other)

    def __or__(self, other: Operand) -> "Node":
        return apply("logical_or", self, other)

    def __invert__(self) -> "Node":
        return apply("logical_not", self)


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Node):
    """The same for every row."""

    values: NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Map(Node):
    """A function of `functions.py`, feature by feature. An argument of width 1 serves every feature.

    On sparse arguments, which must come from one block, only the stored values are worked out. So a chain of
    maps has to end by giving zero for zero.
    """

    name: str
    function: Function


@dataclass(frozen=True, eq=False, repr=False)
class Gather(Node):
    """Feature i is feature `sources[i]` of argument `owners[i]`, converted to this node's type and form."""

    owners: Ints
    sources: Ints


class Program:
    """The nodes that `outputs` depend on, in an order in which they can run. `checks` run for their warnings."""

    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node], checks: Sequence[Node] = ()) -> None:
        self.inputs, self.outputs = inputs, outputs
        found, pending = set(inputs), [*outputs, *checks]
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += node.args
        self.nodes = sorted(found.difference(inputs), key=attrgetter("serial"))


def constant(values: Operand) -> Node:
    if isinstance(values, Node):
        return values
    array = np.atleast_1d(values)
    if array.dtype.kind not in _TYPE_OF_DTYPE:  # NumPy's own strings would lose a trailing NUL
        return Constant((), len(array), np.atleast_1d(np.array(values, dtype=object)), type="string")
    return Constant((), len(array), array, type=_TYPE_OF_DTYPE[array.dtype.kind])


def apply(name: str, *operands: Operand) -> Node:
    args = [constant(each) for each in operands]
    first = name == "where"  # a condition, which has no say in the type
    types = {each.type for each in args[first:]}
    function = (ON_STRINGS if "string" in types else ON_NUMBERS)[name]
    gives = function.gives or (next(iter(types)) if types in ({"index"}, {"string"}) else "number")
    if "string" not in types and name not in _LOGICAL and not (types == {"index"} and gives != "number"):
        # NumPy would add two booleans as an `or`. Beside a number, it converts them as it goes.
        mixed = any(each.type == "number" for each in args[first:])
        args[first:] = [
            each if mixed and not isinstance(each, Constant) else as_number(each) for each in args[first:]
        ]
    width, sparse = max(each.width for each in args), any(each.sparse for each in args)
    assert all(each.width in (1, width) for each in args), "the operands' widths agree"
    if all(isinstance(each, Constant) for each in args):
        values = [each.values for each in args if isinstance(each, Constant)]
        with np.errstate(all="ignore"):
            folded = (np.frompyfunc(function.apply, len(args), 1) if "string" in types else function.apply)(
                *values
            )
        return constant(folded.tolist())
    return Map(tuple(args), width, name, function, type=gives, sparse=sparse)


def as_number(node: Node) -> Node:
    """Booleans as 0 and 1, and indexes as they are. Strings and vectors stay."""
    if node.type not in ("boolean", "index"):
        return node
    if isinstance(node, Constant):
        return constant(node.values.astype(np.float64))
    sources = np.arange(node.width)
    return gather([node], np.zeros_like(sources), sources, type="number")


def gather(
    args: Sequence[Node],
    owners: Ints,
    sources: Ints,
    sparse: bool | None = None,
    type: ValueType | None = None,
) -> Node:
    """A `Gather` that copies nothing twice: it reads through other gathers, and is left out if it changes nothing."""
    types = {each.type for each in args}
    type = type or (types.pop() if len(types) == 1 else "number")
    sparse = any(each.sparse for each in args) if sparse is None else sparse
    found: dict[Node, int] = {}
    new_owners, new_sources = np.empty_like(owners), sources.copy()
    for arg, places in zip(args, places_by_owner(owners, len(args)), strict=True):
        if isinstance(arg, Gather) and all(each.sparse == arg.sparse for each in arg.args):
            inner, new_sources[places] = arg.owners[sources[places]], arg.sources[sources[places]]
            used = np.bincount(inner, minlength=len(arg.args)) > 0
            numbers = [
                found.setdefault(each, len(found)) if is_used else 0
                for each, is_used in zip(arg.args, used.tolist(), strict=True)
            ]
            new_owners[places] = np.take(numbers, inner)
        elif len(places):
            new_owners[places] = found.setdefault(arg, len(found))
    if len(found) == 1 and not isinstance(only := next(iter(found)), Constant):
        alike = (only.type, only.sparse, only.width) == (type, sparse, len(sources))
        if alike and (new_sources == np.arange(only.width)).all():
            return only
    return Gather(tuple(found), len(sources), new_owners, new_sources, type=type, sparse=sparse)


def places_by_owner(owners: Ints, count: int) -> list[Ints]:
    """For each argument of a gather, the rising positions of the features that it gives."""
    if count < 2:
        return [np.arange(len(owners))] * count
    order, ends = owners.argsort(kind="stable"), np.bincount(owners, minlength=count).cumsum().tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]
