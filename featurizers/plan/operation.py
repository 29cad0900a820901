"""One fitted part of a step, with the features that it reads and the blocks that it makes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..core.blocks import Bools, Form
from ..core.features import Inputs, Output, Register
from ..program import Node, ops
from ..program.primitives import Finite
from ..step import Step
from ..training.stages import Formula, Workspace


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
        """The outputs that the formula gives, by block."""
        blocks: dict[Form, list[Output]] = {}
        for output in self.outputs:
            if output.role != "selected":
                blocks.setdefault(output.form, []).append(output)
        return blocks

    @cached_property
    def reads(self) -> set[Register]:
        return {feature.register for feature in self.inputs.features}

    @cached_property
    def writes(self) -> list[Register]:
        return list(registers_of(self.outputs, self.source).values())

    @property
    def dense_width(self) -> int:
        """The most dense features that it takes or gives."""
        return max(len(self.computed.get("dense", ())), len(self.inputs) * (self.inputs.form == "dense"))

    @property
    def drops_rows(self) -> bool:
        return self.step.training_filter(self.state, ops.load(self.inputs.form, len(self.inputs))) is not None

    def lower(self, x: Node) -> list[Node]:
        """A node for each register that it writes, given one for its inputs."""
        lowered, nodes = self.step.lower(self.state, x, self.inputs), []
        results = lowered if isinstance(lowered, tuple) else [lowered]
        for node, (form, outputs) in zip(map(ops.as_number, results), self.computed.items(), strict=True):
            assert (node.form, node.width) == (form, len(outputs)), "the formula gives the step's outputs"
            if not self.step.always_finite and form != "strings":
                node = Finite(
                    (node,), node.width, self._columns_of(outputs), type=node.type, sparse=node.sparse
                )
            nodes.append(node)
        return nodes

    def run(self, workspace: Workspace, rows: int) -> Workspace:
        return dict(zip(self.writes, self._formula.run(workspace, rows), strict=True))

    def keeps(self, workspace: Workspace, rows: int) -> Bools:
        kept: Bools = self._filter.run(workspace, rows)[0][0]
        return kept

    @cached_property
    def _formula(self) -> Formula:
        return Formula(self.inputs, self.lower, self.dense_width)

    @cached_property
    def _filter(self) -> Formula:
        return Formula(self.inputs, lambda x: [self.step.training_filter(self.state, x) or x])

    def _columns_of(self, outputs: Sequence[Output]) -> list[str]:
        name, features = self.step.name or "", self.inputs.features
        return [name if each.role == "joint" else features[each.origin].column for each in outputs]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the compiled functions."""
        return Operation, (self.step, self.state, self.inputs, self.source)


def registers_of(outputs: Sequence[Output], source: int) -> dict[Form, Register]:
    widths = Counter([output.form for output in outputs if output.role != "selected"])
    return {form: Register(source, form, width) for form, width in widths.items()}
