"""The rows to train a model on: a version's features of its own training table, with the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.blocks import Block, Ints, join_rows, take_rows
from ..core.labels import numbers_as_strings
from ..core.limits import LIBRARY_LIMITS, Limits
from ..core.notices import Report
from ..core.table import Frame, Input, Table
from ..errors import InvalidData
from ..formats.rows.reader import RowOptions
from ..plan.layout import features_of_column
from ..plan.plan import Plan
from ..training.cache import BlockCache
from ..training.data import Data, Session
from ..training.engines.local import LocalEngine
from ..training.query import MAX_CHUNK_ROWS, Training, View, row_bytes, rows_per_chunk
from ..versions.runtime import Batches, Runtime
from ..versions.version import Version
from .digest import as_text, digest_columns


@dataclass(frozen=True)
class _Renumbered:
    """A table with the version's inputs first, which is where its operations look for them."""

    table: Table
    inputs: Sequence[Input]

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        return self.table.read(names, start, stop)


def training_set(
    runtime: Runtime, table: Table, report: Report, limits: Limits, carry: tuple[str, ...] = ()
) -> Batches:
    """In source order, without the rows that have no label, that a step dropped, or that supervised steps took.

    `table` is the training table, opened with the version's spec. The target is the last carried column.
    """
    version, target = runtime.version, runtime.version.target
    labels = [column for column in table.inputs if target is not None and column.name == target.name]
    operations = version.operations
    filters = [each for each in operations if each.drops_rows]
    renumbered: Any = _Renumbered(table, [*version.inputs, *version.training_inputs, *labels])
    training = Training(
        renumbered, MAX_CHUNK_ROWS, version.spec.seed, target, tuple(operations), tuple(filters)
    )
    view = View(training, [], "dense", "all" if target is None else "model")
    numbered = any(each.step.has_training_values for each in operations)
    plan = (
        Plan(version.inputs, version.profiles, operations, version.assembly.outputs, True)
        if numbered
        else None
    )
    start, given = 0, 0
    for frame, carried in _frames(runtime, table, limits, carry):
        stop = start + frame.rows
        kept = np.concatenate([batch.rows for batch in view.batches(start, stop, BlockCache(0))]) - start
        carried = {name: column.take(kept) for name, column in carried.items()}
        for column in labels:
            carried[column.name] = _labels(column, table.read([column.name], start, stop)[0], kept, runtime)
        if numbered:
            frame = frame._replace(dense=np.vstack([frame.dense, np.arange(start, stop)]))
        report.offset = given
        yield from runtime.stream_frame(frame.take(kept), carried, report, plan)
        start, given = stop, given + len(kept)


def _frames(
    runtime: Runtime, table: Table, limits: Limits, carry: tuple[str, ...]
) -> Iterator[tuple[Frame, dict[str, Any]]]:
    if carry:  # carried cells come as they were uploaded, which only the reader of a stored dataset knows
        yield from runtime.reader.open(table, RowOptions(carry=carry), limits).batches(Report())
        return
    inputs = runtime.version.inputs
    size, names = rows_per_chunk(row_bytes(inputs)), [column.name for column in inputs]
    for start in range(0, table.rows, size):
        stop = min(start + size, table.rows)
        yield Frame.of_columns(inputs, table.read(names, start, stop), stop - start), {}


def whole_training_set(runtime: Runtime, table: Table) -> tuple[Block, Any]:
    """The features and labels at once, as NumPy or SciPy arrays."""
    version = runtime.version
    refuse_if_imported(version)
    if not _is_training_table(table, version):
        raise InvalidData(
            f"This is not the training table, which had {version.rows:,} rows, the version's inputs and its "
            "target. Its values and their order count too. Pass the table that was fitted on, or use `transform`."
        )
    blocks, carried = zip(*training_set(runtime, table, Report(), LIBRARY_LIMITS), strict=True)
    features = join_rows(blocks) if runtime.plan.sparse else np.ascontiguousarray(np.concatenate(blocks))
    if version.target is None:
        return features, None
    return features, np.concatenate(
        [each[version.target.name].to_numpy(zero_copy_only=False) for each in carried]
    )


def refuse_if_imported(version: Version) -> None:
    if version.imported_from:
        raise InvalidData(
            f"This version was imported from {version.imported_from}, so it has no training table. Use "
            "`transform`, or the pipeline's own `fit_transform` if it has a TargetEncoder.",
            code="imported_version",
        )


def _is_training_table(table: Table, version: Version) -> bool:
    positions = {column.name: at for at, column in enumerate(table.inputs)}
    needed = [*version.inputs, *version.training_inputs]
    names = [column.name for column in needed] + ([version.target.name] if version.target else [])
    if table.rows != version.rows or not positions.keys() >= set(names):
        return False
    found = (table.inputs[positions[column.name]] for column in needed)
    if any((a.type, a.length) != (b.type, b.length) for a, b in zip(found, needed, strict=True)):
        return False
    training = Training(table, rows_per_chunk(row_bytes(table.inputs)), 0)
    session = Session(LocalEngine(0), LIBRARY_LIMITS, table.rows)

    def data_of(chosen: list[int]) -> Data:
        features = [each for at in chosen for each in features_of_column(table.inputs[at], at)]
        return Data(View(training, features, features[0].form), session)

    # Versions from before the digest was kept have none.
    digest, chosen = version.table_digest, [positions[name] for name in names]
    return digest is None or digest == as_text(digest_columns(table.inputs, chosen, data_of))


def _labels(column: Input, block: Block, kept: Ints, runtime: Runtime) -> Any:
    """The target as an Arrow array, of one type in every batch."""
    import pyarrow as pa

    values = take_rows(block, kept)[0]
    if column.form == "strings":
        return pa.array(values.to_list(), pa.string())
    target = runtime.version.target
    assert target is not None
    if column.words:
        return pa.array(numbers_as_strings(values, column.words).to_list(), pa.string())
    if column.type == "boolean":
        return pa.array(values != 0)
    whole = target.task == "classification" and all(label.lstrip("-").isdigit() for label in target.labels)
    return pa.array(values.astype(np.int64) if whole else values)
