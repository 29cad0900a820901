"""The tables that a fold fits on and is scored on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.blocks import Block, Ints, join_rows, take_rows
from ..core.limits import Limits
from ..core.notices import Notice, Report
from ..core.table import Input, Table
from ..errors import FeaturizerError
from ..formats.rows.reader import RowReader


class _Like:
    """A table with another one's columns and readings."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.inputs: Sequence[Input] = table.inputs
        self.read_as: Mapping[str, Any] = table.read_as
        self.warnings: Sequence[Notice] = ()

    def check_usable(self, name: str) -> None:
        self._table.check_usable(name)


class SomeRows(_Like):
    """The rows of a table at some rising positions, at least one."""

    def __init__(self, table: Table, positions: Ints) -> None:
        super().__init__(table)
        self._positions = positions
        self.rows = len(positions)

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        wanted = self._positions[start:stop]
        first, last = int(wanted[0]), int(wanted[-1])
        return [_cut(block, wanted - first) for block in self._table.read(names, first, last + 1)]


class SeparateTestSet(_Like):
    """Other rows, read as a transform would: with the training table's types, and only the columns in use."""

    def __init__(self, training: Table, source: Any, target: str, limits: Limits) -> None:
        super().__init__(training)
        self._source, self._limits = source, limits
        self._blocks: dict[str, Block] = {}
        self.rows = 0
        self._load({target})

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        if unread := set(names) - self._blocks.keys():
            self._load(unread)
        return [_cut(self._blocks[name], slice(start, stop)) for name in names]

    def _load(self, names: set[str]) -> None:
        inputs = [column for column in self.inputs if column.name in names]
        try:
            opened = RowReader(inputs, self.read_as).open(self._source, limits=self._limits)
            frames = [frame for frame, _ in opened.batches(Report())]
        except FeaturizerError as error:
            # The reader's advice names options of a transform, which an evaluation does not have.
            cause = error.errors[0]["detail"] if error.errors else error.detail
            raise type(error)(f"The test set: {cause}", code=error.code, errors=error.errors) from error
        self.rows = sum(frame.rows for frame in frames)
        chunks = zip(*(frame.columns(inputs) for frame in frames), strict=True)
        self._blocks.update(
            (each.name, join_rows(blocks)) for each, blocks in zip(inputs, chunks, strict=True)
        )


def _cut(block: Block, rows: Ints | slice) -> Block:
    taken = take_rows(block, rows)
    # NumPy sums strided data in another order, and a fold's fit must equal a fit of those rows alone.
    return np.ascontiguousarray(taken) if isinstance(taken, np.ndarray) else taken
