"""A training table, read into memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.blocks import Block, Floats, as_one_view, take_rows
from ...core.collector import collector_paused
from ...core.limits import DEFAULT_LIMITS, Limits
from ...core.notices import Notice
from ...core.table import Input, Table
from ..cells.raw import prepare
from ..options import DEFAULT_OPTIONS, ReadOptions
from ..sources import Context, open_source


@dataclass(frozen=True)
class MemoryTable:
    rows: int
    inputs: Sequence[Input]
    read_as: Mapping[str, Any]
    warnings: Sequence[Notice]
    doubts: Mapping[str, Notice]
    blocks: Mapping[str, Block]
    _views: dict[tuple[int, ...], Floats | None] = field(default_factory=dict, init=False)

    def check_usable(self, name: str) -> None:
        if name in self.doubts:
            from ..detection.inference import refusal

            raise refusal(self.doubts[name])

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        rows = slice(start, stop)
        # NumPy sums strided data in another order, and a fit must not depend on the source's layout.
        return [
            np.ascontiguousarray(each[:, rows]) if type(each) is np.ndarray else take_rows(each, rows)
            for each in map(self.blocks.__getitem__, names)
        ]

    def read_numbers(self, positions: tuple[int, ...], start: int, stop: int) -> Floats:
        """Columns of single numbers as one block, which for a matrix takes one copy and not one a column."""
        if positions not in self._views:
            self._views[positions] = as_one_view(self._numbers(positions))
        if (view := self._views[positions]) is not None:
            return view[:, start:stop].copy()
        joined = np.empty((len(positions), min(stop, self.rows) - start))
        return np.concatenate([each[:, start:stop] for each in self._numbers(positions)], out=joined)

    def _numbers(self, positions: Sequence[int]) -> list[Any]:
        return [self.blocks[self.inputs[at].name] for at in positions]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the views, which would be copied."""
        return MemoryTable, (self.rows, self.inputs, self.read_as, self.warnings, self.doubts, self.blocks)


@collector_paused()
def read_table(source: Any, options: ReadOptions = DEFAULT_OPTIONS, limits: Limits = DEFAULT_LIMITS) -> Table:
    """Read records, columns, a data frame, an Arrow table, a matrix or a file.

    >>> table = read_table([{"zip": "02139", "rent": "$1,200"}, {"zip": "10001", "rent": None}])
    >>> [column.type for column in table.inputs], table.read(["rent"], 0, 2)
    (['category', 'number'], [array([[1200.,   nan]])])
    """
    from ..detection.inference import Conversion, Survey, no_rows  # needs pyarrow, which a transform may not

    opened = open_source(source, Context(options, limits))
    survey = Survey(opened, options)
    rows, raws = opened.whole()
    if not rows:
        raise no_rows()
    survey.check_options()
    columns = list(map(prepare, raws))
    survey.add(columns, rows)
    conversion = Conversion(survey)
    blocks = conversion.read(columns, rows)
    read_as, warnings = conversion.finish()
    by_name = dict(zip(opened.names, blocks, strict=True))
    return MemoryTable(rows, conversion.inputs, read_as, warnings, conversion.doubts, by_name)
