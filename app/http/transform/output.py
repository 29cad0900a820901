"""Features on their way out: checked, counted, encoded, and streamed where they are many."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from starlette.responses import Response

from featurizers.core.blocks import Block
from featurizers.core.notices import LISTED_ROWS, Notice, Report
from featurizers.errors import Fault
from featurizers.formats import writers
from featurizers.versions.runtime import Batches

from ...base.problems import Problem
from ...state.loaded import Loaded
from ...state.service import Call
from ..replies import StreamedReply, whole_reply
from .options import Options

_HELD_BYTES = 256 << 20  # of the reply to a request's own rows
_HELD_STREAM_BYTES = 8 << 20  # of the reply for a dataset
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
        if rows is not None and options.media_type == writers.JSON and options.layout != "sparse":
            writers.check_reply_cells(rows * loaded.runtime.plan.width, call.service.limits)

    def reply(self, *, check_first: bool) -> Response:
        """A short reply is whole before its status is sent. A long one is streamed; with `check_first`,
        only after a pass over all the rows has found their errors and warnings."""
        report = Report()
        batches = self._checked(report)
        chunks, held, size = self._encoded(batches, report), [], 0
        media_type = _CONTENT_TYPES.get(self._options.media_type) or self._options.media_type.encode()
        is_json = self._options.media_type == writers.JSON
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            # A JSON reply has a limit of its own, which must be met before the status is sent.
            if size > (_HELD_BYTES if check_first else _HELD_STREAM_BYTES) and not (is_json and check_first):
                break
        else:
            return self._with_warnings(whole_reply(held, media_type), report)
        if not check_first:
            return StreamedReply(held, chunks, media_type)
        for _ in batches:
            pass
        again = Report()
        return self._with_warnings(
            StreamedReply([], self._encoded(self._checked(again), again), media_type), report
        )

    def _checked(self, report: Report) -> Batches:
        rows = 0
        for features, carried in self._batches(report):
            if self._options.refuse_nulls:
                refuse_nulls(features, self._loaded.names.names, rows)
            rows += features.shape[0]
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
