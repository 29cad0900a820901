"""Warns where the bin of a value depends on whether it came as float32.

As a float32, 0.7 is 0.699999988, which lies below the edge 0.7. An edge that was learned from float32 values
has the opposite fault: 0.1 lies below the edge 0.100000001.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from ..core.blocks import Floats, Ints
from ..core.notices import Report
from ..core.unjoined import Unjoined
from ..program import Node, Program
from ..program.nodes import Constant, Gather, Map, places_by_owner
from ..program.primitives import Bucketize, Finite

_PROBED_ROWS = 16
# Whether a value that equals the edge goes with those above it.
_COMPARISONS = {"less": True, "greater_equal": True, "less_equal": False, "greater": False}
# These pass on one of their last two arguments unchanged, as when gaps are filled or values clipped.
_CHOICES = ("where", "fill", "minimum", "maximum")


class Float32Edges:
    """`names` has the column of each feature of the program's first input, which is the dense one."""

    def __init__(self, program: Program, names: Sequence[str]) -> None:
        self._names = names
        self._wide = np.zeros(program.inputs[0].width, dtype=bool)  # where a float64 value is in doubt
        doubtful: dict[int, list[float]] = {}
        for origins, edges, closed_left in _cuts(program):
            narrow = _as_float32(edges)
            learned = (narrow == edges) & (np.modf(narrow * 1024)[0] != 0)  # 0.5 is the same in both
            twins = narrow.copy()
            twins[learned] = edges[learned].astype(np.float32).astype(str).astype(np.float64)
            # The edge 0.30000000000000004 has 0.3 below it, and the float32 of 0.3 above it.
            with np.errstate(over="ignore"):
                rounded = edges.round(9)
            others = np.where(_as_float32(rounded) == narrow, rounded, edges)
            is_above = np.greater_equal if closed_left else np.greater
            sides = [is_above(each, edges) for each in (twins, edges, others)]
            crosses = (origins >= 0) & ((sides[0] != sides[1]) | (~learned & (sides[0] != sides[2])))
            self._wide[origins[crosses & learned]] = True
            for origin, twin in zip(origins[crosses].tolist(), twins[crosses].tolist(), strict=True):
                doubtful.setdefault(origin, []).append(twin)
        self._doubtful, self._positions = doubtful, np.array(list(doubtful), dtype=np.intp)
        self.values = frozenset(chain.from_iterable(doubtful.values()))

    def check(self, dense: Floats | Unjoined, report: Report) -> None:
        feature: Callable[[int], Floats]
        if isinstance(dense, Unjoined):
            count, first_rows, feature = dense.rows, dense.joined(slice(_PROBED_ROWS)), dense.feature
        elif dense.size <= 256 and self.values.isdisjoint(dense.ravel().tolist()):
            return
        else:
            count, first_rows, feature = dense.shape[1], dense[:, :_PROBED_ROWS], dense.__getitem__
        head = first_rows[self._positions]
        is_narrow = ((_as_float32(head) == head) | np.isnan(head)).all(axis=1)
        is_few = count <= _PROBED_ROWS  # so few rows may come from anywhere
        for at in self._positions[is_narrow | self._wide[self._positions] | is_few].tolist():
            rows = np.isin(values := feature(at), self._doubtful[at])
            if rows.any():
                name, value = self._names[at], values[rows.argmax()]
                detail = (
                    f"{name!r} has {np.float32(value)!s}, which falls on one side of an edge as a float32 and on "
                    "the other as a float64. Send the column in the precision that the edge was made for."
                )
                report.add("float32_edge", name, rows, detail)


def _as_float32(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def _cuts(program: Program) -> Iterator[tuple[Ints, Floats, bool]]:
    """Each set of edges, with the input feature that each cuts, or -1 if its values were changed before."""
    origins: dict[Node, Ints] = {program.inputs[0]: np.arange(program.inputs[0].width)}

    def origins_of(node: Node) -> Ints:
        return origins[node] if node in origins else np.full(node.width, -1)

    for node in program.nodes:
        if origins.keys().isdisjoint(node.args):
            continue
        if isinstance(node, Finite):
            origins[node] = origins[node.args[0]]
        elif isinstance(node, Gather):
            origins[node] = np.empty(node.width, dtype=np.intp)
            for arg, places in zip(node.args, places_by_owner(node.owners, len(node.args)), strict=True):
                origins[node][places] = origins_of(arg)[node.sources[places]]
        elif isinstance(node, Bucketize):
            sizes = list(map(len, node.edges))
            yield origins[node.args[0]].repeat(sizes), np.concatenate(node.edges), node.closed == "left"
        elif isinstance(node, Map) and node.name in _CHOICES:
            first, second = (np.broadcast_to(origins_of(each), node.width) for each in node.args[-2:])
            origins[node] = np.where(first >= 0, first, second)
        elif isinstance(node, Map) and node.name in _COMPARISONS:
            for is_mirrored, (values, edge) in enumerate((node.args, node.args[::-1])):
                if isinstance(edge, Constant):
                    cut, edges = np.broadcast_arrays(origins[values], edge.values.astype(np.float64))
                    yield cut, edges, _COMPARISONS[node.name] != is_mirrored
