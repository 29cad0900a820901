"""Follows a program forwards, to find which input columns each output feature depends on."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..core.blocks import Ints
from . import primitives
from .nodes import Constant, Gather, Map, Node, Program, places_by_owner

_NONE = 0  # the number of the empty set
_FEATURE_BY_FEATURE = (
    Map,
    primitives.Finite,
    primitives.Label,
    primitives.Bucketize,
    primitives.Lookup,
    primitives.Blank,
    primitives.Prune,
)


def sources_of(program: Program, columns: Sequence[Ints]) -> tuple[list[frozenset[int]], Ints]:
    """Sets of columns, and which of them each output feature has. `columns` numbers each input's features."""
    tracer = _Tracer()
    for load, numbers in zip(program.inputs, columns, strict=True):
        distinct, positions = np.unique(numbers, return_inverse=True)
        singles = [tracer.number_of(frozenset([each])) for each in distinct.tolist()]
        tracer.found[load] = np.array(singles, dtype=np.intp)[positions]
    for node in program.nodes:
        tracer.found[node] = tracer.trace(node)
    used, positions = np.unique(tracer.found[program.outputs[0]], return_inverse=True)
    return [tracer.sets[each] for each in used.tolist()], positions


class _Tracer:
    """Each set is kept once and goes by its number, since the features of a wide block mostly share theirs."""

    def __init__(self) -> None:
        self.sets: list[frozenset[int]] = [frozenset()]
        self.found: dict[Node, Ints] = {}
        self._numbers = {self.sets[_NONE]: _NONE}

    def number_of(self, columns: frozenset[int]) -> int:
        if (number := self._numbers.setdefault(columns, len(self.sets))) == len(self.sets):
            self.sets.append(columns)
        return number

    def trace(self, node: Node) -> Ints:
        args = [self.found[arg] for arg in node.args]
        match node:
            case Gather():
                result = np.empty(node.width, dtype=np.intp)
                for arg, places in zip(args, places_by_owner(node.owners, len(args)), strict=True):
                    result[places] = arg[node.sources[places]]
                return result
            case Map(name="where", args=(Constant() as condition, _, _)):
                return np.broadcast_to(np.where(condition.values, args[1], args[2]), node.width)
            case primitives.Table():
                return np.tile(args[0], len(node.values))
            case primitives.OneHot() if len(node.sizes) == len(args[0]):
                return args[0].repeat(node.sizes)
            case primitives.TreeWalk(trees=trees):
                tested = np.where(trees.is_leaf, _NONE, args[0][trees.feature])
                return self._of_runs(tested, trees.roots)
            case primitives.MatMul() if not isinstance(node.weights, np.ndarray):
                weights: Any = node.weights.tocsc()
                return self._of_runs(args[0][weights.indices], weights.indptr[:-1])
        if isinstance(node, _FEATURE_BY_FEATURE):
            return self._side_by_side(args, node.width)
        # A dense weight of zero counts too, since a gap times zero is a gap.
        return np.full(node.width, self._union(each for arg in args for each in np.unique(arg).tolist()))

    def _side_by_side(self, args: list[Ints], width: int) -> Ints:
        result, *others = [np.broadcast_to(arg, width) for arg in args if arg.any()] or [
            np.full(width, _NONE)
        ]
        for other in others:
            if not np.array_equal(result, other):
                count = len(self.sets)
                pairs, positions = np.unique(result * count + other, return_inverse=True)
                result = np.array([self._union(divmod(pair, count)) for pair in pairs.tolist()])[positions]
        return result

    def _of_runs(self, numbers: Ints, starts: Ints) -> Ints:
        return np.array([self._union(run.tolist()) for run in np.split(numbers, starts[1:])])

    def _union(self, numbers: Iterable[int]) -> int:
        *others, largest = sorted({_NONE, *numbers}, key=lambda number: len(self.sets[number]))
        more = [self.sets[each] for each in others if not self.sets[each] <= self.sets[largest]]
        return self.number_of(self.sets[largest].union(*more)) if more else largest
