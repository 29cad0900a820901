"""What kinds write their formulas with, beside Python's operators. `primitives.py` says what each means."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.blocks import Block, Floats, Form, Ints, Sparse
from ..core.notices import Report
from ..numerics.edges import Closed
from ..numerics.trees import Trees
from . import primitives
from .functions import ValueType
from .nodes import Node, apply, as_number, constant, gather

__all__ = ["apply", "as_number", "constant"]

Norm: TypeAlias = Literal["l2", "l1", "max"]

where, equal, is_missing, fill = (partial(apply, name) for name in ("where", "equal", "is_missing", "fill"))
minimum, maximum, floor, sqrt = (partial(apply, name) for name in ("minimum", "maximum", "floor", "sqrt"))
exp, expm1, log, log1p = (partial(apply, name) for name in ("exp", "expm1", "log", "log1p"))
# (x, value): an index or a boolean as a number, which is missing where the finite x is.
unless_missing = partial(apply, "unless_missing")


def load(form: Form, width: int) -> Node:
    types: dict[Form, ValueType] = {"strings": "string", "vectors": "vector"}
    return primitives.Load((), width, type=types.get(form, "number"), sparse=form == "sparse")


def concat(parts: Sequence[Node], sparse: bool | None = None) -> Node:
    """Blocks side by side. The result is sparse if any of them is, unless `sparse` says otherwise."""
    widths = [part.width for part in parts]
    sources = np.concatenate([np.arange(width) for width in widths])
    return gather(parts, np.arange(len(parts)).repeat(widths), sources, sparse)


def interleave(parts: Sequence[Node]) -> Node:
    """The first feature of each block, then the second of each, and so on."""
    sources, owners = np.divmod(np.arange(len(parts) * parts[0].width), len(parts))
    return gather(parts, owners, sources)


def starts(sizes: ArrayLike) -> Ints:
    """Where each run starts. Added to an index a feature, it makes places for `table` and `one_hot`."""
    return np.asarray(np.cumsum(sizes) - np.asarray(sizes))


def bucketize(x: Node, edges: Sequence[Floats], closed: Closed) -> Node:
    return primitives.Bucketize((x,), x.width, edges, closed, type="index")


def table(places: Node, values: Floats, sizes: ArrayLike | None = None) -> Node:
    values = np.ascontiguousarray(np.atleast_2d(values), dtype=np.float64)
    runs = np.array([values.shape[1]] if sizes is None else sizes)
    return primitives.Table((places,), len(values) * places.width, values, runs)


def one_hot(places: Node, sizes: ArrayLike, sparse: bool = False) -> Node:
    return primitives.OneHot((places,), int(np.sum(sizes)), np.asarray(sizes), sparse=sparse)


def lookup(
    x: Node,
    tables: Sequence[Mapping[str | None, Any]],
    defaults: Sequence[Any],
    columns: Sequence[str] | None,
    describe: Callable[[int, list[str]], str] | None = None,
) -> Node:
    """The result is an index if the defaults are integers, and a string if they are strings or None."""

    def plainly(at: int, unseen: list[str]) -> str:
        return f"{(columns or [])[at]!r} has a value that training did not."

    gives = constant(defaults).type
    return primitives.Lookup((x,), x.width, tables, defaults, columns, describe or plainly, type=gives)


def table_of(levels: Iterable[str], values: Iterable[Any], missing: Any) -> dict[str | None, Any]:
    """One feature's table for `lookup`."""
    return {None: missing, **dict(zip(levels, values, strict=True))}


def matmul(x: Node, weights: Floats | Sparse, sparse: bool = False) -> Node:
    weights = np.ascontiguousarray(weights) if isinstance(weights, np.ndarray) else weights
    return primitives.MatMul((x,), weights.shape[1], weights, sparse=sparse)


def reduce(reduction: primitives.Reduction, x: Node) -> Node:
    types: dict[str, ValueType] = {"argmin": "index", "any": "boolean"}
    return primitives.Reduce((x,), 1, reduction, type=types.get(reduction, "number"))


def any_missing(x: Node) -> Node:
    return reduce("any", is_missing(x))


def squared_distances(x: Node, points: Floats) -> Node:
    return primitives.Distances((x,), len(points), np.asfortranarray(points))


def leaves(x: Node, trees: Trees) -> Node:
    return primitives.TreeWalk((x,), len(trees.roots), trees, type="index")


def finite(x: Node, columns: Sequence[str]) -> Node:
    return primitives.Finite((x,), x.width, columns, type=x.type, sparse=x.sparse)


def label(x: Node, boolean: bool = False) -> Node:
    return primitives.Label((x,), x.width, boolean, type="string")


def opaque(x: Node, function: Callable[[Block, Report], Block], width: int, cells: int = 1) -> Node:
    """A NumPy function of a block, for the few kinds that no formula can express. It cannot be exported."""
    return primitives.Opaque((x,), width, function, cells)


def blank(x: Node, rows: Node) -> Node:
    """Every feature made missing in the rows where a condition holds."""
    return (
        primitives.Blank((as_number(x), rows), x.width, sparse=True) if x.sparse else where(rows, np.nan, x)
    )


def unit_length(x: Node, norm: Norm) -> Node:
    """Each row over its norm. Missing values are skipped, and a zero row stays zero."""
    # Dividing by the largest first keeps squares from overflowing or vanishing.
    scaled = x / _or_one(reduce("largest", abs(x)))
    if norm == "max":
        return scaled
    total = reduce("sum", apply("fmax", scaled * scaled if norm == "l2" else abs(scaled), 0.0))
    return scaled / _or_one(sqrt(total) if norm == "l2" else total)


def _or_one(divisor: Node) -> Node:
    return where(divisor > 0, divisor, 1.0)
