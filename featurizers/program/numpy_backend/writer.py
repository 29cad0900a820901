"""Writes a program as one Python function, with a NumPy call for each node."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.blocks import with_values
from ..nodes import Constant, Gather, Map, Node, Program
from ..primitives import Distances, MatMul, Reduce, Table
from ..script import Script
from .gather import dense_filler, gather_kernel, scattered
from .kernels import kernel_of, string_kernel

_LONGER_THAN_A_TILE = 256  # features, beyond which a tile has fewer rows than that


class NumpyWriter:
    """A dense node is an array of (features, rows). A sparse `Map` is only the values of its argument's pattern."""

    def __init__(self, program: Program) -> None:
        self.program, self.script = program, Script()
        self.names = {node: f"input{at}" for at, node in enumerate(program.inputs)}
        self._patterns: dict[Node, Node] = {}
        self._last_users = {arg: node for node in program.nodes for arg in node.args}
        # Others may give a view of their argument, or the argument itself.
        self._shared = {
            arg for node in program.nodes if not isinstance(node, Map | Reduce) for arg in node.args
        }.union(program.outputs)

    def function(self, fills: bool) -> Callable[..., Any]:
        """It takes the number of rows, a report, the inputs and, if it `fills`, the zeros to write into."""
        script, outputs = self.script, self.program.outputs
        parameters = ["rows", "report", *self.names.values(), *["out"] * fills]
        last = outputs[0]
        direct = last if fills and isinstance(last, Gather) else None
        by_places = scattered(direct) if direct else []
        read_elsewhere = {arg for node in self.program.nodes if node is not direct for arg in node.args}
        for node in self.program.nodes:
            if node is not direct and (node not in by_places or node in read_elsewhere):
                self.write(node)
        if direct:
            blocks = [self.block(arg.args[0] if arg in by_places else arg) for arg in direct.args]
            script.lines.append(
                f"{script.bind(dense_filler(direct, None, by_places))}(out, {', '.join(blocks)})"
            )
        elif fills:
            script.lines.append(f"out[:] = {self.block(last)}")
        else:
            script.lines.append(f"return ({''.join(f'{self.block(each)}, ' for each in outputs)})")
        return script.function(parameters)

    def write(self, node: Node) -> None:
        if isinstance(node, Constant):
            return
        if not isinstance(node, Map):
            kernel = gather_kernel(node) if isinstance(node, Gather) else kernel_of(node)
            expression = self._call(kernel, node, "rows" if isinstance(node, Gather) else "report")
        elif any(arg.type == "string" for arg in node.args):
            expression = self._call(string_kernel(node), node, "rows")
        else:
            expression = self._map(node)
        self.names[node] = self.script.let(expression)
        for arg in dict.fromkeys(node.args):
            if self._ends_at(arg, node) and arg.form == "dense" and arg.width > _LONGER_THAN_A_TILE:
                self.script.lines.append(f"{self.block(arg)} = None")

    def block(self, node: Node) -> str:
        """An expression for the node's block."""
        if isinstance(node, Constant):
            return self.script.bind(node.values[:, None])
        if (pattern := self._patterns.get(node)) is not None:
            return f"{self.script.bind(with_values)}({self.block(pattern)}, {self.names[node]})"
        return self.names[node]

    def _call(self, kernel: Callable[..., Any], node: Node, first: str) -> str:
        return f"{self.script.bind(kernel)}({', '.join([first, *map(self.block, node.args)])})"

    def _map(self, node: Map) -> str:
        if node.sparse:
            (self._patterns[node],) = {self._patterns.get(arg, arg) for arg in node.args if arg.sparse}
        operands = [self._operand(arg, node) for arg in node.args]
        if isinstance(node.function.apply, np.ufunc):
            whole = [arg for arg in node.args if arg.width == node.width and not isinstance(arg, Constant)]
            if spare := [arg for arg in whole if self._can_overwrite(arg, node)]:
                operands.append(f"out={operands[node.args.index(spare[0])]}")
            elif node.type == "index":  # bins come as bytes
                operands.append(f"dtype={self.script.bind(np.dtype(np.intp))}")
            elif not whole and node.width > _LONGER_THAN_A_TILE:
                operands.append("order='F'")
        return f"{self.script.bind(node.function.apply)}({', '.join(operands)})"

    def _operand(self, arg: Node, node: Map) -> str:
        if isinstance(arg, Constant) and arg.width == 1:
            return self.script.bind(arg.values.reshape(()))
        if not node.sparse:
            return self.block(arg)
        if arg.sparse:
            return self.names[arg] if arg in self._patterns else f"{self.block(arg)}.data"
        pattern = self.block(self._patterns[node])
        if isinstance(arg, Constant):
            return f"{self.script.bind(arg.values)}.take({pattern}.indices)"
        assert arg.width == 1, "beside a sparse block, a dense one has one value a row"
        return f"{self.block(arg)}[0].repeat({pattern}.indptr[1:] - {pattern}.indptr[:-1])"

    def _ends_at(self, arg: Node, node: Node) -> bool:
        return self._last_users[arg] is node and arg not in self._shared and not isinstance(arg, Constant)

    def _can_overwrite(self, arg: Node, node: Map) -> bool:
        fresh = isinstance(arg, Map) or (isinstance(arg, Distances | MatMul | Table) and not arg.sparse)
        alike = arg.type == node.type == "number" and arg.sparse == node.sparse
        return fresh and alike and self._ends_at(arg, node)
