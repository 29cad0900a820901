"""How the passes of a fit run the steps that are already fitted: one at a time, so that each can be cached."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Protocol, TypeAlias, TypeVar

from ..core.blocks import Block, Bools
from ..core.features import Feature, Inputs, Register
from ..core.notices import UnreadReport
from ..program import Node, Program
from ..program.numpy_backend import Runner
from ..program.registers import Places

Workspace: TypeAlias = dict[Register, Block]


class Stage(Hashable, Protocol):
    """What training needs of a fitted operation."""

    @property
    def source(self) -> int: ...

    @property
    def inputs(self) -> Inputs: ...

    @property
    def reads(self) -> set[Register]: ...

    @property
    def writes(self) -> list[Register]: ...

    @property
    def dense_width(self) -> int: ...

    def run(self, workspace: Workspace, rows: int) -> Workspace: ...

    def keeps(self, workspace: Workspace, rows: int) -> Bools: ...


SomeStage = TypeVar("SomeStage", bound=Stage)


class Formula:
    """Runs a formula of some registers on a workspace, whose batches are sized for `width` dense features."""

    def __init__(self, loads: Places, formula: Callable[[Places], Sequence[Node]], width: int = 0) -> None:
        self._registers = list(loads)
        self._runner = Runner(Program([load for load, _ in loads.values()], formula(loads)))
        self._tiled = self._runner.widest > width

    def run(self, workspace: Workspace, rows: int) -> Sequence[Block]:
        return self._runner.run(
            [workspace[each] for each in self._registers], rows, UnreadReport(), self._tiled
        )


def needed_for(features: Iterable[Feature], stages: Sequence[SomeStage]) -> list[SomeStage]:
    """The operations that these features depend on, in order."""
    wanted = {feature.register.source for feature in features}
    needed = []
    for stage in reversed(stages):
        if stage.source in wanted:
            needed.append(stage)
            wanted.update(register.source for register in stage.reads)
    return needed[::-1]
