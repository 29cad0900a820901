"""Strings in ONNX, each feature a vector of its own."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
from onnx import numpy_helper

from ...program import Node, primitives
from ...program.nodes import Constant, Map
from ..lowering import Read, Unsupported
from ..strings import (
    CASE_FUNCTIONS,
    OTHER,
    Cell,
    Choices,
    Wanted,
    choices_of,
    numbers_labelled,
    wanted_of_halves,
)
from .cleaning import GAP, as_category, cleaned
from .graph import BOOL, DOUBLE, ML_DOMAIN, Graph
from .patterns import Change, pattern_of

_MODULI = (5, 7, 9, 11, 13, 16, 17, 19, 23)  # no two share a factor, and their product is over any length
_LONGEST_PATTERN = 30_000  # characters; RE2 refuses what takes it much memory


class TextWriter:
    """`rows` is the shape [N]. `matrix_of` gives the tensor of a node that has no strings."""

    def __init__(
        self, graph: Graph, nodes: Sequence[Node], rows: str, matrix_of: Callable[[Node], str]
    ) -> None:
        self._graph, self._rows, self._matrix_of = graph, rows, matrix_of
        reads = (node for node in nodes if isinstance(node, Read) and node.type == "string")
        self._reads = [node for node in reads if not node.column.verbatim]
        self._string = cache(self._write)

    def numbers_of(self, node: Node) -> str:
        """The matrix of a node that takes strings and gives none."""
        graph = self._graph
        if isinstance(node, primitives.CountTerms):
            raise Unsupported("it splits text into tokens, which no standard operator does as we do")
        return graph.side_by_side([graph.as_column(self._number(Cell(node, at))) for at in range(node.width)])

    def _number(self, cell: Cell) -> str:
        graph, node, (first, *others) = self._graph, cell.node, cell.args
        if (listed := choices_of(cell, composes=False)) is not None:
            found = self._look_up(listed, np.float64)
            return graph.cast(found, BOOL) if node.type == "boolean" else found
        match name := node.name if isinstance(node, Map) else type(node).__name__:
            case "is_missing":
                return self._is_gap(self._string(first, frozenset()))
            case "equal":
                a, b = self._string(first, None), self._string(others[0], None)
                return graph("And", graph("Equal", a, b), graph("Not", self._is_gap(a)))
            case "count_characters":
                return self._length(self._string(first, None))
            case "count_tokens":
                raise Unsupported("it splits text into tokens, which no standard operator does as we do")
            case "hash_bucket":
                raise Unsupported("no standard operator can read the bytes of a string")
        raise Unsupported(f"ONNX has no operator for the function {name}")

    def _write(self, cell: Cell, wanted: Wanted) -> str:
        graph, node, args = self._graph, cell.node, cell.args
        match node:
            case Read() if node.column.verbatim:
                name = node.column.name
                return graph("Where", graph("Equal", name, graph.strings("")), graph.strings(GAP), name)
            case Read():
                at = self._reads.index(node)
                strings = graph(
                    "Slice",
                    self._inputs,
                    *(graph("Mul", self._rows, graph.ints(each)) for each in (at, at + 1)),
                )
                return as_category(graph, strings) if node.column.type == "category" else strings
            case Constant():
                return graph(
                    "Expand", graph.strings(GAP if cell.constant is None else cell.constant), self._rows
                )
            case primitives.Label():
                return self._label(cell, numbers_labelled(node, wanted))
            case primitives.Lookup() if listed := choices_of(cell, composes=False):
                return self._look_up(listed, object)
            case Map(name="where"):
                return graph(
                    "Where", self._vector(args[0]), *(self._string(each, wanted) for each in args[1:])
                )
            case Map(name="fill"):
                text, fill = (self._string(each, wanted) for each in args)
                return graph("Where", self._is_gap(text), fill, text)
            case Map(name="add"):
                halves = list(map(self._string, args, wanted_of_halves(wanted)))
                either = graph("Or", *map(self._is_gap, halves))
                return graph("Where", either, graph.strings(GAP), graph("StringConcat", *halves))
            case Map() if node.name in (*CASE_FUNCTIONS, "prefix"):
                return self._changed(cell, wanted)
        raise Unsupported(f"ONNX has no operator for {getattr(node, 'name', type(node).__name__)}")

    @cached_property
    def _inputs(self) -> str:
        """The string inputs end to end. They are cleaned as one, since that takes many nodes."""
        return cleaned(
            self._graph, self._graph("Concat", *(each.column.name for each in self._reads), axis=0)
        )

    def _vector(self, cell: Cell) -> str:
        return self._graph.columns(self._matrix_of(cell.node), cell.at)

    def _is_gap(self, strings: str) -> str:
        return self._graph("Equal", strings, self._graph.strings(GAP))

    def _look_up(self, listed: Choices, dtype: Any) -> str:
        graph, (subject, entries, default, missing) = self._graph, listed
        position = graph(
            "LabelEncoder",
            self._string(subject, frozenset(entries)),
            domain=ML_DOMAIN,
            keys_strings=[GAP, *entries],
            values_int64s=range(1, len(entries) + 2),
            default_int64=0,
        )
        values = [GAP if each is None else each for each in (default, missing, *entries.values())]
        return graph("Gather", graph.constant(values, dtype), position)

    def _label(self, cell: Cell, labels: Mapping[float, str]) -> str:
        graph, numbers = self._graph, sorted(labels)
        x, *error = (graph.cast(self._vector(each), DOUBLE) for each in cell.args)
        if error and numbers:  # within which a value counts as a level
            gaps = graph("Abs", graph("Sub", graph.as_column(x), graph.constant([numbers])))
            nearest = graph("Gather", graph.constant(numbers), graph("ArgMin", gaps, axis=1, keepdims=0))
            x = graph(
                "Where", graph("LessOrEqual", graph("Abs", graph("Sub", x, nearest)), error[0]), nearest, x
            )
        position = graph(
            "LabelEncoder",
            x,
            domain=ML_DOMAIN,
            keys_tensor=numpy_helper.from_array(np.array([np.inf, *numbers])),  # it needs one key
            values_int64s=range(len(numbers) + 1),
            default_int64=0,
        )
        found = graph("Gather", graph.strings([OTHER, *(labels[each] for each in numbers)]), position)
        return graph("Where", graph("IsNaN", x), graph.strings(GAP), found)

    def _changed(self, cell: Cell, wanted: Wanted) -> str:
        """The string after changes of case and cuts, wherever the result is wanted."""
        if wanted is None:
            raise Unsupported(
                "no standard operator can cut a string or change its case. The result of that can be tested "
                "against quoted texts or encoded, but not measured or compared with another column"
            )
        graph, changes = self._graph, list[Change]()
        while isinstance(cell.node, Map) and cell.node.name in (*CASE_FUNCTIONS, "prefix"):
            name, (cell, *length) = cell.node.name, cell.args
            changes.insert(0, (name, length[0].constant if length else None))
        strings = self._string(cell, None)
        patterns = {
            text: found for text in sorted(wanted) if (found := pattern_of(text, changes)) is not None
        }
        position = self._number_matched(strings, list(patterns.values()))
        found = graph("Gather", graph.strings([OTHER, *patterns]), position)
        return graph("Where", self._is_gap(strings), strings, found)

    def _length(self, strings: str) -> str:
        """Patterns find what is left over after each modulus, and the Chinese remainder theorem the rest."""
        graph, whole, terms = self._graph, math.prod(_MODULI), []
        for modulus in _MODULI:
            patterns = [f".{{{rest}}}" for rest in range(1, modulus)]
            remainder = self._number_matched(strings, patterns, f"(?:.{{{modulus}}})*")
            others = whole // modulus
            terms.append(graph("Mul", remainder, graph.ints(others * pow(others, -1, modulus))))
        length = graph("Mod", reduce(lambda a, b: graph("Add", a, b), terms), graph.ints(whole))
        return graph("Where", self._is_gap(strings), graph.constant(0.0), graph.cast(length, DOUBLE))

    def _number_matched(self, strings: str, patterns: Sequence[str], ending: str = "") -> str:
        """The number, from 1, of the one pattern that each string matches, or 0. Each bit of it takes one match."""
        graph = self._graph
        total = graph("Expand", graph.ints(0), self._rows)
        for bit in (1 << each for each in range(len(patterns).bit_length())):
            for run in _short_runs([each for number, each in enumerate(patterns, 1) if number & bit]):
                matched = graph("RegexFullMatch", strings, pattern=f"(?s)(?:{'|'.join(run)}){ending}")
                total = graph("Add", total, graph("Where", matched, graph.ints(bit), graph.ints(0)))
        return total


def _short_runs(patterns: Sequence[str]) -> Iterator[list[str]]:
    run, size = list[str](), 0
    for pattern in patterns:
        if run and size + len(pattern) > _LONGEST_PATTERN:
            yield run
            run, size = [], 0
        run.append(pattern)
        size += len(pattern)
    yield run
