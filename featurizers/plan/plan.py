"""A version compiled for serving: fixed positions in a workspace of float64 blocks, and no names."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..core.blocks import Block, Floats, Form, Rows, join_rows
from ..core.features import Feature, Register
from ..core.notices import Report
from ..core.table import Frame, Input
from ..profiles.profile import ColumnProfile
from .fusion import Moves, fuse, moved
from .gather import Workspace, compile_fill, compile_gather
from .guard import InputGuard
from .operation import Operation, needed_for

# Rows go through in blocks of about this many cells of the widest operation, which stay in the CPU's cache.
_BLOCK_CELLS = 1 << 18
_MAX_BLOCK_ROWS, _MAX_SPARSE_ROWS = 8192, 65_536
# NumPy's loops run along the rows, so a wide plan takes larger blocks, as far as memory allows.
_EFFICIENT_ROWS, _MAX_BLOCK_CELLS, _MIN_BLOCK_ROWS = 256, 1 << 22, 16

_DENSE: Register = (-1, "dense")
_STRINGS: Register = (-1, "strings")
_VECTORS: Register = (-1, "vectors")


def take_frame(frame: Frame, rows: Rows) -> Frame:
    dense = frame.dense[:, rows]
    return Frame(
        dense.shape[1],
        dense,
        [column.take(rows) for column in frame.strings],
        [column.take(rows) for column in frame.vectors],
        [block[rows] for block in frame.sparse],
    )


class Plan:
    def __init__(
        self,
        inputs: Sequence[Input],
        profiles: Sequence[ColumnProfile],
        operations: Sequence[Operation],
        outputs: Sequence[Feature],
    ) -> None:
        self.width = len(outputs)
        self.sparse = any(feature.form == "sparse" for feature in outputs)
        moves = _places_in_frame(inputs)
        fused = fuse(needed_for(outputs, operations), moves)
        self._guard = InputGuard(inputs, profiles)
        self._runs = [operation.run for operation in fused]
        self._sparse_inputs = [
            (~index, each.form) for index, each in enumerate(inputs) if each.form == "sparse"
        ]
        placed = moved(outputs, moves)
        if self.sparse:
            self._gather = compile_gather(placed, "sparse")
        else:
            self._fill = compile_fill(placed)
        self._block_rows = _rows_per_block(fused)

    def run(self, frame: Frame, report: Report, out: Floats | None = None) -> Block:
        """The frame's features as (rows, features): CSR, or an array in which each feature is contiguous.

        A dense plan writes into `out`, of (features, rows), if that is given.
        """
        rows = frame.rows
        if not self.sparse and out is None:
            out = np.empty((self.width, rows))
        if rows <= self._block_rows:
            return self._run_block(frame, report, out)
        first_row, blocks = report.offset, []
        for start in range(0, rows, self._block_rows):
            report.offset = first_row + start
            span = slice(start, start + self._block_rows)
            blocks.append(
                self._run_block(take_frame(frame, span), report, None if out is None else out[:, span])
            )
        report.offset = first_row
        return join_rows(blocks) if out is None else out.T

    # Overflow is dealt with where it lands, as a missing value with a warning.
    @np.errstate(all="ignore")
    def _run_block(self, frame: Frame, report: Report, out: Floats | None) -> Block:
        frame, rows = self._guard.checked(frame, report), frame.rows
        workspace: Workspace = {_DENSE: frame.dense, _STRINGS: frame.strings, _VECTORS: frame.vectors}
        if frame.sparse:
            workspace.update(zip(self._sparse_inputs, frame.sparse, strict=True))
        for run in self._runs:
            run(workspace, rows, report)
        if out is None:
            return self._gather(workspace, rows)
        self._fill(workspace, out)
        return out.T


def _rows_per_block(operations: Sequence[Operation]) -> int:
    widest = max((operation.dense_width for operation in operations), default=1)
    if not widest:  # text, where each block's distinct words are looked up anew
        return _MAX_SPARSE_ROWS
    fewest = max(min(_EFFICIENT_ROWS, _MAX_BLOCK_CELLS // widest), _MIN_BLOCK_ROWS)
    return min(max(_BLOCK_CELLS // widest, fewest), _MAX_BLOCK_ROWS)


def _places_in_frame(inputs: Sequence[Input]) -> Moves:
    """A frame holds all its dense inputs as one block, and likewise its strings and vectors."""
    moves: Moves = {}
    filled: Counter[Form] = Counter()
    for index, column in enumerate(inputs):
        form = column.form
        if form != "sparse":
            for position in range(column.width):
                moves[(~index, form), position] = ((-1, form), filled[form] + position)
            filled[form] += column.width
    return moves
