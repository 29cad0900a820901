"""One fitted part of a step, with the features that it reads and the blocks that it makes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..core.blocks import Bools, Form
from ..core.features import ROW_NUMBERS, Feature, Inputs, Output, Register
from ..program import Node, ops
from ..program.registers import Places, collect, loads_of
from ..step import Side, Step
from ..training.stages import Formula, Workspace


@dataclass(frozen=True, eq=False)
class Operation:
    step: Step
    state: Any
    inputs: Inputs
    source: int  # its number, which is also that of the registers that it writes
    # For a slab, the `dense_width` of all slabs together, which decides a pass's batches.
    whole_width: int = 0

    @cached_property
    def outputs(self) -> list[Output]:
        return self.step.outputs(self.state, self.inputs)

    @cached_property
    def computed(self) -> dict[Form, list[Output]]:
        """The outputs that the formula gives, by block."""
        blocks: dict[Form, list[Output]] = {}
        for output in self.outputs:
            if output.role != "selected":
                blocks.setdefault(output.form, []).append(output)
        return blocks

    @cached_property
    def reads(self) -> set[Register]:
        return {feature.register for feature in self._features}

    @cached_property
    def writes(self) -> list[Register]:
        return list(registers_of(self.outputs, self.source).values())

    @property
    def dense_width(self) -> int:
        """The most dense features that it takes or gives."""
        taken = len(self.inputs) * (self.inputs.form == "dense")
        return max(len(self.computed.get("dense", ())), taken, self.whole_width)

    @cached_property
    def drops_rows(self) -> bool:
        may = type(self.step).training_filter is not Step.training_filter  # spares wide steps the nodes
        return may and self._lower_filter(loads_of(self._features)) is not None

    def lower(self, places: Places) -> list[Node]:
        """A node for each register that it writes, given where those are that it reads."""
        return self.lower_on(*self._arguments(places))

    def lower_on(self, x: Node, side: Side) -> list[Node]:
        lowered, nodes = self.step.lower_with(self.state, x, self.inputs, side), []
        results = lowered if isinstance(lowered, tuple) else [lowered]
        for node, (form, outputs) in zip(map(ops.as_number, results), self.computed.items(), strict=True):
            assert (node.form, node.width) == (form, len(outputs)), "the formula gives the step's outputs"
            if not self.step.always_finite and form != "strings":
                node = ops.finite(node, self._columns_of(outputs))
            nodes.append(node)
        return nodes

    def run(self, workspace: Workspace, rows: int) -> Workspace:
        numbered = self.step.has_training_values and ROW_NUMBERS in workspace
        formula = self._training_formula if numbered else self._formula
        return dict(zip(self.writes, formula.run(workspace, rows), strict=True))

    def keeps(self, workspace: Workspace, rows: int) -> Bools:
        kept: Bools = self._filter.run(workspace, rows)[0][0]
        return kept

    @cached_property
    def _features(self) -> list[Feature]:
        return [*self.inputs.features, *self.inputs.side]

    @cached_property
    def _formula(self) -> Formula:
        return Formula(loads_of(self._features), self.lower, max(self.dense_width, len(self.inputs)))

    @cached_property
    def _training_formula(self) -> Formula:
        return Formula({**loads_of(self._features), ROW_NUMBERS: (ops.load("dense", 1), [0])}, self.lower)

    @cached_property
    def _filter(self) -> Formula:
        return Formula(
            loads_of(self._features), lambda places: [self._lower_filter(places) or ops.constant(True)]
        )

    def _lower_filter(self, places: Places) -> Node | None:
        x, side = self._arguments(places)
        return self.step.training_filter(self.state, x, self.inputs, side)

    def _arguments(self, places: Places) -> tuple[Node, Side]:
        columns = {each.name: collect([each], each.side_form, places) for each in self.inputs.side}
        numbers = places.get(ROW_NUMBERS) if self.step.has_training_values else None
        side = Side(columns, None if numbers is None else numbers[0][numbers[1]])
        return collect(self.inputs.features, self.inputs.form, places), side

    def _columns_of(self, outputs: Sequence[Output]) -> list[str]:
        name, features = self.step.name or "", self.inputs.features
        return [
            name
            if each.role == "joint"
            else each.label
            if each.role == "named"
            else features[each.origin].column
            for each in outputs
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the compiled functions."""
        return Operation, (self.step, self.state, self.inputs, self.source, self.whole_width)


def registers_of(outputs: Sequence[Output], source: int) -> dict[Form, Register]:
    widths = Counter([output.form for output in outputs if output.role != "selected"])
    return {form: Register(source, form, width) for form, width in widths.items()}
