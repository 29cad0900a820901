"""One reading of a dataset on disk: typed columns in Parquet, and a JSON description beside them.

Parquet columns are named by position. Numbers, booleans and instants are float64 with NaN for a missing value,
categories and text are strings, and vectors are lists. In a wide table the float64 columns share one list
column, `packed`, since Parquet is slow with thousands of columns.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.blocks import Block, Floats, Strings, Vectors
from ...core.table import Input
from ..cells.arrays import Text, prepare_arrow, whole_array
from ..cells.dates import date_label
from ..cells.numbers import EXACT_INTEGERS

SCALARS = ("number", "boolean", "datetime")
_WIDE = 500
_COUNTED_LEVELS = 1000
_LISTED_LEVELS = 10
_SHOWN_CHARACTERS = 200


def to_arrow(column: Input, block: Block) -> Any:
    if column.type in SCALARS:
        return pa.array(block[0])
    if column.form == "strings":
        values = pa.array(block[0].values, pa.large_string())
        return values if block[0].codes is None else values.take(block[0].codes)
    if column.length is None:
        return pa.LargeListArray.from_arrays(block[0].offsets.astype(np.int64), block[0].values)
    return _lists(block.T)


def _lists(matrix: Floats) -> Any:
    return pa.LargeListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def _from_arrow(column: Input, array: Any) -> Block:
    array = whole_array(array)
    if column.type in SCALARS:
        return array.to_numpy()[None]
    if column.type == "text":
        return [Strings(array.to_pylist())]
    if column.type == "category":
        values, codes = Text(array).distinct
        return [Strings(values.to_pylist(), codes)]
    vectors: Vectors = prepare_arrow(array)
    if column.length is None:
        return [vectors]
    return np.ascontiguousarray(vectors.values.reshape(-1, column.length).T)


class TableWriter:
    """Writes each batch as a row group, and keeps a profile of the columns."""

    def __init__(self, path: Path, inputs: Sequence[Input]) -> None:
        self._path, self._inputs = path, inputs
        self._writer: Any = None
        self.groups: list[int] = []
        self._scalars = [position for position, column in enumerate(inputs) if column.type in SCALARS]
        self.packed = self._scalars if len(self._scalars) > _WIDE else []
        self._others = [position for position, column in enumerate(inputs) if column.type not in SCALARS]
        self._missing = np.zeros(len(inputs), dtype=np.int64)
        self._low, self._high = np.full((2, len(self._scalars)), np.nan)
        self._total, self._finite = np.zeros((2, len(self._scalars)))
        self._whole = np.array([inputs[at].type == "number" for at in self._scalars], dtype=bool)
        self._levels: dict[int, Counter[str]] = {
            position: Counter() for position in self._others if inputs[position].type == "category"
        }

    def write(self, blocks: Sequence[Block], rows: int) -> None:
        numbers = np.concatenate([np.empty((0, rows)), *(blocks[position] for position in self._scalars)])
        self._tally_numbers(numbers)
        for position in self._others:
            self._tally(position, blocks[position])
        apart = self._others if self.packed else range(len(blocks))
        arrays = {str(position): to_arrow(self._inputs[position], blocks[position]) for position in apart}
        table = pa.table({**arrays, "packed": _lists(numbers.T)} if self.packed else arrays)
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self._path,
                table.schema,
                # Measured floats hardly shrink, and a fit reads them many times.
                compression={str(position): "snappy" for position in self._others} or "none",
                use_dictionary=[str(at) for at in self._others if self._inputs[at].type == "category"],
                write_statistics=False,
                store_schema=False,
            )
        self._writer.write_table(table, row_group_size=rows)
        self.groups.append(rows)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _tally_numbers(self, numbers: Floats) -> None:
        finite = np.isfinite(numbers)
        self._missing[self._scalars] += np.isnan(numbers).sum(axis=1)
        self._finite += finite.sum(axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            self._total += numbers.sum(axis=1, where=finite)
        whole = numbers[self._whole]
        self._whole[self._whole] = ~((np.floor(whole) < whole) | (np.abs(whole) > EXACT_INTEGERS)).any(axis=1)
        self._low = np.fmin(self._low, np.fmin.reduce(numbers, axis=1))
        self._high = np.fmax(self._high, np.fmax.reduce(numbers, axis=1))

    def _tally(self, position: int, block: Block) -> None:
        missing = np.isnan(block).all(axis=0) if isinstance(block, np.ndarray) else block[0].missing()
        self._missing[position] += np.count_nonzero(missing)
        if (levels := self._levels.get(position)) is None:
            return
        strings: Strings = block[0]
        codes = np.arange(len(strings)) if strings.codes is None else strings.codes
        for value, count in zip(strings.values, np.bincount(codes).tolist(), strict=False):
            if count and value is not None:
                levels[value] += count
                if len(levels) > _COUNTED_LEVELS:
                    del self._levels[position]
                    return

    def profile(self) -> list[dict[str, Any]]:
        """For each column its missing cells, and its range and mean or its commonest values."""
        columns: list[dict[str, Any]] = [{"missing": count} for count in self._missing.tolist()]
        means = self._total / np.maximum(self._finite, 1)
        for position, finite, *found in zip(
            self._scalars, self._finite, self._low, self._high, means, strict=True
        ):
            spell = date_label if self._inputs[position].type == "datetime" else float
            for key, value in zip(("min", "max", "mean"), found, strict=True):
                columns[position][key] = spell(float(value)) if finite and np.isfinite(value) else None
        for position in np.array(self._scalars, dtype=int)[self._whole]:
            columns[position]["whole"] = True
        for position, levels in self._levels.items():
            top = [
                {"value": value[:_SHOWN_CHARACTERS], "count": count}
                for value, count in levels.most_common(_LISTED_LEVELS)
            ]
            columns[position].update(distinct=len(levels), top=top)
        return columns


class TableFile:
    """Reads ranges of rows. It holds no open file between reads, so that threads can share it."""

    def __init__(
        self, path: Path, inputs: Sequence[Input], groups: Sequence[int], packed: Sequence[int]
    ) -> None:
        self._path, self._inputs = path, inputs
        self._starts = np.cumsum([0, *groups])
        self._slots = {position: slot for slot, position in enumerate(packed)}
        self._metadata = pq.read_metadata(path)

    def read(self, positions: Sequence[int], start: int, stop: int) -> list[Block]:
        apart = {position: str(position) for position in positions if position not in self._slots}
        packed = [position for position in positions if position in self._slots]
        coded = [name for position, name in apart.items() if self._inputs[position].type == "category"]
        stop = min(stop, int(self._starts[-1]))
        start = min(start, stop)
        first = min(int(np.searchsorted(self._starts, start, side="right")), len(self._starts) - 1) - 1
        groups = range(first, max(first + 1, int(np.searchsorted(self._starts, stop))))
        blocks = {}
        with pq.ParquetFile(
            self._path, metadata=self._metadata, read_dictionary=coded, pre_buffer=False
        ) as file:
            if apart:
                table = file.read_row_groups(groups, list(apart.values()), use_threads=False)
                table = table.slice(start - self._starts[first], stop - start)
                blocks = {at: _from_arrow(self._inputs[at], table[name]) for at, name in apart.items()}
            if packed:
                numbers = self._read_packed(file, groups, [self._slots[at] for at in packed], start, stop)
                blocks.update(zip(packed, numbers[:, None], strict=True))
        return [blocks[position] for position in positions]

    def _read_packed(self, file: Any, groups: range, slots: list[int], start: int, stop: int) -> Floats:
        numbers = np.empty((len(slots), stop - start))
        for group in groups:  # one at a time, since each holds every column
            lists = whole_array(file.read_row_group(group, ["packed"], use_threads=False)["packed"])
            matrix = lists.flatten().to_numpy().reshape(len(lists), -1)
            offset = int(self._starts[group])
            low, high = max(start, offset), min(stop, offset + len(lists))
            numbers[:, low - start : high - start] = matrix[low - offset : high - offset, slots].T
        return numbers
