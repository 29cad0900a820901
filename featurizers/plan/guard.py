"""Compares a frame with what training saw. One test finds trouble; details are worked out only on a hit."""

from collections.abc import Sequence

import numpy as np

from ..core.blocks import Floats, Ints, incomplete_rows
from ..core.notices import Report
from ..core.table import Frame, Input
from ..profiles.profile import ColumnProfile
from .operation import report_cells, report_rows, without_infinities

# Above this many rows, reducing each feature first is cheaper than comparing each cell.
_FEW_ROWS = 64


class InputGuard:
    def __init__(self, inputs: Sequence[Input], profiles: Sequence[ColumnProfile]) -> None:
        by_form: dict[str, list[tuple[Input, ColumnProfile]]] = {}
        for pair in zip(inputs, profiles, strict=True):
            by_form.setdefault(pair[0].form, []).append(pair)
        dense = [profile for column, profile in by_form.get("dense", []) for _ in range(column.width)]
        self._dense_names = [profile.name for profile in dense]
        self._low = np.array([profile.min for profile in dense], dtype=np.float64).reshape(-1, 1)
        self._high = np.array([profile.max for profile in dense], dtype=np.float64).reshape(-1, 1)
        self._complete = np.array([not profile.missing for profile in dense], dtype=bool).reshape(-1, 1)
        self._low_if_complete = np.where(self._complete, self._low, np.nan)
        self._complete_strings = [
            (index, profile.name)
            for index, (_, profile) in enumerate(by_form.get("strings", []))
            if not profile.missing
        ]
        self._vectors = [profile for _, profile in by_form.get("vectors", [])]
        self._sparse = [
            (profile, [column.name] * column.width) for column, profile in by_form.get("sparse", [])
        ]

    def checked(self, frame: Frame, report: Report) -> Frame:
        """The frame without infinities, its oddities reported."""
        if (suspects := self._suspects(frame.dense)) is not None:
            frame = frame._replace(dense=self._inspect_dense(frame.dense, suspects, report))
        for index, name in self._complete_strings:
            if None in frame.strings[index].values:
                report_rows("unexpected_missing", name, frame.strings[index].missing(), report)
        if self._vectors or self._sparse:
            frame = self._inspect_wide(frame, report)
        return frame

    def _suspects(self, block: Floats) -> Ints | None:
        """The features that need a closer look, if any do."""
        if block.shape[1] <= _FEW_ROWS:
            # Clip to the range and fill the gaps that training did not have: was anything changed?
            mended = np.fmax(np.minimum(np.maximum(block, self._low), self._high), self._low_if_complete)
            return None if mended.tobytes() == block.tobytes() else np.arange(len(block))
        least = np.minimum.reduce(block, axis=1, keepdims=True)
        gaps = least != least
        if gaps.any():
            least = np.fmin.reduce(block, axis=1, keepdims=True)
        most = np.fmax.reduce(block, axis=1, keepdims=True)
        suspects = np.flatnonzero((least < self._low) | (most > self._high) | (gaps & self._complete))
        return suspects if len(suspects) else None

    def _inspect_dense(self, block: Floats, suspects: Ints, report: Report) -> Floats:
        values, names = block[suspects], [self._dense_names[at] for at in suspects.tolist()]
        report_cells("unexpected_missing", (values != values) & self._complete[suspects], names, report)
        finite: Floats = without_infinities(values, names, report)
        beyond = (finite < self._low[suspects]) | (finite > self._high[suspects])
        report_cells("out_of_range", beyond, names, report)
        if finite is not values:
            block = block.copy()
            block[suspects] = finite
        return block

    def _inspect_wide(self, frame: Frame, report: Report) -> Frame:
        vectors = without_infinities(frame.vectors, [profile.name for profile in self._vectors], report)
        for profile, column in zip(self._vectors, vectors, strict=True):
            if not profile.missing:
                report_rows("unexpected_missing", profile.name, column.missing(), report)
            _report_beyond(profile, column.values, column.offsets, report)
        sparse = []
        for (profile, names), block in zip(self._sparse, frame.sparse, strict=True):
            if not profile.missing:
                report_rows("unexpected_missing", profile.name, incomplete_rows(block), report)
            sparse.append(without_infinities(block, names, report))
            _report_beyond(profile, sparse[-1].data, block.indptr, report)
        return frame._replace(vectors=vectors, sparse=sparse)


def _report_beyond(profile: ColumnProfile, values: Floats, offsets: Ints, report: Report) -> None:
    assert profile.min is not None and profile.max is not None
    beyond = (values < profile.min) | (values > profile.max)
    if np.count_nonzero(beyond):
        rows = offsets.searchsorted(np.flatnonzero(beyond), side="right") - 1
        report_rows("out_of_range", profile.name, np.unique(rows), report)
