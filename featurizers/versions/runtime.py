"""A loaded version at work. `Featurizer`, the service and the command line all transform through this."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..core.blocks import Block, join_rows
from ..core.limits import Limits
from ..core.notices import Report
from ..core.table import Frame
from ..formats.rows.reader import OpenRows, ReadRows, RowReader
from ..plan.plan import Plan
from .artifact import load_version
from .lineage import Lineage
from .reading import reader_of
from .record import Cells, record_reader
from .schema import input_schema

Batches = Iterator[tuple[Block, dict[str, Any]]]  # features, and the carried columns as Arrow arrays

_STREAMED_CELLS = 1 << 22  # of one dense batch on its way out
_MOST_SOURCES = 1_000_000  # names in a document's `feature_sources`


class Runtime:
    """It always starts from the stored form, so a fresh fit and a loaded file give the same bits."""

    def __init__(self, artifact: bytes, limits: Limits) -> None:
        self.artifact = artifact
        self.version, self.fingerprint = load_version(artifact, limits)
        self.plan = self.version.plan

    @cached_property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.version.assembly.outputs]

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.version)

    @cached_property
    def reader(self) -> RowReader:
        return reader_of(self.version)

    @cached_property
    def read_record(self) -> Callable[[dict[Any, Any]], Cells | None]:
        return record_reader(self.reader, self.plan)

    def transform_cells(self, cells: Cells | None) -> Block | None:
        """None if the record needs the general path, as it does for a warning."""
        run = self.plan.run_record
        return run(*cells) if cells and run else None

    def transform_record(self, record: dict[Any, Any]) -> Block | None:
        return self.transform_cells(self.read_record(record))

    def input_schema(self) -> dict[str, Any]:
        return input_schema(self.version)

    def document(self) -> dict[str, Any]:
        """What the version is, as plain JSON."""
        version = self.version
        return {
            "fingerprint": self.fingerprint,
            "spec": version.resolved_spec(),
            "rows": version.rows,
            "inputs": [column.model_dump(mode="json") for column in version.inputs],
            "input_schema": self.input_schema(),
            "matrix_width": version.read_as.get("width"),
            "features": self.feature_names,
            "feature_sources": self.lineage.feature_sources() if self.lineage.size <= _MOST_SOURCES else None,
            "unused_inputs": self.lineage.unused_inputs,
            "unused_columns": version.unused_columns,
            "sparse": self.plan.sparse,
            "warnings": version.warnings,
        }

    def run(self, opened: OpenRows, report: Report) -> Block:
        """All the rows' features at once."""
        plan = self.plan
        if type(opened) is ReadRows and len(opened.frames) == 1:
            return plan.run(opened.frames[0], report)
        if plan.sparse:
            return join_rows([plan.run(frame, report) for frame, _ in opened.batches(report)])
        if opened.rows is None:
            return np.concatenate([plan.run(frame, report) for frame, _ in opened.batches(report)])
        out, start = np.zeros((opened.rows, plan.width)), 0
        for frame, _ in opened.batches(report):
            plan.run(frame, report, out[start : start + frame.rows])
            start += frame.rows
        return out

    def stream(self, opened: OpenRows, report: Report) -> Batches:
        """The rows' features in batches of bounded size, at least one."""
        for frame, carried in opened.batches(report):
            yield from self.stream_frame(frame, carried, report)

    def stream_frame(
        self, frame: Frame, carried: dict[str, Any], report: Report, plan: Plan | None = None
    ) -> Batches:
        plan = plan or self.plan
        most = max(_STREAMED_CELLS // plan.width, 1)
        if plan.sparse or frame.rows <= 1:
            yield plan.run(frame, report), carried
            return
        first_row = report.offset
        for start in range(0, frame.rows, most):
            report.offset, span = first_row + start, slice(start, start + most)
            part = frame.take(span) if frame.rows > most else frame
            # Each feature is contiguous here, as Arrow and Parquet want it.
            features = plan.run(part, report, np.zeros((plan.width, part.rows)).T)
            yield features, {name: column[span] for name, column in carried.items()}
