"""One fitted part of a step, as a function from the workspace to new blocks in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.blocks import Block, Bools, Form, Ints, Vectors, any_true, rows_of_entries, with_values
from ..core.features import Feature, Inputs, Output, Register, group_positions
from ..core.notices import Report
from ..step import Step
from .gather import Workspace, compile_gather

Run = Callable[[Workspace, int, Report], None]


@dataclass(frozen=True, eq=False)
class Operation:
    step: Step
    state: Any
    inputs: Inputs
    source: int  # its number, which is also that of the registers that it writes

    @cached_property
    def outputs(self) -> list[Output]:
        return self.step.outputs(self.state, self.inputs)

    @cached_property
    def computed(self) -> dict[Form, list[Output]]:
        """The outputs that the kernel gives, by block."""
        blocks: dict[Form, list[Output]] = {}
        for output in self.outputs:
            if output.role != "selected":
                blocks.setdefault(output.form, []).append(output)
        return blocks

    @cached_property
    def reads(self) -> set[Register]:
        return {feature.register for feature in self.inputs.features}

    @property
    def writes(self) -> list[Register]:
        return [(self.source, form) for form in self.computed]

    @property
    def dense_width(self) -> int:
        """The most dense features that it holds at once."""
        return max(len(self.computed.get("dense", ())), len(self.inputs) * (self.inputs.form == "dense"))

    @cached_property
    def run(self) -> Run:
        gather = compile_gather(self.inputs.features, self.inputs.form)
        kernel = self.step.compile(self.state, self.inputs)
        registers, trusted = self.writes, self.step.always_finite
        sources = {form: self._columns_of(outputs) for form, outputs in self.computed.items()}

        def run_one(workspace: Workspace, rows: int, report: Report) -> None:
            block = kernel(gather(workspace, rows), report)
            workspace[register] = block if trusted else without_infinities(block, names, report)

        def run_several(workspace: Workspace, rows: int, report: Report) -> None:
            for each, block in zip(registers, kernel(gather(workspace, rows), report), strict=True):
                workspace[each] = block if trusted else without_infinities(block, sources[each[1]], report)

        register, names = registers[0], sources[registers[0][1]]
        return run_one if len(registers) == 1 else run_several

    def moved_to(self, inputs: Inputs) -> "Operation":
        """The same operation, reading the same features from other places. Its outputs are not listed again."""
        moved = Operation(self.step, self.state, inputs, self.source)
        vars(moved)["outputs"] = self.outputs
        return moved

    def _columns_of(self, outputs: Sequence[Output]) -> list[str]:
        name, features = self.step.name or "", self.inputs.features
        return [name if each.role == "joint" else features[each.origin].column for each in outputs]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the compiled function."""
        return Operation, (self.step, self.state, self.inputs, self.source)


def needed_for(features: Iterable[Feature], operations: Sequence[Operation]) -> list[Operation]:
    """The operations that these features depend on, in order."""
    wanted = {feature.register[0] for feature in features}
    needed = []
    for operation in reversed(operations):
        if operation.source in wanted:
            needed.append(operation)
            wanted.update(source for source, _ in operation.reads)
    return needed[::-1]


def without_infinities(block: Block, columns: Sequence[str], report: Report) -> Block:
    """The block with each infinity made missing and reported. `columns` names each feature's column."""
    if isinstance(block, np.ndarray):
        infinite = np.isinf(block)
        if not any_true(infinite):
            return block
        report_cells("non_finite", infinite, columns, report)
        return np.where(infinite, np.nan, block)
    if isinstance(block, list):
        return [_finite_column(each, name, report) for each, name in zip(block, columns, strict=True)]
    infinite = np.isinf(block.data)
    if not any_true(infinite):
        return block
    rows = rows_of_entries(block)[infinite]
    names = [columns[feature] for feature in block.indices[infinite].tolist()]
    for group in group_positions(names):
        report_rows("non_finite", names[group[0]], np.unique(rows[group]), report)
    return with_values(block, np.where(infinite, np.nan, block.data))


def _finite_column(column: Any, name: str, report: Report) -> Any:
    if not isinstance(column, Vectors) or not (infinite := np.isinf(column.values)).any():
        return column
    rows = column.offsets.searchsorted(np.flatnonzero(infinite), side="right") - 1
    report_rows("non_finite", name, np.unique(rows), report)
    return Vectors(np.where(infinite, np.nan, column.values), column.offsets)


_DETAILS = {
    "non_finite": "{!r} has a value that is infinite or outside a step's domain. It is treated as missing.",
    "out_of_range": "{!r} has a value beyond its range in training.",
    "unexpected_missing": "{!r} has a missing value, and had none in training.",
}


def report_rows(code: str, column: str, rows: Bools | Ints, report: Report) -> None:
    report.add(code, column, rows, _DETAILS[code].format(column))


def report_cells(code: str, cells: Bools, columns: Sequence[str], report: Report) -> None:
    """Warn once for each column that has a marked cell in this mask of (features, rows)."""
    features = np.flatnonzero(cells.any(axis=1)).tolist() if any_true(cells) else []
    for group in group_positions([columns[feature] for feature in features]):
        members = [features[at] for at in group]
        rows = cells[members[0]] if len(members) == 1 else np.logical_or.reduce(cells[members])
        report_rows(code, columns[members[0]], rows, report)
