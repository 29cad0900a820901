"""Features on their way out: checked, counted, encoded, and streamed where they are many."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from starlette.responses import Response

from featurizers.core.blocks import Block
from featurizers.core.notices import LISTED_ROWS, Notice, Report
from featurizers.errors import Fault, FeaturizerError
from featurizers.formats import writers
from featurizers.versions.runtime import Batches, Runtime

from ...base.problems import Problem
from ...state.loaded import Loaded
from ...state.service import Call
from ..replies import StreamedReply, whole_reply
from .options import Options

_HELD_BYTES = 256 << 20  # of a reply, while memory is plentiful
_ALWAYS_HELD_BYTES = 8 << 20
_JSON_VALUE_BYTES = 80  # a sparse value and its index as text, and the copies that join them
_MOST_PARQUET_BYTES = 512 << 20
_WIDE = 1000  # features
_SPARSE_CELLS = 64  # a guess at the values in a sparse row; those of a text are counted with its reading
_CONTENT_TYPES = {writers.CSV: b"text/csv; charset=utf-8"}


class Output:
    """`batches` starts the work afresh each time that it is called. `rows` is their number, if known."""

    def __init__(
        self,
        call: Call,
        loaded: Loaded,
        options: Options,
        batches: Callable[[Report], Batches],
        rows: int | None,
        head: dict[str, Any] | None = None,
    ) -> None:
        self._call, self._loaded, self._options, self._batches = call, loaded, options, batches
        self._head = loaded.head | (head or {})
        self._is_json, self._sparse_form = options.media_type == writers.JSON, options.layout == "sparse"
        self._rows = rows

    def reply(self, *, check_first: bool) -> Response:
        """A short reply is whole before its status is sent. A long one is streamed; with `check_first`,
        only after a pass over all the rows has found their errors and warnings."""
        memory, plan, report = self._call.memory, self._loaded.runtime.plan, Report()
        self._own_rows = check_first
        self._check_size(self._rows or 0, 0)
        batches = self._checked(report)
        chunks, held, size = self._encoded(batches, report), [], 0
        media_type = _CONTENT_TYPES.get(self._options.media_type) or self._options.media_type.encode()
        # To hold a long reply saves the second pass. That is worth little where zeros are most of the work.
        mostly_zeros = not self._sparse_form and (plan.sparse or plan.width > _WIDE)
        most = _HELD_BYTES if check_first and not mostly_zeros else _ALWAYS_HELD_BYTES
        whole = self._is_json and self._sparse_form  # it is one chunk
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            if size > _ALWAYS_HELD_BYTES and not whole and (size > most or not memory.can_spare(len(chunk))):
                break
            memory.need(reply=size - size % _ALWAYS_HELD_BYTES)
        else:
            return self._with_warnings(whole_reply(held, media_type), report)
        if not check_first:
            return StreamedReply(held, chunks, media_type)
        held.clear()
        for _ in batches:
            pass
        again = Report()
        return self._with_warnings(
            StreamedReply([], self._encoded(self._checked(again), again), media_type), report
        )

    def _check_size(self, rows: int, stored_values: int) -> None:
        limits, plan = self._call.service.limits, self._loaded.runtime.plan
        if self._sparse_form:
            advice = "Ask for format=sparse as Arrow or Parquet, or send fewer rows."
            limits.check("max_reply_cells", stored_values, "The number of values in the reply", advice)
            return
        # Other files are streamed in little memory, and are in proportion to the data that was sent or stored.
        if self._is_json or plan.sparse or (self._own_rows and plan.width > _WIDE):
            writers.check_reply_cells(rows * plan.width, limits)
        if self._options.media_type == writers.PARQUET and self._writer_bytes(rows) > _MOST_PARQUET_BYTES:
            detail = (
                f"A dense Parquet reply of {plan.width:,} columns is over the limit of {_MOST_PARQUET_BYTES:,} "
                "bytes for its metadata. Ask for format=sparse, or for Arrow."
            )
            raise FeaturizerError(detail, code="limit_exceeded")

    def _writer_bytes(self, rows: int) -> int:
        """What a writer takes for each column, and Parquet's again for each column of each row group."""
        width, media_type = self._loaded.runtime.plan.width, self._options.media_type
        if self._sparse_form or media_type not in (writers.ARROW, writers.PARQUET):
            return 0
        row_groups = rows * width // writers.CHUNK_CELLS
        return width * (1500 if media_type == writers.ARROW else 8000 + 1000 * row_groups)

    def _checked(self, report: Report) -> Batches:
        rows = values = carried_bytes = 0
        for features, carried in self._batches(report):
            if self._options.refuse_nulls:
                refuse_nulls(features, self._loaded.names.names, rows)
            rows += features.shape[0]
            if self._is_json and self._sparse_form:
                values += (
                    int(np.count_nonzero(features)) if isinstance(features, np.ndarray) else features.nnz
                )
            if self._is_json:  # its writer keeps these until the end
                carried_bytes += sum(column.nbytes for column in carried.values())
            self._check_size(rows, values)
            self._call.memory.need(
                writer=self._writer_bytes(rows) + _JSON_VALUE_BYTES * values + 6 * carried_bytes
            )
            yield features, carried
        if self._call.rows is not None:  # a training set is not counted as a transform
            self._call.transformed(rows, report.notices)

    def _encoded(self, batches: Batches, report: Report) -> Iterator[writers.Chunk]:
        options = self._options
        names = self._loaded.names.safe if options.safe_names else self._loaded.names
        if options.media_type == writers.JSON:
            return writers.write_json(
                batches,
                names,
                layout=options.layout,
                with_names=options.with_names,
                head=self._head,
                report=report,
                limits=self._call.service.limits,
            )
        if options.media_type == writers.CSV:
            with_names = options.with_names is not False
            return writers.write_csv(batches, names, with_names=with_names, escape=options.escape)
        write = writers.write_arrow if options.media_type == writers.ARROW else writers.write_parquet
        return write(batches, names, sparse=options.layout == "sparse")

    def _with_warnings(self, reply: Response, report: Report) -> Response:
        if self._options.media_type != writers.JSON and (notices := report.notices):
            reply.headers["featurizer-warnings"] = warnings_header(notices)
        return reply


