"""Strings in SQL. Each database has its own idea of case, so Python's is written out."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ...core.table import Input
from ...program import Node, primitives
from ...program.nodes import Constant, Map
from ..lowering import Read, Unsupported
from ..strings import (
    CASE_FUNCTIONS,
    OTHER,
    PADDING,
    Cell,
    Choices,
    Wanted,
    choices_of,
    numbers_labelled,
    wanted_of_halves,
)
from . import choices
from .arithmetic import Arithmetic
from .case import change_case
from .expressions import Expr, literal
from .hashing import hash_bucket
from .tokens import COUNT, Tokenizer


class TextWriter:
    """`number_of` gives the expression of a feature that is no string."""

    def __init__(
        self, maths: Arithmetic, column_of: Callable[[str], Expr], number_of: Callable[[Cell], Expr]
    ) -> None:
        self._maths, self._sql, self._dialect = maths, maths.sql, maths.dialect
        self._column_of, self._number_of = column_of, number_of
        self._string, self._read = cache(self._write), cache(self._cleaned)
        self._tokenizer = Tokenizer(maths)

    def numbers_of(self, node: Node) -> list[Expr]:
        """The features of a node that takes strings and gives none."""
        if isinstance(node, primitives.CountTerms):
            return self._tokenizer.count_terms(self._string(Cell.of(node.args[0], 0), None), node.counter)
        return [self._number(Cell(node, at)) for at in range(node.width)]

    def _number(self, cell: Cell) -> Expr:
        maths, node, (first, *others) = self._maths, cell.node, cell.args
        if (listed := choices_of(cell, bool(self._dialect.to_nfc))) is not None:
            found = self._look_up(listed)
            return self._sql.test("({0} = {1})", found, maths.one) if node.type == "boolean" else found
        name = node.name if isinstance(node, Map) else type(node).__name__
        if name == "is_missing":
            return self._sql.test("({0} IS NULL)", self._string(first, frozenset()))
        text = self._string(first, None)
        match name:
            case "equal":
                return self._sql.test("({0} = {1})", text, self._string(others[0], None))
            case "count_characters":
                composed = text if isinstance(first.node, Read) else self._composed(text)
                return self._sql(
                    f"CAST(COALESCE(length({{0}}), 0) AS {self._dialect.double})", composed, bounds=COUNT
                )
            case "count_tokens":
                return self._tokenizer.count_tokens(text)
            case "hash_bucket":
                return hash_bucket(maths, text, others[0].constant)
        raise Unsupported(f"there is no SQL for the function {name}")

    def _look_up(self, listed: Choices) -> Expr:
        subject, entries, default, missing = listed
        if isinstance(subject.node, primitives.Label):
            labels = numbers_labelled(subject.node, entries)
            by_number = {number: entries.get(label, default) for number, label in labels.items()}
            return self._look_up_number(subject, by_number, default, missing)
        text = self._string(subject, frozenset(entries))
        return choices.look_up(self._maths, text, entries, default, missing)

    def _look_up_number(self, label: Cell, entries: dict[float, Any], default: Any, missing: Any) -> Expr:
        maths = self._maths
        x, *error = (maths.as_number(self._number_of(each)) for each in label.args)
        if error and entries:  # within which a value counts as a level
            levels = [maths.number(each) for each in sorted(entries)]
            nearest = choices.search(maths, maths.add(x, error[0]), "<", sorted(entries)[1:], levels)
            x = maths.where(
                self._sql.test("abs({0}) <= {1}", maths.subtract(x, nearest), error[0]), nearest, x
            )
        return choices.look_up(maths, x, entries, default, missing)

    def _write(self, cell: Cell, wanted: Wanted) -> Expr:
        node, args = cell.node, cell.args
        match node:
            case Read():
                return self._read(node.column)
            case Constant():
                return choices.constant(self._maths, cell.constant)
            case primitives.Label():
                return self._look_up_number(cell, numbers_labelled(node, wanted), OTHER, None)
            case primitives.Lookup() if listed := choices_of(cell, bool(self._dialect.to_nfc)):
                return self._look_up(listed)
            case Map(name="where"):
                return self._maths.where(
                    self._number_of(args[0]), *(self._string(each, wanted) for each in args[1:])
                )
            case Map(name="fill"):
                return self._sql("COALESCE({0}, {1})", *(self._string(each, wanted) for each in args))
            case Map(name="add"):
                return self._sql("({0} || {1})", *map(self._string, args, wanted_of_halves(wanted)))
            case Map(name="prefix"):
                return self._sql(
                    "substr({0}, 1, {1})", self._string(args[0], None), literal(str(args[1].constant))
                )
            case Map() if node.name in CASE_FUNCTIONS:
                return change_case(self._maths, node.name, self._string(args[0], None))
        raise Unsupported(f"there is no SQL for {getattr(node, 'name', type(node).__name__)}")

    def _cleaned(self, column: Input) -> Expr:
        """As `CellReader` reads a string."""
        dialect = self._dialect
        text = self._sql(dialect.read_text, self._column_of(column.name))
        if column.verbatim:
            return text
        text = self._sql(dialect.trim, text, literal(dialect.string(PADDING)))
        text = self._composed(self._sql("replace({0}, {1}, ' ')", text, literal(dialect.string("\xa0"))))
        whole = f"WHEN {dialect.is_whole_code} THEN substr({{0}}, 1, {dialect.find}({{0}}, '.') - 1) "
        return self._sql(f"CASE {whole * (column.type == 'category')}WHEN {{0}} <> '' THEN {{0}} END", text)

    def _composed(self, text: Expr) -> Expr:
        return self._sql(self._dialect.to_nfc, text) if self._dialect.to_nfc else text
