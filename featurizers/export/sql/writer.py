"""Turns each feature of a program into an expression."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.table import Input
from ...formats.cells.values import BOOLEANS, CellReader
from ...program import Node, primitives
from ...program.nodes import Constant, Gather, Map
from ..lowering import Exported, Read, Unsupported
from . import choices
from .arithmetic import Arithmetic
from .expressions import UNBOUNDED, Bounds, Expr, literal
from .text import TextWriter

_TESTS = {
    "less": "({0} < {1})",
    "less_equal": "({0} <= {1})",
    "greater": "({0} > {1})",
    "greater_equal": "({0} >= {1})",
    "equal": "({0} = {1})",
    "is_missing": "({0} IS NULL)",
}
_LOGIC = {
    "logical_and": "({0} AND {1})",
    "logical_or": "({0} OR {1})",
    "logical_not": "(NOT COALESCE({0}, FALSE))",
}
# Each gives one of its operands, or its negative.
_PICKS = {
    "negative": "(- {0})",
    "absolute": "abs({0})",
    "fill": "COALESCE({0}, {1})",
    "minimum": "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
    "maximum": "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
}
_WITHIN_ONE = "CASE WHEN abs({0}) <= 1 THEN {0} END"
# These take a finite number. A tangent is at most 1e19, and the others are smaller.
_BOUNDED = {
    **{name: f"{name}({{0}})" for name in ("sin", "cos", "tan")},
    "arcsin": f"asin({_WITHIN_ONE})",
    "arccos": f"acos({_WITHIN_ONE})",
}
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "floor", "sqrt", "log", "exp", "power")
NATIVE = {*_TESTS, *_LOGIC, *_PICKS, *_BOUNDED, *_ARITHMETIC, "where", "unless_missing", "tanh", "arctan"}
_FLAGS = ["true", "false", "1", "0", "1.0", "0.0", "t", "f", "y", "n", "on", "off", *BOOLEANS]


class SqlWriter:
    """`column_of` gives the expression for a column of the table."""

    def __init__(self, maths: Arithmetic, column_of: Callable[[str], Expr]) -> None:
        self._maths, self._sql, self._column_of = maths, maths.sql, column_of
        self._features: dict[Node, list[Expr]] = {}
        self._text = TextWriter(maths, column_of, lambda cell: self._features[cell.node][cell.at])

    def features_of(self, program: Exported) -> list[Expr]:
        for node in program.nodes:
            if node.type != "string":
                with program.writing(node):
                    self._sql.expect(node.width)
                    self._features[node] = self._write(node)
        return self._numbers(program.output)

    def _numbers(self, node: Node) -> list[Expr]:
        return [self._maths.as_number(each) for each in self._features[node]]

    def _write(self, node: Node) -> list[Expr]:
        maths = self._maths
        if any(arg.type == "string" for arg in node.args):
            return self._text.numbers_of(node)
        match node:
            case Read():
                return self._read(node.column)
            case Constant() if node.type == "boolean":
                return [
                    Expr((str(each).upper(),), value=each, is_test=True, repeatable=True)
                    for each in node.values.tolist()
                ]
            case Constant():
                return [maths.number(each) for each in node.values.tolist()]
            case Gather():
                pairs = zip(node.owners.tolist(), node.sources.tolist(), strict=True)
                found = [self._features[node.args[owner]][source] for owner, source in pairs]
                return found if node.type == "boolean" else [maths.as_number(each) for each in found]
            case Map():
                operands = [self._features[arg] * (node.width // arg.width) for arg in node.args]
                return [self._map(node, each) for each in zip(*operands, strict=True)]
            case primitives.Reduce():
                return [self._reduce(node.reduction, self._features[node.args[0]])]
        return self._of_numbers(node, self._numbers(node.args[0]))

    def _of_numbers(self, node: Node, x: list[Expr]) -> list[Expr]:
        maths = self._maths
        match node:
            case primitives.Finite():
                return [maths.finite(each) for each in x]
            case primitives.Prune():
                return x
            case primitives.Blank():
                return [maths.where(self._features[node.args[1]][0], maths.null, each) for each in x]
            case primitives.Bucketize():
                operator = "<" if node.closed == "left" else "<="
                return [
                    choices.search(
                        maths, each, operator, cuts.tolist(), [*map(maths.number, range(len(cuts) + 1))]
                    )
                    for each, cuts in zip(x, node.edges, strict=True)
                ]
            case primitives.Table():
                runs = list(zip(x, _runs(node.sizes, len(x)), strict=True))
                return [
                    choices.entry(
                        maths, maths.subtract(place, maths.number(run.start)), row[run.start : run.stop]
                    )
                    for row in node.values.tolist()
                    for place, run in runs
                ]
            case primitives.OneHot():
                runs = list(zip(x, _runs(node.sizes, len(x)), strict=True))
                return [maths.indicator(index, place) for index, run in runs for place in run]
            case primitives.MatMul():
                return self._matmul(x, node.weights)
            case primitives.Distances():
                self._sql.expect(2 * node.points.size)
                return maths.squared_distances(x, node.points.tolist())
            case primitives.TreeWalk():
                return choices.leaves(maths, x, node.trees)
        raise Unsupported(f"there is no SQL for {type(node).__name__}")

    def _read(self, column: Input) -> list[Expr]:
        maths, dialect, raw = self._maths, self._maths.dialect, self._column_of(column.name)
        if column.type == "boolean":
            spelled = self._sql(f"lower(trim({dialect.read_text}))", raw)
            meanings = dict(zip(_FLAGS, map(CellReader(column).boolean, _FLAGS), strict=True))
            return [choices.look_up(maths, spelled, meanings, math.nan, math.nan)]
        if column.type == "datetime":
            return [maths.finite(self._sql(dialect.read_seconds, raw, bounds=UNBOUNDED))]
        cells = [raw]
        if column.length is not None:
            cells = [self._sql(dialect.read_item, raw, literal(str(at))) for at in range(column.length)]
        numbers = [self._sql(dialect.read_number, cell, bounds=UNBOUNDED) for cell in cells]
        for number in numbers:
            number.repeatable = column.length is None
        return [maths.finite(each) for each in numbers]

    def _map(self, node: Map, operands: Sequence[Expr]) -> Expr:
        maths, name = self._maths, node.name
        if name == "logical_or" and any(each.value is False for each in operands):
            return operands[operands[0].value is False]
        if name in _LOGIC:
            return self._sql.test(_LOGIC[name], *operands)
        numbers = [maths.as_number(each) for each in operands[name == "where" :]]
        if name == "where":
            return maths.where(operands[0], *numbers)
        if all(each.value is not None for each in numbers) and node.type != "boolean":
            with np.errstate(all="ignore"):
                return maths.number(node.function.apply(*(np.array([each.value]) for each in numbers))[0])
        x = numbers[0]
        if name in _TESTS:
            return self._sql.test(_TESTS[name], *numbers)
        if name in _PICKS:
            return self._sql(_PICKS[name], *numbers, bounds=Bounds.of_any(*numbers))
        if name in _BOUNDED:
            return self._sql(_BOUNDED[name], maths.finite(x), bounds=Bounds(1e19 if name == "tan" else 4.0))
        if name in _ARITHMETIC:
            made: Expr = getattr(maths, name)(*numbers)
            return made
        if name == "unless_missing":
            test = self._sql.test("{0} IS NOT NULL", maths.finite(x))
            test.repeatable = maths.finite(x).named = True
            return maths.where(test, numbers[1], maths.null)
        if name in ("tanh", "arctan"):
            return self._sql(f"{name.replace('arc', 'a')}({{0}})", x, bounds=Bounds(2.0))
        raise Unsupported(f"there is no SQL for the function {name}")

    def _matmul(self, x: list[Expr], weights: Any) -> list[Expr]:
        if isinstance(weights, np.ndarray):
            self._sql.expect(weights.size)
            return [self._maths.weighted_sum(x, column) for column in weights.T.tolist()]
        self._sql.expect(weights.nnz)
        stored = weights.tocsc()
        return [
            self._maths.weighted_sum(
                [x[at] for at in stored.indices[run].tolist()], stored.data[run].tolist()
            )
            for run in map(slice, stored.indptr[:-1], stored.indptr[1:])
        ]

    def _reduce(self, reduction: primitives.Reduction, features: list[Expr]) -> Expr:
        maths, dialect = self._maths, self._maths.dialect
        if reduction == "any":
            return maths.combined(features, "(", " OR ")
        x = [maths.as_number(each) for each in features]
        if reduction == "sum":
            return maths.weighted_sum(x, [1.0] * len(x))
        if reduction == "largest":
            lowest = maths.number(-math.inf)
            filled = [self._sql("COALESCE({0}, {1})", each, lowest, bounds=each.bounds) for each in x]
            largest = maths.combined(filled, f"{dialect.greatest}(", ", ")
            return self._sql("NULLIF({0}, {1})", largest, lowest, bounds=largest.bounds)
        extreme = maths.combined(x, f"{dialect.greatest if reduction == 'max' else dialect.least}(", ", ")
        if reduction == "argmin":
            return choices.case(
                maths, [" ", extreme], [(each, maths.number(at)) for at, each in enumerate(x)], maths.zero
            )
        gaps = maths.combined([self._sql.test(_TESTS["is_missing"], each) for each in x], "(", " OR ")
        return maths.where(gaps, maths.null, extreme)


def _runs(sizes: Any, count: int) -> list[range]:
    """The places that each of `count` features can point to."""
    ends = np.cumsum(sizes).tolist()
    return list(map(range, [0, *ends], ends)) if len(ends) == count else [range(ends[-1])] * count