def cells_a_row(runtime: Runtime, options: Options) -> int:
    """What a row takes in memory on its way to this reply. Text is made dense only a few rows at a time."""
    stays_sparse = options.layout == "sparse" or options.media_type in (writers.JSON, writers.CSV)
    width = runtime.plan.width
    return len(runtime.version.inputs) + (
        min(width, _SPARSE_CELLS) if runtime.plan.sparse and stays_sparse else width
    )


def warnings_header(notices: list[Notice]) -> str:
    counts: Counter[str] = Counter()
    for notice in notices:
        counts[notice["code"]] += notice["count"]
    return ", ".join(f"{code}={count}" for code, count in counts.items())


def refuse_nulls(features: Block, names: list[str], first_row: int) -> None:
    if isinstance(features, np.ndarray):
        rows, columns = np.nonzero(np.isnan(features))
    else:
        matrix: Any = features
        found = np.flatnonzero(np.isnan(matrix.data))
        rows, columns = np.searchsorted(matrix.indptr, found, side="right") - 1, matrix.indices[found]
    faults = [
        Fault(detail=f"Row {row}: the feature {names[column]!r} is null.", row=row, column=names[column])
        for row, column in zip((rows[:LISTED_ROWS] + first_row).tolist(), columns, strict=False)
    ]
    if faults:
        advice = "Send a value, add an impute step, or leave out nulls=error."
        raise Problem("null_feature", f"{faults[0]['detail']} {advice}", errors=faults)
