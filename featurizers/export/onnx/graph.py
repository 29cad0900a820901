"""Builds an ONNX graph, a node a call."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from ..lowering import Unsupported

DOUBLE, INT64, BOOL, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING
ML_DOMAIN = "ai.onnx.ml"
_MOST_BYTES = 1_900_000_000  # a protocol buffer holds 2 GiB


class Graph:
    """Tensors go by their names, which all start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []
        self._names: Iterator[str] = (f"{prefix}{at}" for at in count())
        self._constants: dict[Any, str] = {}
        self._bytes = 0

    def __call__(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def several(self, operator: str, outputs: int, *inputs: str, **attributes: Any) -> list[str]:
        names = [next(self._names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names

    def constant(self, values: ArrayLike, dtype: Any = np.float64) -> str:
        array = np.asarray(values, dtype)
        key = (array.dtype, array.shape, tuple(array.flat) if dtype is object else array.tobytes())
        if key not in self._constants:
            self._bytes += array.nbytes
            if self._bytes > _MOST_BYTES:
                raise Unsupported("the model would be larger than the 2 GiB that one ONNX file holds")
            self._constants[key] = next(self._names)
            self.initializers.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def ints(self, values: ArrayLike) -> str:
        return self.constant(values, np.int64)

    def strings(self, values: str | Sequence[str]) -> str:
        return self.constant(values, object)

    def cast(self, tensor: str, to: int) -> str:
        return self("Cast", tensor, to=to)

    def columns(self, tensor: str, positions: ArrayLike) -> str:
        """Of a matrix. One position, not in a list, gives a vector."""
        return self("Gather", tensor, self.ints(positions), axis=1)

    def side_by_side(self, matrices: Sequence[str]) -> str:
        return matrices[0] if len(matrices) == 1 else self("Concat", *matrices, axis=1)

    def as_column(self, vector: str) -> str:
        return self("Unsqueeze", vector, self.ints([1]))

    def keep_only(self, output: str) -> None:
        """Drops what the output does not need. ONNX Runtime would log a warning for each such constant."""
        needed, kept = {output}, []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.output):
                kept.append(node)
                bodies = [inner for attribute in node.attribute for inner in attribute.g.node]
                needed.update(*(each.input for each in (node, *bodies)))
        self.nodes = kept[::-1]
        self.initializers = [each for each in self.initializers if each.name in needed]

    def loop(
        self,
        times: int | None,
        again: Callable[[str], str] | None,
        start: str,
        type: int,
        step: Callable[[str, str], str],
    ) -> str:
        """Sets a tensor to `step(turn, tensor)`, so many `times` or for as long as `again(tensor)` holds."""
        first = again(start) if again else self.constant(True, bool)
        outer, self.nodes = self.nodes, []
        turn, going, state = (next(self._names) for _ in range(3))
        result = step(turn, state)
        goes_on = again(result) if again else self("Identity", going)
        value = helper.make_tensor_value_info
        body = helper.make_graph(
            self.nodes,
            next(self._names),
            [value(turn, INT64, []), value(going, BOOL, []), value(state, type, None)],
            [value(goes_on, BOOL, []), value(result, type, None)],
        )
        self.nodes = outer
        return self("Loop", "" if times is None else self.ints(times), first, start, body=body)
