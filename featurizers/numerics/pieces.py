"""Bounds the memory of a kernel whose work a row is wider than its input and its output."""

from ..core.blocks import Block, row_count, take_rows

_PIECE_CELLS = 1 << 15  # small enough to stay in cache


def pieces_of(block: Block, cells_per_row: int) -> list[Block]:
    """The block cut into runs of rows, so that work of this size a row stays bounded."""
    rows, step = row_count(block), max(_PIECE_CELLS // cells_per_row, 1)
    if rows <= step:
        return [block]
    return [take_rows(block, slice(first, first + step)) for first in range(0, rows, step)]
