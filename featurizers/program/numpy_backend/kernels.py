"""The NumPy function of each primitive. It takes a report, and a block for each argument.

BLAS and NumPy choose their order of summation by a batch's shape, so `X @ W` or a `sum` down the features would
give a row other bits alone than in a batch. The kernels here add along contiguous rows, or first to last.
"""

from collections.abc import Callable
from functools import singledispatch
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import (
    Block,
    Bools,
    Floats,
    Ints,
    Sparse,
    Strings,
    any_true,
    as_rows,
    csr,
    rows_of_entries,
)
from ...core.labels import BOOLEAN_LABELS, lost_zero_hint, numbers_as_strings
from ...core.notices import Report
from ...numerics.distances import squared_distances
from ...numerics.edges import compile_binner
from ...numerics.sparse import spans
from ...numerics.trees import Walker
from .. import primitives
from ..nodes import Constant, Map, Node
from .gather import DTYPES
from .guard import guard_kernel, without_infinities

Kernel = Callable[..., Block]

_UNSEEN = object()


@singledispatch
def kernel_of(node: Node) -> Kernel:
    raise NotImplementedError(type(node).__name__)


kernel_of.register(primitives.Guard, guard_kernel)
kernel_of.register(
    primitives.Finite, lambda node: lambda report, x: without_infinities(x, node.columns, report)
)
kernel_of.register(primitives.Opaque, lambda node: lambda report, x: node.function(x, report))
kernel_of.register(primitives.Distances, lambda node: lambda report, x: squared_distances(x, node.points))


@kernel_of.register
def _label(node: primitives.Label) -> Kernel:
    words = BOOLEAN_LABELS if node.boolean else None
    return lambda report, x: [numbers_as_strings(feature, words) for feature in x]


@kernel_of.register
def _bucketize(node: primitives.Bucketize) -> Kernel:
    binner = compile_binner(node.edges, node.closed)
    return lambda report, x: binner(x)


@kernel_of.register
def _tree_walk(node: primitives.TreeWalk) -> Kernel:
    walker = Walker(node.trees)
    return lambda report, x: walker.leaves(x).T


@kernel_of.register
def _table(node: primitives.Table) -> Kernel:
    values, first = node.values, node.values[0]
    if len(values) > 1:
        return lambda report, places: values.take(places, axis=1).reshape(node.width, places.shape[1])
    return lambda report, places: first.take(places) if places.flags.c_contiguous else first.take(places.T).T


@kernel_of.register
def _one_hot(node: primitives.OneHot) -> Kernel:
    width = node.width

    def dense(report: Report, places: Ints) -> Floats:
        rows = places.shape[1]
        block = np.zeros((width + 1, rows))  # -1 lands in the spare last feature
        block.ravel()[places if rows == 1 else places * np.intp(rows) + np.arange(rows)] = 1.0
        return block[:width]

    def sparse(report: Report, places: Ints) -> Sparse:
        kept = np.flatnonzero((listed := places.T.ravel()) >= 0)
        offsets = kept.searchsorted(np.arange(0, places.size + 1, len(places)))
        return csr(np.ones(len(kept)), listed.take(kept), offsets, width)

    return sparse if node.sparse else dense


@kernel_of.register
def _lookup(node: primitives.Lookup) -> Kernel:
    dtype, getters = DTYPES.get(node.type), [table.get for table in node.tables]

    def with_defaults(at: int, column: Strings, found: list[Any], report: Report) -> list[Any]:
        rows = np.flatnonzero(column.per_row(np.array([each is _UNSEEN for each in found])))
        if node.columns is not None and len(rows):
            unseen = [str(value) for value in column.take(rows).to_list()]
            detail = node.describe(at, unseen) + lost_zero_hint(unseen, node.tables[at])
            report.add("unseen_category", node.columns[at], rows, detail)
        return [node.defaults[at] if each is _UNSEEN else each for each in found]

    def results_of(at: int, column: Strings, report: Report) -> list[Any]:
        found = [*map(getters[at], column.values, repeat(_UNSEEN))]
        return with_defaults(at, column, found, report) if _UNSEEN in found else found

    def look_up(report: Report, block: list[Strings]) -> Block:
        if node.type == "string":
            return [Strings(results_of(at, column, report), column.codes) for at, column in enumerate(block)]
        result = np.empty((len(block), len(block[0])), dtype)
        for at, column in enumerate(block):
            if column.codes is None:
                result[at] = results_of(at, column, report)
            else:  # only `raise` would copy the result once more
                np.array(results_of(at, column, report), dtype).take(
                    column.codes, out=result[at], mode="wrap"
                )
        return result

    return look_up


