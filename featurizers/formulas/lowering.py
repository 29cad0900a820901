"""Walks a parsed formula, checks its types, and builds its nodes."""

import ast
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce
from itertools import pairwise
from operator import add, and_, ge, gt, le, lt, mul, or_, sub

import numpy as np

from ..core.features import Feature
from ..program import Node, ops
from ..program.nodes import Constant
from ..text.tokenizer import to_nfc
from .functions import FUNCTIONS, of_numbers, power, prefix
from .syntax import Formula, literal
from .values import NUMBERS, Type, Value, WrongType, any_gap, decided, derived, faults_of, gap_of, of_one_type

# An infinity stays infinite or undefined under these, so one check serves a whole chain of them.
_CHAINED: dict[type[ast.AST], Callable[[Node, Node], Node]] = {ast.Add: add, ast.Sub: sub, ast.Mult: mul}
_DIVISIONS: dict[type[ast.AST], Callable[[Node, Node], Node]] = {
    ast.Div: lambda a, b: a / b,
    ast.FloorDiv: lambda a, b: ops.floor(a / b),
    ast.Mod: lambda a, b: a - ops.floor(a / b) * b,
    ast.Pow: power,
}
_ORDERS: dict[type[ast.AST], Callable[[Node, Node], Node]] = {
    ast.Lt: lt,
    ast.LtE: le,
    ast.Gt: gt,
    ast.GtE: ge,
}
_WITH_DATES: dict[tuple[Type, type[ast.AST], Type], Type] = {
    ("datetime", ast.Sub, "datetime"): "number",
    ("datetime", ast.Sub, "number"): "datetime",
    ("datetime", ast.Add, "number"): "datetime",
    ("number", ast.Add, "datetime"): "datetime",
}


def values_of(features: Sequence[Feature], nodes: Mapping[str, Node] | None = None) -> dict[str, Value]:
    """The columns as a formula sees them. Without `nodes`, only their types are of use."""

    def type_of(feature: Feature) -> Type:
        if feature.form == "strings":
            return "category"
        return "datetime" if feature.type == "datetime" else "boolean" if feature.indicator else "number"

    return {
        each.name: Value(type_of(each), nodes[each.name] if nodes else ops.load(each.side_form, 1))
        for each in features
    }


