"""One statistic over some features of the training rows: the unit of work that engines run."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import islice
from typing import Any, Generic, Literal

import numpy as np

from ..core.blocks import Block, Form, incomplete_rows
from ..core.features import ROW_NUMBERS, Feature, Register
from ..core.notices import Report
from ..core.table import Input, Table
from ..formats.datasets.in_memory import MemoryTable
from ..program.numpy_backend.guard import without_infinities
from ..program.registers import collect, loads_of
from ..statistics import Batch, Statistic, Summary
from .cache import BlockCache
from .stages import Formula, Stage, Workspace, needed_for
from .target import Target

CHUNK_BYTES = 64 << 20
MAX_CHUNK_ROWS = 65_536
MAX_BANKS = 128
_GUESSED_BYTES = {"text": 2048, "vector": 1024}  # of a cell whose size the table's shape does not tell


def row_bytes(columns: Sequence[Input]) -> int:
    return sum(
        8 * each.width if each.form == "dense" else _GUESSED_BYTES.get(each.type, 8) for each in columns
    )


def rows_per_chunk(bytes_per_row: int) -> int:
    """A power of two, so that chunks line up with a stored dataset's row groups."""
    return min(1 << max(CHUNK_BYTES // max(bytes_per_row, 1), 1).bit_length() - 1, MAX_CHUNK_ROWS)


def banks_of(columns: Sequence[Input], apart: Collection[str]) -> dict[int, tuple[int, ...]]:
    """A wide table's single numbers in runs, each under its first position. A run is read as one block.

    A block for each column would cost time in the square of the width, since wider tables have more chunks.
    """
    alone = [
        at
        for at, each in enumerate(columns)
        if each.form == "dense" and each.length is None and each.name not in apart
    ]
    size = -(-len(alone) // MAX_BANKS)
    return {alone[at]: tuple(alone[at : at + size]) for at in range(0, len(alone), size)} if size > 1 else {}


def _read_banks(table: Table, banks: Collection[tuple[int, ...]], start: int, stop: int) -> Iterator[Block]:
    inputs = table.inputs
    if isinstance(table, MemoryTable):
        for bank in banks:
            alone = len(bank) == 1
            yield (
                table.read([inputs[bank[0]].name], start, stop)[0]
                if alone
                else table.read_numbers(bank, start, stop)
            )
    elif banks:
        blocks = iter(table.read([inputs[at].name for bank in banks for at in bank], start, stop))
        for bank in banks:
            yield next(blocks) if len(bank) == 1 else np.concatenate(list(islice(blocks, len(bank))))


@dataclass(frozen=True)
class Training:
    """The training rows as they are after the steps fitted so far."""

    table: Table
    chunk_rows: int  # depends on the table's shape alone, so that every engine rounds alike
    seed: int
    target: Target | None = None
    operations: tuple[Stage, ...] = ()
    filters: tuple[Stage, ...] = ()  # those that drop training rows
    banks: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    served: bool = False  # the rows are not training rows, so steps give them what a transform would

    def for_transform_of(self, table: Table, read: Collection[int]) -> "Training":
        """Other rows, which need only the columns in `read`. There is no target, and no row is dropped."""
        banks = {}
        for first, bank in self.banks.items():
            stand_in = next((at for at in bank if at in read), first)
            banks[first] = tuple(at if at in read else stand_in for at in bank)
        return replace(self, table=table, target=None, filters=(), banks=banks, served=True)

    def chunks(self) -> list[tuple[int, int]]:
        rows = self.table.rows
        return [
            (start, min(start + self.chunk_rows, rows)) for start in range(0, max(rows, 1), self.chunk_rows)
        ]


@dataclass(frozen=True)
class View:
    """Some features of some of the training rows."""

    training: Training
    features: Sequence[Feature]
    form: Form
    # All rows; those with a label; of those, the share for supervised steps; or the rest, for the model.
    rows: Literal["all", "labelled", "supervised", "model"] = "all"
    complete: bool = False  # only rows without a missing value
    raw: bool = False  # infinities in the table's columns are left in

    def is_same(self, other: "View") -> bool:
        described = [(each.form, each.rows, each.complete, each.raw, each.features) for each in (self, other)]
        return self.training is other.training and described[0] == described[1]

    def batches(self, start: int, stop: int, cache: BlockCache) -> Iterator[Batch]:
        """The chunk's rows, in batches small enough for the widest operation on the way."""
        step = self.batch_rows
        for first in range(start, max(stop, start + 1), step):
            with np.errstate(all="ignore"):
                batch = self._batch(first, min(first + step, stop), cache)
            yield batch

    def _batch(self, start: int, stop: int, cache: BlockCache) -> Batch:
        training, count = self.training, stop - start
        workspace = self._workspace(start, stop, cache)
        batch = Batch.unlabelled(self._gather.run(workspace, count)[0], np.arange(start, stop))
        chosen = np.ones(count, dtype=bool)
        if self.rows != "all":
            target, register = training.target, self._target_register
            assert target is not None
            classes, values, chosen = target.read(
                workspace[register], training.table.inputs[~register.source]
            )
            batch = batch._replace(classes=classes, target=values)
            if target.share_below is not None and self.rows != "labelled":
                chosen = chosen & (
                    target.in_share(batch.rows, classes, training.seed) == (self.rows != "model")
                )
        for stage in training.filters:
            chosen = chosen & stage.keeps(workspace, count)
        if self.complete:
            chosen = chosen & ~incomplete_rows(batch.values)
        return batch if chosen.all() else batch.take(np.flatnonzero(chosen))

    def _workspace(self, start: int, stop: int, cache: BlockCache) -> Workspace:
        """The registers that this view reads, from the cache or worked out from the table."""
        workspace: Workspace = {}
        if not self.training.served:
            workspace[ROW_NUMBERS] = np.arange(start, stop, dtype=np.float64)[None, :]
        lacking, to_run = set(self._registers), []
        for operation in reversed(self._operations):
            if lacking.intersection(operation.writes):
                blocks = cache.get(operation, start, stop)
                if blocks is None:
                    to_run.append(operation)
                    lacking |= operation.reads
                else:
                    workspace.update(blocks)
        self._read_columns(sorted(each for each in lacking if each.source < 0), start, stop, cache, workspace)
        for operation in reversed(to_run):
            workspace.update(blocks := operation.run(workspace, stop - start))
            cache.put(operation, start, stop, blocks)
        return workspace

    def _read_columns(
        self, registers: list[Register], start: int, stop: int, cache: BlockCache, workspace: Workspace
    ) -> None:
        unread = {}
        for register in registers:
            bank = self.training.banks.get(~register.source, (~register.source,))
            # Fits that share a cache may have different banks under one register.
            if (cached := cache.get((register, bank), start, stop)) is None:
                unread[register] = bank
            else:
                workspace.update(cached)
        blocks = _read_banks(self.training.table, unread.values(), start, stop)
        for (register, bank), block in zip(unread.items(), blocks, strict=True):
            infinities = Report()
            finite = without_infinities(block, [""] * register.width, infinities)
            workspace[register] = block if self.raw else finite
            if not infinities.notices:  # else a raw view could not use it
                cache.put((register, bank), start, stop, {register: finite})

    @cached_property
    def _all_features(self) -> list[Feature]:
        return [
            *self.features,
            *(
                feature
                for each in self.training.filters
                for feature in [*each.inputs.features, *each.inputs.side]
            ),
        ]

    @cached_property
    def _registers(self) -> set[Register]:
        registers = {feature.register for feature in self._all_features}
        return registers if self.rows == "all" else registers | {self._target_register}

    @cached_property
    def _target_register(self) -> Register:
        assert self.training.target is not None
        inputs = self.training.table.inputs
        index = [column.name for column in inputs].index(self.training.target.name)
        return Register(~index, inputs[index].form, inputs[index].width)

    @cached_property
    def _operations(self) -> list[Stage]:
        return needed_for(self._all_features, self.training.operations)

    @cached_property
    def batch_rows(self) -> int:
        widths = [
            len(self.features) * (self.form == "dense"),
            *(each.dense_width for each in self._operations),
        ]
        return min(rows_per_chunk(8 * max(widths)), self.training.chunk_rows)

    @cached_property
    def _gather(self) -> Formula:
        features = self.features
        return Formula(
            loads_of(features), lambda places: [collect(features, self.form, places)], len(features) + 1
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the compiled functions."""
        return View, (self.training, self.features, self.form, self.rows, self.complete, self.raw)


@dataclass(frozen=True)
class Query(Generic[Summary]):
    view: View
    statistic: Statistic[Summary]

    def summarize(self, chunk: tuple[int, int], cache: BlockCache) -> Summary:
        return self.summarize_batches(self.view.batches(*chunk, cache))

    def summarize_batches(self, batches: Iterable[Batch]) -> Summary:
        with np.errstate(all="ignore"):
            return reduce(self.statistic.merge, map(self.statistic.summarize, batches))
