"""A version as the program that a target runs, and the refusal of what the target cannot."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from ..core.features import Register
from ..core.labels import number_label
from ..core.table import Input
from ..errors import Fault, FeaturizerError
from ..formats.cells.values import CellReader
from ..program import Node, Program, ops
from ..program.nodes import Map
from ..program.primitives import Opaque
from ..program.registers import Places, collect
from ..step import Step
from ..training.stages import needed_for
from ..versions.version import Version
from .edges import EdgeKeeper
from .recipes import RECIPES


class CannotExport(FeaturizerError):
    """The target cannot give a version's features exactly."""

    code = "cannot_export"


class Unsupported(Exception):
    """A back end meets what it cannot write. The message completes "The step cannot be exported, because ..."."""


@dataclass(frozen=True, eq=False, repr=False)
class Read(Node):
    """A typed input column. Infinities are missing, and strings are as the reader leaves them."""

    column: Input


class Exported:
    """`native` names the functions that the target has. Others are spelled out, where there is a recipe."""

    def __init__(self, version: Version, target: str, native: Collection[str]) -> None:
        self._target, self._native = target, native
        self._keep_edges, self._spell_out = _Rewriter(EdgeKeeper()), _Rewriter(self._spelled_out)
        self._steps: list[Step] = []
        self._ends: list[int] = []  # for each of the steps, the serial number at which its nodes end
        places: Places = {
            Register(~at, each.form, each.width): (_read(each), range(each.width))
            for at, each in enumerate(version.inputs)
        }
        for operation in needed_for(version.assembly.outputs, version.operations):
            for register, node in zip(operation.writes, operation.lower(places), strict=True):
                places[register] = node, range(node.width)
                self._rewritten(node)
            self._steps.append(operation.step)
            self._ends.append(Node((), 0).serial)
        self.output = self._rewritten(collect(version.assembly.outputs, "dense", places))
        self.nodes = Program([], [self.output]).nodes
        for node in self.nodes:
            if isinstance(node, Opaque):
                raise self._refusal(
                    node, "it runs as a NumPy function, which other runtimes cannot look into"
                )

    @contextmanager
    def writing(self, node: Node) -> Iterator[None]:
        """Names the node's step in a refusal."""
        try:
            yield
        except Unsupported as reason:
            raise self._refusal(node, str(reason)) from None

    def _refusal(self, node: Node, reason: str) -> CannotExport:
        step = self._steps[min(bisect_left(self._ends, node.serial), len(self._steps) - 1)]
        detail = (
            f"The step {step.name!r} ({step.kind}) cannot be exported to {self._target}, because {reason}. "
            "Fit a version without it, or use `transform`."
        )
        return CannotExport(detail, errors=[Fault(detail=detail, step=step.name or step.kind)])

    def _rewritten(self, node: Node) -> Node:
        return self._spell_out(self._keep_edges(node))

    def _spelled_out(self, node: Node) -> Node:
        if isinstance(node, Map) and node.name not in self._native and node.name in RECIPES:
            is_numeric = all(arg.type != "string" for arg in node.args)
            return self._spell_out(RECIPES[node.name](*node.args)) if is_numeric else node
        return node


class _Rewriter:
    """Applies a rule to each node once, from the inputs on. The rule gets the node with its new arguments."""

    def __init__(self, rule: Callable[[Node], Node]) -> None:
        self._rule = rule
        self._done: dict[Node, Node] = {}

    def __call__(self, root: Node) -> Node:
        for node in self._new_under(root):
            args = tuple(self._done[arg] for arg in node.args)
            result = self._done[node] = self._rule(node if args == node.args else replace(node, args=args))
            self._done[result] = result
        return self._done[root]

    def _new_under(self, root: Node) -> Sequence[Node]:
        found, pending = set(), [root]
        while pending:
            if (node := pending.pop()) not in found and node not in self._done:
                found.add(node)
                pending += node.args
        return sorted(found, key=attrgetter("serial"))


def _read(column: Input) -> Node:
    """The column, with the markers of the fit's `missing` option made missing."""
    reader, like = CellReader(column), ops.load(column.form, column.width)
    node: Node = Read((), column.width, column, type=like.type)
    if column.form == "strings":
        for marker in sorted({*reader.markers, *map(number_label, reader.marked_numbers)} - {""}):
            node = ops.where(ops.equal(node, [marker]), np.array([None]), node)
    elif column.type != "vector":
        for number in sorted(reader.marked_instants if column.type == "datetime" else reader.marked_numbers):
            node = ops.where(ops.equal(node, number), np.nan, node)
    return node