class Lowering:
    def __init__(self, formula: Formula, columns: Mapping[str, Value]) -> None:
        self._formula, self._columns = formula, columns

    def value(self, node: ast.expr | None = None, *types: Type) -> Value:
        """Of a part of the formula, or of the whole. It must have one of `types`, if any are given."""
        node = node or self._formula.tree
        try:
            value = self._value(node)
            return value.need(*types) if types else value
        except WrongType as error:
            raise self._formula.error(node, str(error)) from None

    def _value(self, node: ast.expr) -> Value:
        if (name := self._formula.name_of(node)) is not None:
            return self._columns[name]
        match node:
            case ast.BinOp(left, operator, right):
                return _arithmetic(self.value(left), type(operator), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return _negated(self.value(operand, "boolean"))
            case ast.UnaryOp(sign, operand):
                value = self.value(operand, *NUMBERS)
                return value._replace(
                    type="number", node=0.0 - value.node if isinstance(sign, ast.USub) else value.node
                )
            case ast.BoolOp(operator, operands):
                return self._logic(isinstance(operator, ast.Or), operands)
            case ast.Compare(
                left,
                [ast.In() | ast.NotIn() as operator],
                [ast.List(items) | ast.Tuple(items) | ast.Set(items)],
            ):
                found = _among(self.value(left), [self.value(each) for each in items])
                return found if isinstance(operator, ast.In) else _negated(found)
            case ast.Compare(left, operators, others):
                pairs = pairwise(map(self.value, [left, *others]))
                tests = [_compare(a, type(each), b) for each, (a, b) in zip(operators, pairs, strict=True)]
                return derived("boolean", reduce(mul, [each.node for each in tests]), tests)
            case ast.IfExp(test, chosen, otherwise):
                return _choice(self.value(test, "boolean"), self.value(chosen), self.value(otherwise))
            case ast.Subscript(text, ast.Slice(_, length)):
                return prefix(self.value(text), self.value(length))
            case ast.Call(ast.Name(function), arguments):
                return FUNCTIONS[function].apply(*(self.value(each).checked() for each in arguments))
        return _constant(literal(node))

    def _logic(self, either: bool, operands: list[ast.expr]) -> Value:
        """A gap gives a gap, unless an operand that asks about gaps settles the answer."""
        values = [self.value(each, "boolean") for each in operands]
        result = decided(reduce(or_ if either else and_, [each.node > 0 for each in values]), values)
        node = result.node
        for operand, value in zip(operands, values, strict=True):
            if any(isinstance(each, ast.Name) and each.id == "is_missing" for each in ast.walk(operand)):
                node = ops.where(ops.equal(value.node, float(either)), float(either), node)
        return result._replace(node=node)


def _constant(written: float | str | bool | None) -> Value:
    if written is None:
        return Value("none", gap_of("none"))
    if isinstance(written, str):
        return Value("category", ops.constant([to_nfc(written)]))
    return Value("boolean" if isinstance(written, bool) else "number", ops.constant(float(written)))


def _negated(value: Value) -> Value:
    return value._replace(node=1.0 - value.node)


def _arithmetic(a: Value, operator: type[ast.AST], b: Value) -> Value:
    if operator is ast.Add and "category" in (a.type, b.type):
        return derived("category", a.need("category").node + b.need("category").node, [a, b])
    if operator not in _CHAINED:
        return of_numbers(_DIVISIONS[operator], risky=True)(a.checked(), b.checked())
    if operator is ast.Sub:
        a, b = _with_dates([a, b])
    if (type := _WITH_DATES.get((a.type, operator, b.type))) is None:
        return of_numbers(_CHAINED[operator], risky=True)(a, b)
    return derived(type, _CHAINED[operator](a.node, b.node), [a, b], risky=True)


def _compare(a: Value, operator: type[ast.AST], b: Value) -> Value:
    if "none" in (a.type, b.type):
        raise WrongType("nothing compares with None. Write is_missing(x).")
    a, b = of_one_type(_with_dates([a, b]))
    if operator in _ORDERS:
        return decided(_ORDERS[operator](a.need(*NUMBERS, "datetime").node, b.node), [a, b])
    equal = decided(ops.equal(a.node, b.node), [a, b])
    return equal if operator is ast.Eq else _negated(equal)


def _among(value: Value, listed: list[Value]) -> Value:
    if isinstance(value.checked().node, Constant) or any(each.type == "none" for each in listed):
        raise WrongType(
            "`in` tests a column against numbers or quoted texts. For a gap, write is_missing(x)."
        )
    value, *listed = of_one_type(_with_dates([value, *listed]))
    members = [each.node.values[0] for each in listed if isinstance(each.node, Constant)]
    if value.type != "category":
        return decided(ops.reduce("any", ops.equal(value.node, members)), [value])
    table = ops.table_of(members, [1.0] * len(members), np.nan)
    return derived("boolean", ops.lookup(value.node, [table], [0.0], None), [value])


def _choice(test: Value, chosen: Value, otherwise: Value) -> Value:
    """Only the branch that is taken counts, for gaps and for warnings."""
    chosen, otherwise = of_one_type([chosen, otherwise])
    holds = test.node > 0
    node = ops.where(any_gap([test.node]), gap_of(chosen.type), ops.where(holds, chosen.node, otherwise.node))
    branches = [(holds, chosen), (test.node < 1, otherwise)]
    taken = [where & reduce(or_, value.faults) for where, value in branches if value.faults]
    return Value(chosen.type, node, (*faults_of([test]), *taken))


def _with_dates(values: list[Value]) -> list[Value]:
    """Beside a date, a quoted text is one too."""
    return list(map(_as_date, values)) if any(each.type == "datetime" for each in values) else values


def _as_date(value: Value) -> Value:
    if value.type != "category" or not isinstance(value.node, Constant):
        return value
    with suppress(ValueError, TypeError):
        moment = datetime.fromisoformat(value.node.values[0])
        return Value("datetime", ops.constant(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))
    raise WrongType('a date is written as "2025-01-31" or "2025-01-31T08:00:00+01:00".')
