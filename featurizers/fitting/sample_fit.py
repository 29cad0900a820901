"""A quick fit on a sample of the rows, to show what a spec gives while it is being edited."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.blocks import Block, join_rows, take_rows
from ..core.limits import Limits
from ..core.notices import Notice, Report
from ..core.table import Frame, Table
from ..spec import FitSpec
from ..versions.artifact import dump_version
from ..versions.runtime import Runtime
from ..versions.version import plain
from .fit import fit_version

_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_ROWS = 2000, 500_000, 100
_STRETCHES = 10
_SHOWN_ROWS, _SHOWN_FEATURES = 5, 100


class Preview(NamedTuple):
    sample_rows: int
    width: int
    matching: int  # features whose names hold the search
    features: list[tuple[str, list[Any]]]  # some of those, each with its value in the first rows
    unused_columns: list[str]
    warnings: list[Notice]


def preview_features(
    table: Table, spec: FitSpec, others: Mapping[str, Table], limits: Limits, search: str
) -> Preview:
    """`others` are the datasets that steps name. Only features whose names hold `search` are listed."""
    sample = _Sample(table)
    version = fit_version(sample, spec, limits=limits, datasets=lambda name: _Sample(others[name]))
    runtime, count = Runtime(dump_version(version, limits), limits), min(table.rows, _SHOWN_ROWS)
    inputs, names = runtime.version.inputs, runtime.feature_names
    first_rows = Frame.of_columns(inputs, sample.read([each.name for each in inputs], 0, count), count)
    features = runtime.plan.run(first_rows, Report())
    values = (features.toarray() if runtime.plan.sparse else features).T
    wanted = search.strip().casefold()
    matching = [at for at, name in enumerate(names) if wanted in name.casefold()]
    # Of many features, those that are zero in all these rows say least.
    blank = ~values.any(axis=1)
    shown = sorted(sorted(matching, key=blank.__getitem__)[:_SHOWN_FEATURES])
    listed = [(names[at], plain(values[at])) for at in shown]
    of_the_fit = [each for each in version.warnings if each not in table.warnings]
    return Preview(sample.rows, len(names), len(matching), listed, version.unused_columns, of_the_fit)


class _Sample:
    """Stretches of rows from all over a table, since files are often sorted. The first rows come first."""

    def __init__(self, table: Table) -> None:
        self.inputs, self.read_as, self.check_usable = table.inputs, table.read_as, table.check_usable
        self.warnings = table.warnings
        most = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // sum(each.width for each in table.inputs), _FEWEST_ROWS))
        length, count = (table.rows, 1) if table.rows <= most else (most // _STRETCHES, _STRETCHES)
        starts = np.linspace(0, table.rows - length, count).astype(int).tolist()
        self.rows, self._table = length * count, table
        self._stretches = [(start, start + length) for start in starts]
        self._blocks: dict[str, Block] = {}

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        if unread := [name for name in names if name not in self._blocks]:
            by_column = zip(*(self._table.read(unread, *each) for each in self._stretches), strict=True)
            self._blocks.update(zip(unread, map(join_rows, by_column), strict=True))
        return [take_rows(self._blocks[name], slice(start, stop)) for name in names]
