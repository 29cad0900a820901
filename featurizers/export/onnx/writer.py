"""Writes each node of a program as a matrix of (rows, features): bool for a test, and otherwise float64."""

from functools import cached_property
from typing import Any

import numpy as np

from ...program import Node, primitives
from ...program.nodes import Constant, Gather, Map, places_by_owner
from ..lowering import Exported, Read, Unsupported
from ..recipes import cuts_of
from .graph import BOOL, DOUBLE, INT64, Graph
from .text import TextWriter

_OPERATORS = {
    **{
        name: name.title()
        for name in ("floor", "sqrt", "exp", "log", "sin", "cos", "tanh", "less", "greater", "equal")
    },
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "negative": "Neg",
    "absolute": "Abs",
    "rint": "Round",
    "is_missing": "IsNaN",
    "where": "Where",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "logical_and": "And",
    "logical_or": "Or",
    "logical_not": "Not",
}
NATIVE = set(_OPERATORS)


class OnnxWriter:
    """`first_input` gives the number of rows."""

    def __init__(self, graph: Graph, program: Exported, first_input: str) -> None:
        self._graph, self._program = graph, program
        self._rows = graph("Shape", first_input, end=1)
        self._tensors: dict[Node, str] = {}
        self._text = TextWriter(graph, program.nodes, self._rows, self._matrix)

    def features(self) -> str:
        for node in self._program.nodes:
            if node.type != "string" and not isinstance(node, Constant):
                with self._program.writing(node):
                    self._tensors[node] = self._write(node)
        return self._numbers(self._program.output)

    def _matrix(self, node: Node) -> str:
        if node not in self._tensors and isinstance(node, Constant):
            self._tensors[node] = self._on_each_row(
                node.values, bool if node.type == "boolean" else np.float64
            )
        return self._tensors[node]

    def _on_each_row(self, values: Any, dtype: Any = np.float64) -> str:
        return self._graph("Expand", self._graph.constant(values, dtype), self._one_column)

    @cached_property
    def _one_column(self) -> str:
        return self._graph("Concat", self._rows, self._graph.ints([1]), axis=0)

    def _numbers(self, node: Node) -> str:
        return self._graph.cast(self._matrix(node), DOUBLE) if node.type == "boolean" else self._matrix(node)

    def _write(self, node: Node) -> str:
        graph = self._graph
        if any(arg.type == "string" for arg in node.args):
            return self._text.numbers_of(node)
        match node:
            case Read(column=column):
                return self._finite(column.name if column.type == "vector" else graph.as_column(column.name))
            case Gather():
                return self._gather(node)
            case Map():
                return self._map(node)
        x = self._numbers(node.args[0])
        match node:
            case primitives.Finite():
                return self._finite(x)
            case primitives.Prune():
                return x
            case primitives.Blank():
                return graph("Where", self._matrix(node.args[1]), graph.constant(np.nan), x)
            case primitives.Bucketize():
                return self._bucketize(x, node)
            case primitives.Table():
                places = graph.cast(x, INT64)
                return graph.side_by_side(
                    [graph("Gather", graph.constant(row), places) for row in node.values]
                )
            case primitives.OneHot():
                zeros = self._on_each_row(np.zeros(node.width + 1))  # the place -1 is the spare last one
                ones = graph("Expand", graph.constant(1.0), graph("Shape", x))
                marked = graph("ScatterElements", zeros, graph.cast(x, INT64), ones, axis=1)
                return graph("Slice", marked, graph.ints([0]), graph.ints([node.width]), graph.ints([1]))
            case primitives.MatMul():
                return self._matmul(x, node.weights)
            case primitives.Reduce():
                return self._reduce(x, node.reduction)
            case primitives.Distances():
                return self._distances(x, node)
            case primitives.TreeWalk():
                return self._leaves(x, node)
        raise Unsupported(f"ONNX has no operator for {type(node).__name__}")

    def _finite(self, x: str) -> str:
        graph = self._graph
        return graph(
            "Where", graph("Less", graph("Abs", x), graph.constant(np.inf)), x, graph.constant(np.nan)
        )

    def _gather(self, node: Gather) -> str:
        graph, parts = self._graph, []
        by_owner = places_by_owner(node.owners, len(node.args))
        for arg, places in zip(node.args, by_owner, strict=True):
            whole, sources = (
                self._matrix(arg) if node.type == "boolean" else self._numbers(arg),
                node.sources[places],
            )
            parts.append(
                whole if np.array_equal(sources, np.arange(arg.width)) else graph.columns(whole, sources)
            )
        joined, order = graph.side_by_side(parts), np.concatenate(by_owner)
        return joined if (np.diff(order) > 0).all() else graph.columns(joined, order.argsort())

    def _map(self, node: Map) -> str:
        if node.name not in _OPERATORS:
            raise Unsupported(f"ONNX has no operator for the function {node.name}")
        operands = []
        for at, arg in enumerate(node.args):
            if node.name.startswith("logical") or (node.name == "where" and at == 0):
                operands.append(self._matrix(arg))
            elif isinstance(arg, Constant) and (
                arg.width > 1 or node.name not in ("add", "subtract", "multiply", "divide", "power")
            ):
                operands.append(self._graph.constant(arg.values))
            else:
                # Also a lone constant. ONNX Runtime would fold it away if it is 0 or 1 as a float32, or round it
                # to one to join it with a MatMul.
                operands.append(self._numbers(arg))
        return self._graph(_OPERATORS[node.name], *operands)

    def _bucketize(self, x: str, node: primitives.Bucketize) -> str:
        """A binary search in each feature's cuts, which are filled up with NaN, since no value passes that."""
        graph, steps = self._graph, max(map(len, node.edges)).bit_length()
        cuts = np.full((node.width, 1 << steps), np.nan)
        for row, edges in zip(cuts, node.edges, strict=True):
            row[: len(edges)] = edges
        table, starts = graph.constant(cuts.ravel()), np.arange(node.width) << steps
        passes = "GreaterOrEqual" if node.closed == "left" else "Greater"
        bins = self._on_each_row(np.zeros(node.width), np.int64)
        for stride in (1 << step for step in reversed(range(steps))):
            cut = graph("Gather", table, graph("Add", bins, graph.ints(starts + stride - 1)))
            bins = graph("Where", graph(passes, x, cut), graph("Add", bins, graph.ints(stride)), bins)
        return graph.cast(bins, DOUBLE)

    def _matmul(self, x: str, weights: Any) -> str:
        graph = self._graph
        if isinstance(weights, np.ndarray):
            return graph("MatMul", x, graph.constant(weights))
        stored = weights.tocoo()
        terms = graph("Mul", graph.columns(x, stored.row), self._on_each_row(stored.data))
        zeros, places = self._on_each_row(np.zeros(weights.shape[1])), self._on_each_row(stored.col, np.int64)
        return graph("ScatterElements", zeros, places, terms, axis=1, reduction="add")

    def _reduce(self, x: str, reduction: primitives.Reduction) -> str:
        graph = self._graph

        def along_rows(operator: str, values: str) -> str:
            return graph(operator, values, graph.ints([1]))

        if reduction == "sum":
            return along_rows("ReduceSum", x)
        if reduction == "any":
            return graph.cast(along_rows("ReduceSum", x), BOOL)
        if reduction == "argmin":
            return graph.cast(graph("ArgMin", x, axis=1), DOUBLE)
        # What these make of NaN is not defined, so they get none.
        gaps, neutral = graph("IsNaN", x), graph.constant(np.inf if reduction == "min" else -np.inf)
        extreme = along_rows(
            "ReduceMin" if reduction == "min" else "ReduceMax", graph("Where", gaps, neutral, x)
        )
        lost = along_rows("ReduceMin" if reduction == "largest" else "ReduceMax", graph.cast(gaps, DOUBLE))
        return graph("Where", graph.cast(lost, BOOL), graph.constant(np.nan), extreme)

    def _distances(self, x: str, node: primitives.Distances) -> str:
        """A feature at a time, since all at once would take (rows, points, features) of memory."""
        graph, points = self._graph, self._graph.constant(node.points.T)

        def add_feature(turn: str, total: str) -> str:
            gaps = graph(
                "Sub", graph.as_column(graph("Gather", x, turn, axis=1)), graph("Gather", points, turn)
            )
            return graph("Add", total, graph("Mul", gaps, gaps))

        return graph.loop(
            node.args[0].width, None, self._on_each_row(np.zeros(node.width)), DOUBLE, add_feature
        )

    def _leaves(self, x: str, node: primitives.TreeWalk) -> str:
        """All rows go down all trees a level at a time."""
        graph, trees = self._graph, node.trees
        cuts, features = graph.constant(cuts_of(trees)), graph.ints(trees.feature)
        left, right = map(graph.ints, trees.children.T)

        def descend(turn: str, nodes: str) -> str:
            values = graph("GatherElements", x, graph("Gather", features, nodes), axis=1)
            over = graph("GreaterOrEqual", values, graph("Gather", cuts, nodes))
            return graph("Where", over, graph("Gather", right, nodes), graph("Gather", left, nodes))

        roots = self._on_each_row(trees.roots, np.int64)
        return graph.cast(graph.loop(int(trees.depths().max()), None, roots, INT64, descend), DOUBLE)
