"""Writes a program as one Python function of a row's values."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.blocks import Strings
from ...core.labels import BOOLEAN_LABELS, label_of
from ...core.notices import Report
from .. import primitives
from ..nodes import Constant, Gather, Map, Node, Program
from ..numpy_backend.gather import DTYPES, dense_filler
from ..numpy_backend.writer import NumpyWriter
from ..script import Script
from .scalars import TEMPLATES, Indicator, Scalar, Whole, expression_of, packed

_MOST_INPUTS = 128
_NARROW = 40  # features, up to which a line each beats one NumPy call
_WORTH_UNPACKING = 4  # the same, for values that are in an array already
_LARGEST = np.finfo(np.float64).max
_MOST_NODES, _LONGEST_LIST = 2000, 1 << 16


def record_function(program: Program) -> Callable[..., Any] | None:
    """It takes each dense and then each string input, and gives the output as (1, features), or None."""
    dense, strings, *others = program.inputs
    if any(each.width for each in others) or dense.width + strings.width > _MOST_INPUTS:
        return None
    return _RecordWriter(program).record_function() if len(program.nodes) <= _MOST_NODES else None


class _RecordWriter(NumpyWriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.script = Script(inf=math.inf, nan=math.nan, copysign=math.copysign, sqrt=math.sqrt, rows=1)
        self.names = {}
        self._scalars: dict[Node, Sequence[Scalar]] = {
            load: [f"input{at}_{position}" for position in range(load.width)]
            for at, load in enumerate(program.inputs)
        }
        self._finite: set[Scalar] = set()  # variables that are known to be neither missing nor infinite
        self._uses_numpy = False

    def record_function(self) -> Callable[..., Any]:
        script, (output,) = self.script, self.program.outputs
        parameters = [str(name) for scalars in self._scalars.values() for name in scalars]
        direct = isinstance(output, Gather) and not output.sparse
        for node in self.program.nodes:
            if not (direct and node is output):
                self.write(node)
        if direct and isinstance(output, Gather):
            result = self._gathered(output, (1, output.width))
        elif output in self._scalars:
            result = packed(script, self._scalars[output], (1, output.width))
        else:
            result = self.block(output) + ("" if output.sparse else ".T.copy()")
        if not self._uses_numpy:
            script.lines.append(f"return {result}")
            return script.function(parameters)
        script.lines.insert(0, f"report = {script.bind(Report)}()")
        script.lines.append(f"return None if report.notices else {result}")
        return np.errstate(all="ignore")(script.function(parameters))

    def write(self, node: Node) -> None:
        if isinstance(node, Constant):
            return
        if not node.sparse and (scalars := self._as_scalars(node)) is not None:
            self._scalars[node] = scalars
        elif (
            isinstance(node, Gather)
            and node.form == "dense"
            and node.type == "number"
            and self._any_scalar(node)
        ):
            self.names[node] = self._gathered(node, (node.width, 1))
        else:
            self._uses_numpy = True
            super().write(node)

    def block(self, node: Node) -> str:
        if node in self._scalars and node not in self.names:
            scalars = self._scalars[node]
            if node.type == "number":
                self.names[node] = packed(self.script, scalars, (node.width, 1))
            elif node.type == "string":
                strings = self.script.bind(Strings)
                self.names[node] = self.script.let(
                    f"[{', '.join(f'{strings}([{each}])' for each in scalars)}]"
                )
            else:
                array, dtype = self.script.bind(np.array), self.script.bind(DTYPES[node.type])
                self.names[node] = self.script.let(
                    f"{array}(({''.join(f'({each},), ' for each in scalars)}), {dtype})"
                )
        return super().block(node)

    def _can_overwrite(self, arg: Node, node: Map) -> bool:
        return arg not in self._scalars and super()._can_overwrite(arg, node)

    def _any_scalar(self, node: Node) -> bool:
        return any(arg in self._scalars and not isinstance(arg, Constant) for arg in node.args)

    def _read(self, node: Node) -> Sequence[Scalar]:
        """A dense or string node's features, taken out of its block if need be."""
        if isinstance(node, Constant):
            return [self.script.bind(value) for value in node.values.tolist()]
        if node not in self._scalars:
            block = self.block(node)
            listed = (
                f"[each.to_list()[0] for each in {block}]"
                if node.type == "string"
                else f"{block}.ravel().tolist()"
            )
            self._scalars[node] = self.script.let_each(node.width, listed)
        return self._scalars[node]

    def _operands(self, node: Node) -> list[str]:
        return [expression_of(each) for each in self._read(node)]

    def _gathered(self, node: Gather, shape: tuple[int, int]) -> str:
        """A dense array of the gather's features, some of which may be scalars and others in blocks."""
        sources = [
            self._read(arg) if arg in self._scalars or isinstance(arg, Constant) else None
            for arg in node.args
        ]
        pairs = zip(node.owners.tolist(), node.sources.tolist(), strict=True)
        array = packed(
            self.script, [((held := sources[owner]) and held[at]) or None for owner, at in pairs], shape
        )
        if in_blocks := [at for at, held in enumerate(sources) if held is None]:
            blocks = ", ".join(
                "None" if held else self.block(arg) for arg, held in zip(node.args, sources, strict=True)
            )
            filler = self.script.bind(dense_filler(node, in_blocks))
            self.script.lines.append(f"{filler}({array}{'.T' if shape[0] == 1 else ''}, {blocks})")
        return array

    def _as_scalars(self, node: Node) -> Sequence[Scalar] | None:
        """The node's features as variables, or None if it is better left to NumPy."""
        in_arrays = [arg for arg in node.args if arg not in self._scalars and not isinstance(arg, Constant)]
        if any(arg.sparse or (arg.width > _WORTH_UNPACKING and arg.type != "string") for arg in in_arrays):
            return None
        match node:
            case Gather():
                return self._gather(node)
            case primitives.Guard():
                return self._guard(node)
            case primitives.OneHot():
                places, starts = self._operands(node.args[0]), (node.sizes.cumsum() - node.sizes).tolist()
                runs = zip(places, starts, node.sizes.tolist(), strict=True)
                return [
                    Indicator(index, place)
                    for index, start, size in runs
                    for place in range(start, start + size)
                ]
            case primitives.Lookup():
                return self._lookup(node)
            case primitives.Label():
                label, words = (
                    self.script.bind(label_of),
                    self.script.bind(BOOLEAN_LABELS if node.boolean else None),
                )
                return [self.script.let(f"{label}({each}, {words})") for each in self._operands(node.args[0])]
            case Map() if node.width <= _NARROW or node.type == "string":
                return self._map_features(node)
        return self._narrow(node) if max(node.width, node.args[0].width) <= _NARROW else None

    def _narrow(self, node: Node) -> Sequence[Scalar] | None:
        script = self.script
        match node:
            case primitives.Finite():
                for each in self._read(node.args[0]):
                    if isinstance(each, str) and each not in self._finite:
                        script.lines.append(f"if {each} - {each} and {each} == {each}: return None")
                return self._read(node.args[0])
            case primitives.Bucketize() if sum(map(len, node.edges)) <= _LONGEST_LIST:
                search = script.bind(bisect_right if node.closed == "left" else bisect_left)
                pairs = zip(node.edges, self._operands(node.args[0]), strict=True)
                return [script.let(f"{search}({script.bind(cuts.tolist())}, {each})") for cuts, each in pairs]
            case primitives.Table() if node.values.size <= _LONGEST_LIST:
                rows, places = (
                    [script.bind(row) for row in node.values.tolist()],
                    self._operands(node.args[0]),
                )
                return [script.let(f"{row}[{place}]") for row in rows for place in places]
            case primitives.Reduce(reduction="any"):
                return [script.let(" or ".join(self._operands(node.args[0])))]
            case primitives.Reduce(reduction="min" | "max" | "largest"):
                template = TEMPLATES[{"min": "minimum", "max": "maximum", "largest": "fmax"}[node.reduction]]
                result, *rest = self._operands(node.args[0])
                for each in rest:
                    result = script.let(template.format(result, each))
                return [result]
        return None

    def _gather(self, node: Gather) -> Sequence[Scalar]:
        sources = [
            [Whole(str(each)) for each in self._read(arg)] if arg.type != node.type else self._read(arg)
            for arg in node.args
        ]
        return [
            sources[owner][at] for owner, at in zip(node.owners.tolist(), node.sources.tolist(), strict=True)
        ]

    def _guard(self, node: primitives.Guard) -> Sequence[Scalar]:
        script, names = self.script, self._operands(node.args[0])
        for name, low, high, complete in zip(
            names, node.low.tolist(), node.high.tolist(), node.complete, strict=True
        ):
            if node.type == "string":
                script.lines += [f"if {name} is None: return None"] * bool(complete)
                continue
            # An infinity is beyond any range, also one that is open or unknown.
            low, high = (
                script.bind(float(each)) for each in (np.fmax(low, -_LARGEST), np.fmin(high, _LARGEST))
            )
            beyond = f"not {low} <= {name} <= {high}" if complete else f"{name} < {low} or {name} > {high}"
            script.lines.append(f"if {beyond}: return None")
            self._finite.update([name] * bool(complete))
        return names

    def _lookup(self, node: primitives.Lookup) -> Sequence[Scalar]:
        script, found = self.script, []
        for text, table, default in zip(
            self._operands(node.args[0]), node.tables, node.defaults, strict=True
        ):
            # A table of strings may hold None, so `...` stands for an unseen key.
            otherwise = script.bind(default) if node.columns is None else "..."
            found.append(script.let(f"{script.bind(table.get)}({text}, {otherwise})"))
            script.lines += [f"if {found[-1]} is ...: return None"] * (node.columns is not None)
        return found

    def _map_features(self, node: Map) -> Sequence[Scalar]:
        script, columns = self.script, []
        for at, arg in enumerate(node.args):
            converts = node.name == "where" and at and node.type == "number" and arg.type != "number"
            scalars = [Whole(str(each)) for each in self._read(arg)] if converts else self._read(arg)
            columns.append([expression_of(each) for each in scalars] * (node.width // arg.width))
        features = list(zip(*columns, strict=True))
        if any(arg.type == "string" for arg in node.args):
            function = script.bind(node.function.apply)
            return [script.let(f"{function}({', '.join(each)})") for each in features]
        if node.name not in TEMPLATES:
            self._uses_numpy, array = True, script.bind(np.array)
            arrays = ", ".join(f"{array}(({', '.join(each)},), float)" for each in columns)
            return script.let_each(node.width, f"{script.bind(node.function.apply)}({arrays}).tolist()")
        return [self._map_feature(node, each) for each in features]

    def _map_feature(self, node: Map, operands: Sequence[str]) -> Scalar:
        template, last = TEMPLATES[node.name], node.args[-1]
        if operands[0] in self._finite and node.name == "fill":
            return operands[0]
        if operands[0] in self._finite and node.name == "unless_missing" and last.type != "number":
            return Whole(operands[1])
        if node.name == "divide" and isinstance(last, Constant) and last.values.all():
            template = "{0} / {1}"
        return self.script.let(template.format(*operands))