@kernel_of.register
def _matmul(node: primitives.MatMul) -> Kernel:
    weights: Any = node.weights
    if node.sparse:
        return lambda report, x: (x @ weights).sorted_indices()
    if not node.args[0].sparse:
        return lambda report, x: (as_rows(x)[:, None, :] @ weights)[:, 0].T
    if isinstance(weights, np.ndarray):
        return lambda report, x: np.asarray(x @ weights).T
    sizes = np.diff(weights.indptr)

    def without_scipy(report: Report, x: Sparse) -> Floats:
        """SciPy's product of two sparse matrices has a fixed cost of several one-row transforms."""
        (members, owners), rows = spans(weights.indptr.take(x.indices), sizes.take(x.indices)), x.shape[0]
        cells = weights.indices.take(members) * np.intp(rows) + rows_of_entries(x).take(owners)
        sums = np.bincount(cells, x.data.take(owners) * weights.data.take(members), node.width * rows)
        return sums.astype(np.float64, copy=False).reshape(node.width, rows)

    return without_scipy


@kernel_of.register
def _reduce(node: primitives.Reduce) -> Kernel:
    ufuncs = {"min": np.minimum, "max": np.maximum, "largest": np.fmax, "any": np.logical_or}
    if node.args[0].sparse:
        return _sparse_sum if node.reduction == "sum" else _of_stored(ufuncs[node.reduction])
    if node.reduction == "sum":
        return lambda report, x: np.add.reduce(as_rows(x), axis=1)[None, :]
    if node.reduction == "argmin":
        return lambda report, x: x.argmin(axis=0, keepdims=True)
    reduce = ufuncs[node.reduction].reduce
    return lambda report, x: reduce(x, axis=0, keepdims=True)


def _sparse_sum(report: Report, x: Sparse) -> Floats:
    return np.bincount(rows_of_entries(x), x.data, x.shape[0]).astype(np.float64, copy=False)[None, :]


def _of_stored(ufunc: np.ufunc) -> Kernel:
    """Zeros that are not stored take no part, so this suits `any`, and `largest` of magnitudes."""

    def reduce(report: Report, x: Sparse) -> NDArray[Any]:
        result, starts = np.zeros((1, x.shape[0]), x.data.dtype), x.indptr[:-1]
        filled = starts < x.indptr[1:]
        result[0, filled] = ufunc.reduceat(x.data, starts[filled])
        return result

    return reduce


@kernel_of.register
def _count_terms(node: primitives.CountTerms) -> Kernel:
    detail = f"{node.column!r} has a text with no term that the version knows. Its features are all zero."

    def count(report: Report, block: list[Strings]) -> Sparse:
        counts = node.counter(block[0])
        if any_true(unmatched := counts.indptr[1:] == counts.indptr[:-1]):
            rows = np.flatnonzero(unmatched)
            written = [bool(text and not text.isspace()) for text in block[0].take(rows).to_list()]
            report.add("no_known_terms", node.column, rows[written], detail)
        return counts

    return count


@kernel_of.register
def _blank(node: primitives.Blank) -> Kernel:
    def blank(report: Report, x: Sparse, blanked: Bools) -> Sparse:
        if not any_true(rows := blanked[0]):
            return x
        lengths = np.diff(x.indptr)
        kept, lengths = ~rows.repeat(lengths), np.where(rows, node.width, lengths)
        old = ~rows.repeat(lengths)
        values, indices = np.full(len(old), np.nan), np.empty(len(old), dtype=np.intp)
        values[old], indices[old] = x.data[kept], x.indices[kept]
        indices[~old] = np.tile(np.arange(node.width), np.count_nonzero(rows))
        return csr(values, indices, np.concatenate([[0], lengths.cumsum()]), node.width)

    return blank


@kernel_of.register
def _prune(node: primitives.Prune) -> Kernel:
    def prune(report: Report, x: Sparse) -> Sparse:
        kept = np.flatnonzero(x.data)
        return csr(x.data.take(kept), x.indices.take(kept), kept.searchsorted(x.indptr), node.width)

    return prune


def string_kernel(node: Map) -> Kernel:
    """A `Map` with strings among its arguments. It takes the number of rows in place of a report."""
    function, fixed = node.function.apply, [isinstance(arg, Constant) for arg in node.args]

    def of_feature(columns: list[Any]) -> Any:
        varying = [column for column, constant in zip(columns, fixed, strict=True) if not constant]
        # With one column of strings, the work is done once for each distinct value.
        codes = varying[0].codes if len(varying) == 1 and isinstance(varying[0], Strings) else None
        operands = [
            repeat(column.item()) if constant else column.values if codes is not None else _listed(column)
            for column, constant in zip(columns, fixed, strict=True)
        ]
        found = Strings([*map(function, *operands)], codes)
        return found if node.type == "string" else found.per_row(np.array(found.values, DTYPES[node.type]))

    def run(rows: int, *blocks: Block) -> Block:
        features = [of_feature([each[at % len(each)] for each in blocks]) for at in range(node.width)]
        return features if node.type == "string" else np.array(features)

    return run


def _listed(column: Any) -> Any:
    return column.to_list() if isinstance(column, Strings) else column.tolist()
