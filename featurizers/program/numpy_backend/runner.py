"""Runs a program on any number of rows, in tiles that stay in the CPU's cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Block, Floats, join_rows, stop_buffering, take_rows
from ...core.notices import Report
from ...core.unjoined import Unjoined
from .. import ops
from ..nodes import Constant, Node, Program
from ..primitives import Distances, MatMul, Opaque, Reduce, TreeWalk
from .writer import NumpyWriter

_TILE_CELLS = 1 << 19  # of the widest node
# Longer than NumPy's buffers. At a power of two, a row's features would compete for one set of the cache.
_MAX_TILE_ROWS = 8208
_MAX_SPARSE_ROWS = 65_536  # a tile of texts looks its distinct words up anew
# Most loops run along the rows, so a wide program takes larger tiles, as far as memory allows.
_EFFICIENT_ROWS, _MAX_TILE_CELLS, _MIN_TILE_ROWS = 256, 1 << 22, 16
_MATRIX_TILE_CELLS = 1 << 17
_ROW_MAJOR_CELLS = 1 << 16  # loops over distances and leaves run along the features, and need no such help


class Runner:
    def __init__(self, program: Program, fills: bool = False) -> None:
        """With `fills`, the program's one dense output is written into an array that the caller gives."""
        function = NumpyWriter(program).function(fills)

        def unbuffered(rows: int, *arguments: Any) -> Any:
            stop_buffering(rows if rows >= _EFFICIENT_ROWS else self.widest)
            return function(rows, *arguments)

        has_sums = any(isinstance(node, Reduce | MatMul | Distances | Opaque) for node in program.nodes)
        self._run = np.errstate(all="ignore")(function if has_sums else unbuffered)
        nodes = [node for node in program.nodes if not isinstance(node, Constant)]
        self.widest = max((_cells(node) for node in nodes), default=1) or 1
        fewest = max(min(_EFFICIENT_ROWS, _MAX_TILE_CELLS // self.widest), _MIN_TILE_ROWS)
        self.tile_rows = min(
            max(_TILE_CELLS // self.widest, fewest),
            _MAX_SPARSE_ROWS if any(node.sparse for node in nodes) else _MAX_TILE_ROWS,
            *(max(_ROW_MAJOR_CELLS // _row_major_cells(node), 1) for node in nodes),
        )
        # A wide matrix needs no turning over, on its way in or out: loops can run along its features instead.
        is_wide = fills and not has_sums and program.inputs[0].width >= _EFFICIENT_ROWS
        self._matrix_rows = max(_MATRIX_TILE_CELLS // self.widest, _MIN_TILE_ROWS) if is_wide else None

    def run(self, blocks: Sequence[Block], rows: int, report: Report, tiled: bool = True) -> Sequence[Block]:
        """A block for each of the program's outputs, given one for each of its inputs."""
        if (rows <= self.tile_rows or not tiled) and not (blocks and type(blocks[0]) is Unjoined):
            outputs: Sequence[Block] = self._run(rows, report, *blocks)
            return outputs
        tiles = [self._run(count, report, *tile) for _, count, tile in self._tiles(blocks, rows, report)]
        return [join_rows(each) for each in zip(*tiles, strict=True)]

    def fill(self, out: Floats, blocks: Sequence[Block], rows: int, report: Report) -> None:
        """`out` is zeros of (features, rows), with any strides."""
        if rows <= self.tile_rows and type(blocks[0]) is not Unjoined:
            self._run(rows, report, *blocks, out)
            return
        for span, count, tile in self._tiles(blocks, rows, report):
            self._run(count, report, *tile, out[:, span])

    def _tiles(
        self, blocks: Sequence[Block], rows: int, report: Report
    ) -> Iterator[tuple[slice, int, list[Block]]]:
        """Only the first block may be `Unjoined`."""
        first_row, (first, *others) = report.offset, blocks
        size = self.tile_rows
        take_first: Callable[[slice], Block] = partial(take_rows, first)
        if isinstance(first, Unjoined):
            take_first = first.joined
            if self._matrix_rows and first.is_matrix:
                size, take_first = self._matrix_rows, first.as_they_lie
        for start in range(0, rows, size):
            report.offset, span = first_row + start, slice(start, min(start + size, rows))
            yield span, span.stop - start, [take_first(span), *(take_rows(block, span) for block in others)]
        report.offset = first_row


def evaluate(formula: Callable[[Node], Node], block: Floats) -> NDArray[Any]:
    """A formula's value on a dense block, for a fit that needs what its own transform will give.

    >>> evaluate(lambda x: (x - [1.0, 2.0]) / 2, np.array([[3.0, 5.0], [2.0, 4.0]]))
    array([[1., 2.],
           [0., 1.]])
    """
    x = ops.load("dense", len(block))
    runner = Runner(Program([x], [formula(x)]))
    result: NDArray[Any] = runner.run([block], block.shape[1], Report(), runner.widest > len(block))[0]
    return result


def _cells(node: Node) -> int:
    return max(node.width if node.form == "dense" else 0, _row_major_cells(node))


def _row_major_cells(node: Node) -> int:
    if isinstance(node, Opaque):
        return node.cells
    return node.width if isinstance(node, Distances | TreeWalk) else 1
