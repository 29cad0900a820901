"""A version lowered to one program, from the blocks of a `Frame` to its features, and ready to run."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ..core.blocks import Block, Floats, Form
from ..core.features import ROW_NUMBERS, Feature, Register
from ..core.notices import Report
from ..core.table import Frame, Input
from ..core.unjoined import Unjoined
from ..profiles.measures import LATER_DATES_SECONDS
from ..profiles.profile import ColumnProfile
from ..program import Node, Program, ops
from ..program.numpy_backend import Runner
from ..program.primitives import Guard
from ..program.python_backend import record_function
from ..program.registers import Places, collect
from ..training.stages import needed_for
from .float32 import Float32Edges
from .fusion import lower_fused
from .operation import Operation


class Plan:
    def __init__(
        self,
        inputs: Sequence[Input],
        profiles: Sequence[ColumnProfile],
        operations: Sequence[Operation],
        outputs: Sequence[Feature],
        numbered: bool = False,
    ) -> None:
        """If `numbered`, it is for training rows, whose numbers are the last dense feature of their frame."""
        self.width = len(outputs)
        self.sparse = any(feature.form == "sparse" for feature in outputs)
        places: Places = {}
        loads, guards = [], []
        for form, members in blocks_of_frame(inputs):
            widths = [inputs[at].width for at in members]
            width, has_numbers = sum(widths), numbered and form == "dense"
            loads.append(load := ops.load(form, width + has_numbers))
            if has_numbers:
                places[ROW_NUMBERS] = load, [width]
            if members:
                columns = [(inputs[at], profiles[at]) for at in members]
                guards.append(_guarded(load[:width] if has_numbers else load, columns))
            start = 0
            for at, width in zip(members, widths, strict=True):
                places[Register(~at, form, width)] = guards[-1], range(start, start := start + width)
        lower_fused(needed_for(outputs, operations), places)
        self.program = Program(
            loads, [collect(outputs, "sparse" if self.sparse else "dense", places)], guards
        )
        self._runner = Runner(self.program, fills=not self.sparse)
        self._inputs = inputs

    @cached_property
    def _float32(self) -> Float32Edges:
        dense = [each.name for each in self._inputs if each.form == "dense" for _ in range(each.width)]
        return Float32Edges(self.program, dense)

    @cached_property
    def run_record(self) -> Callable[..., Block | None] | None:
        """The features of one row's dense values and then its strings, unless they need a warning."""
        run, doubtful = record_function(self.program), self._float32.values
        if run is None or not doubtful:
            return run
        return lambda *values: run(*values) if doubtful.isdisjoint(values) else None

    def run(self, frame: Frame, report: Report, out: Floats | None = None) -> Block:
        """The frame's features as (rows, features): CSR, or a C-contiguous array, which is the zeros `out` if given."""
        if type(frame.dense) is Unjoined and frame.rows <= 1:
            frame = frame._replace(dense=frame.dense.joined())
        if report.is_read and self._float32.values:
            self._float32.check(frame.dense, report)
        if frame.rows == 1 and out is None and (run_record := self.run_record):
            strings = [each.values[0 if each.codes is None else each.codes[0]] for each in frame.strings]
            if (features := run_record(*frame.dense.ravel().tolist(), *strings)) is not None:
                return features
        if self.sparse:
            return self._runner.run(frame.blocks, frame.rows, report)[0]
        out = np.zeros((frame.rows, self.width)) if out is None else out
        self._runner.fill(out.T, frame.blocks, frame.rows, report)
        return out


def blocks_of_frame(inputs: Sequence[Input]) -> list[tuple[Form, list[int]]]:
    """The form of each of a plan's input blocks, and the positions of the columns that it holds."""
    shared: tuple[Form, ...] = ("dense", "strings", "vectors")
    forms = [each.form for each in inputs]
    blocks = [(form, [at for at, each in enumerate(forms) if each == form]) for form in shared]
    return blocks + [("sparse", [at]) for at, each in enumerate(forms) if each == "sparse"]


def _guarded(load: Node, columns: list[tuple[Input, ColumnProfile]]) -> Node:
    """The block compared with what training saw."""
    features = [pair for pair in columns for _ in range(pair[0].width)]
    profiles = [profile for _, profile in features]
    low, high = np.array([[each.min for each in profiles], [each.max for each in profiles]], dtype=np.float64)
    dates = [column.type == "datetime" for column, _ in features]
    high[dates] += LATER_DATES_SECONDS
    names, complete = [each.name for each in profiles], np.array([not each.missing for each in profiles])
    return Guard((load,), load.width, names, low, high, complete, type=load.type, sparse=load.sparse)
