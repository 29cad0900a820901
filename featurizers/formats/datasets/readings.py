"""Streams a source into one reading of a dataset, in bounded memory."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import orjson

from ..cells.raw import Column, prepare
from ..detection.inference import Conversion, Survey, no_rows
from ..sources.base import BATCH_ROWS, Source, batch_rows
from .stored import TableWriter

Progress: TypeAlias = Callable[[float], None]
Batches: TypeAlias = Iterator[tuple[list[Column], int]]


def write_reading(source: Source, target: Path, progress: Progress | None = None) -> None:
    """The folder `target` appears whole, or not at all."""
    draft = target.with_name(f".{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        survey, path = Survey(source, source.context.options), draft / "table.parquet"
        # The first batch nearly always shows the types of the whole file, and then one pass is enough.
        conversion, writer = _write(_surveyed(survey, progress), survey, path)
        if len(writer.groups) > 1 and survey.readings() != conversion.readings:
            conversion, writer = _write(_batches(source), survey, path)
        read_as, warnings = conversion.finish()
        description = {
            "inputs": [column.model_dump(exclude_defaults=True) for column in conversion.inputs],
            "groups": writer.groups,
            "packed": writer.packed,
            "profile": writer.profile(),
            "read_as": read_as,
            "warnings": warnings,
            "doubts": conversion.doubts,
        }
        (draft / "table.json").write_bytes(orjson.dumps(description))
        try:
            draft.rename(target)
        except OSError:
            if not target.exists():  # else another process has just written the same
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _batches(source: Source) -> Batches:
    # Larger than a transform's, since each batch of a wide table costs a few calls for every column.
    size = min(BATCH_ROWS, 4 * batch_rows(len(source.names)))
    for rows, raws in source.batches(source.names, size):
        yield list(map(prepare, raws)), rows


def _surveyed(survey: Survey, progress: Progress | None) -> Batches:
    for columns, rows in _batches(survey.source):
        survey.add(columns, rows)
        yield columns, rows
        if progress is not None:
            progress(survey.source.position.share)


def _write(batches: Batches, survey: Survey, path: Path) -> tuple[Conversion, TableWriter]:
    """Convert every batch by what the survey knows once the first has been drawn."""
    try:
        batches = chain(iter([next(batches)]), batches)
    except StopIteration:
        raise no_rows() from None
    survey.check_options()
    conversion = Conversion(survey)
    with closing(TableWriter(path, conversion.inputs)) as writer:
        for columns, rows in batches:
            writer.write(conversion.read(columns, rows), rows)
    return conversion, writer
