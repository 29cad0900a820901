"""Everything that a fit learns: what a stored version holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.features import Feature
from ..core.notices import Notice
from ..core.table import Input
from ..errors import require
from ..plan.layout import Layout, features_of_column
from ..plan.operation import Operation
from ..plan.plan import Plan
from ..profiles.profile import ColumnProfile
from ..spec import FitSpec
from ..step import ColumnStep, Step, learned_fields
from ..steps.columns.drop import Drop
from ..training.target import Target


@dataclass(frozen=True)
class FittedStep:
    step: Step  # named, and with exact column names
    states: list[Any]  # one for each part of `Step.partition`
    rows: int
    sample_size: int | None


class Assembly(NamedTuple):
    operations: list[list[Operation]]  # by step
    outputs: list[Feature]


@dataclass(frozen=True)
class Version:
    spec: FitSpec  # as written, with defaults filled in
    rows: int
    read_as: dict[str, Any]
    inputs: list[Input]
    profiles: list[ColumnProfile]  # one an input
    target: Target | None
    steps: list[FittedStep]
    unused_columns: list[str]
    warnings: list[Notice]
    training_inputs: Sequence[Input] = ()  # columns that only the training set needs, for its filters
    table_digest: str | None = None
    imported_from: str | None = None  # the library that fitted the states, which `spec` would not learn again

    @cached_property
    def assembly(self) -> Assembly:
        """The steps laid out again over the inputs alone, each state checked against what it is given."""
        layout = Layout.of_table(self.inputs, {})
        by_step: list[list[Operation]] = []
        count = 0
        withheld = [
            features_of_column(each, at) for at, each in enumerate(self.training_inputs, len(self.inputs))
        ]
        for fitted in self.steps:
            step = fitted.step
            if isinstance(step, Drop):  # it may name columns that nothing reads, which are not inputs
                layout = layout.without([name for name in step.columns if layout.has(name)])
                by_step.append([])
                continue
            parts = (layout.with_withheld(withheld) if step.training_only else layout).inputs_of(step)
            require(len(parts) == len(fitted.states), f"{step.name} has a state for each of its parts")
            operations = [
                Operation(step, state, inputs, count + index)
                for index, ((_, inputs), state) in enumerate(zip(parts, fitted.states, strict=True))
            ]
            for operation in operations:
                _check(operation)
            made = zip(parts, operations, strict=True)
            layout = layout.after(step, [(*part, each.outputs, each.source) for part, each in made])
            by_step.append(operations)
            count += len(operations)
        return Assembly(by_step, layout.outputs())

    @property
    def operations(self) -> list[Operation]:
        return [operation for step in self.assembly.operations for operation in step]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.inputs, self.profiles, self.operations, self.assembly.outputs)

    def resolved_spec(self) -> dict[str, Any]:
        """The spec with nothing left to infer: exact column names, and the task."""
        task = None if self.target is None else self.target.task
        resolved = self.spec.model_copy(update={"steps": [each.step for each in self.steps], "task": task})
        return resolved.model_dump(mode="json")

    def parameters(self) -> dict[str, Any]:
        """What each step learned, as plain JSON."""
        steps = []
        for fitted, operations in zip(self.steps, self.assembly.operations, strict=True):
            entry: dict[str, Any] = {
                "name": fitted.step.name,
                "kind": fitted.step.kind,
                "rows": fitted.rows,
                "sampled": fitted.sample_size is not None,
                "sample_size": fitted.sample_size,
                "columns": {},
            }
            for operation in operations:
                explained = plain(operation.step.explain(operation.state, operation.inputs))
                entry["columns"].update(explained.pop("columns", {}))
                entry.update(explained)
            steps.append(entry)
        return {"steps": steps}


def plain(value: Any) -> Any:
    """A value as JSON holds it: arrays as lists, and null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and value - value != 0 else value


def _check(operation: Operation) -> None:
    step, state, inputs = operation.step, operation.state, operation.inputs
    if isinstance(step, ColumnStep):
        for name, values in learned_fields(state).items():
            require(len(values) == len(inputs), f"{step.name} has one {name} a column")
    step.check(state, inputs)
