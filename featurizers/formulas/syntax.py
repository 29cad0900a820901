"""Parses a formula with `ast`, and refuses all that is not on the list of what is allowed."""

import ast
import math
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

from ..errors import nearest_hint
from ..formats.cells.values import clean
from .functions import FUNCTIONS

MAX_CHARACTERS = 4000
MAX_DEPTH = 100

_OPERATORS = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.UAdd, ast.USub),
    *(ast.Not, ast.And, ast.Or, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_ADVICE: dict[type[ast.AST], str] = {
    ast.Attribute: 'A dot is not allowed. Write lower(x) for x.lower(), and col("a.b") for such a name.',
    ast.BitXor: "Write ** for a power.",
    ast.BitAnd: "Write `and` in place of &.",
    ast.BitOr: "Write `or` in place of |.",
    ast.Invert: "Write `not` in place of ~.",
    ast.Is: "Write is_missing(x), or ==.",
    ast.IsNot: "Write not is_missing(x), or !=.",
    ast.Subscript: "The only subscript is a prefix, such as code[:3].",
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), "A list can only follow `in`. Decimals take a point."),
}


class FormulaError(ValueError):
    """Its message starts with the position."""


@dataclass(frozen=True)
class Formula:
    text: str
    tree: ast.expr
    indent: int  # characters before the text that was parsed

    def where(self, node: ast.expr) -> str:
        return _where(self.text, self.indent + len(self._bytes()[: node.col_offset].decode()))

    def error(self, node: ast.expr, detail: str) -> FormulaError:
        return FormulaError(f"{self.where(node)}: {detail}")

    def name_of(self, node: ast.expr) -> str | None:
        """The column that a bare name or a `col` call stands for."""
        if isinstance(node, ast.Name):  # as it was typed, since Python would turn µ into μ
            return clean(self._bytes()[node.col_offset : node.end_col_offset].decode())
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "col":
            return clean(str(literal(node.args[0])))
        return None

    def names(self) -> dict[str, ast.expr]:
        """Each column that it reads, with its first use, from left to right."""
        found: dict[str, ast.expr] = {}
        called = {node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        uses = [each for each in ast.walk(self.tree) if isinstance(each, ast.expr) and each not in called]
        for node in sorted(uses, key=lambda each: each.col_offset):
            if (name := self.name_of(node)) is not None:
                found.setdefault(name, node)
        return found

    def _bytes(self) -> bytes:
        return self.text[self.indent :].encode()


@lru_cache(maxsize=1024)
def parse(text: str) -> Formula:
    """
    >>> list(parse('price / col("floor area") if price > 0 else 0').names())
    ['price', 'floor area']
    """
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(
            f"{_where(text, MAX_CHARACTERS)}: a formula has at most {MAX_CHARACTERS:,} characters. Split it."
        )
    if odd := re.search("[\0\ud800-\udfff]", text):
        raise FormulaError(
            f"At character {odd.start() + 1}: {odd[0]!r} is not a character that a formula can hold."
        )
    text = re.sub(r"[\r\n\f]", " ", text).rstrip()  # YAML may spread a formula over lines
    indent = len(text) - len(text.lstrip())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text[indent:], mode="eval").body
    except SyntaxError as error:
        at = indent + (error.offset or len(text) + 1) - 1
        detail = f'{error.msg.rstrip(".?")}. A name with spaces or signs is written col("unit price").'
        raise FormulaError(f"{_where(text, min(at, len(text)))}: {detail}") from None
    except (RecursionError, MemoryError):
        raise FormulaError(f"{_where(text, indent)}: {_too_deep()}") from None
    formula = Formula(text, tree, indent)
    _check(formula, tree, 1)
    if (rest := formula._bytes()[tree.end_col_offset :].decode()).strip(") \t"):
        raise FormulaError(
            f"{_where(text, len(text) - len(rest.lstrip(') ')))}: a formula cannot hold a comment."
        )
    if not formula.names():
        raise formula.error(tree, 'it reads no column. Write a name bare, or as col("unit price").')
    return formula


def literal(node: ast.expr) -> float | str | bool | None:
    """The value of a constant or a signed number. Anything else raises `ValueError`."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        if type(value := literal(node.operand)) is float:
            return -value if isinstance(node.op, ast.USub) else value
    elif isinstance(node, ast.Constant):
        if node.value is None or isinstance(node.value, str | bool):
            return node.value
        if isinstance(node.value, int | float) and abs(node.value) < 1e308 and math.isfinite(node.value):
            return float(node.value)
    raise ValueError


def _check(formula: Formula, node: ast.expr, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise formula.error(node, _too_deep())
    for child in _operands(formula, node):
        _check(formula, child, depth + 1)


def _operands(formula: Formula, node: ast.expr) -> list[ast.expr]:
    """The formulas within an allowed node."""
    operators = [node.op] if isinstance(node, ast.BinOp | ast.UnaryOp) else getattr(node, "ops", [])
    for operator in operators:
        if not isinstance(operator, _OPERATORS):
            raise formula.error(node, _ADVICE.get(type(operator), "this operator is not allowed."))
    match node:
        case ast.Name():
            return []
        case ast.Constant():
            return _literals(
                formula, [node], "a constant is a finite number, a quoted text, True, False or None."
            )
        case ast.BinOp() | ast.UnaryOp() | ast.BoolOp() | ast.IfExp():
            return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        case ast.Compare(
            left, [ast.In() | ast.NotIn()], [ast.List(items) | ast.Tuple(items) | ast.Set(items)]
        ) if items:
            return [
                left,
                *_literals(formula, items, "the list after `in` holds only numbers or quoted texts."),
            ]
        case ast.Compare(left, operators, others):
            if any(isinstance(each, ast.In | ast.NotIn) for each in operators):
                raise formula.error(node, '`in` takes a list of values, as in city in ["Oslo", "Rome"].')
            return [left, *others]
        case ast.Subscript(value, ast.Slice(None | ast.Constant(0), ast.expr() as length, None)):
            return [value, length]
        case ast.Call(ast.Name(name), arguments, keywords):
            return _arguments(formula, node, name, arguments, bool(keywords))
        case ast.Call(function):
            node = function
    raise formula.error(node, _ADVICE.get(type(node), "this is not allowed in a formula."))


def _arguments(
    formula: Formula, node: ast.expr, name: str, arguments: list[ast.expr], keywords: bool
) -> list[ast.expr]:
    if name == "col":
        match arguments:
            case [ast.Constant(str())] if not keywords:
                return []
        raise formula.error(node, 'col takes one quoted name, as in col("unit price").')
    if name not in FUNCTIONS:
        hint = nearest_hint(name, FUNCTIONS) or f" The functions are: {', '.join(FUNCTIONS)}."
        raise formula.error(node, f"there is no function {name!r}.{hint}")
    function = FUNCTIONS[name]
    if keywords or not function.fewest <= len(arguments) <= function.most:
        raise formula.error(node, f"write it as {name}({function.usage}).")
    return arguments


def _literals(formula: Formula, nodes: list[ast.expr], rule: str) -> list[ast.expr]:
    for node in nodes:
        try:
            literal(node)
        except ValueError:
            raise formula.error(node, rule) from None
    return []


def _too_deep() -> str:
    return f"operations are nested over {MAX_DEPTH} deep. Give a part of the formula a name of its own."


def _where(text: str, at: int) -> str:
    shown = text[at : at + 24] + "…" * (len(text) > at + 24)
    return f"At character {at + 1}" + (f", {shown!r}" if shown else "")
