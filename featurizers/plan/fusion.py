"""Joins operations that do the same to different columns, so that one step a column costs no more than one for all."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..core.features import Inputs, group_positions
from ..program.registers import Places
from ..step import ColumnStep, joined_states, learned_fields
from .operation import Operation


def lower_fused(operations: Sequence[Operation], places: Places) -> None:
    """Lower the operations, and add to `places` where each one's results are."""
    depths: dict[int, int] = {}
    for operation in operations:
        depths[operation.source] = 1 + max(depths.get(each.source, 0) for each in operation.reads)
    # Operations of one depth do not read each other, so they may run in any order, or together.
    ordered = sorted(operations, key=lambda operation: depths[operation.source])
    for group in group_positions([(depths[each.source], _identity(each)) for each in ordered]):
        _lower_together([ordered[index] for index in group], places)


def _identity(operation: Operation) -> Hashable:
    step = operation.step
    if not isinstance(step, ColumnStep):
        return operation.source
    learned = learned_fields(operation.state)
    shapes = tuple(np.shape(value)[1:] for value in learned.values() if isinstance(value, np.ndarray))
    return (
        type(step),
        step.model_dump_json(exclude={"columns", "name"}),
        operation.inputs.form,
        *operation.inputs.side,
        *learned,
        shapes,
    )


def _lower_together(group: Sequence[Operation], places: Places) -> None:
    joined = group[0] if len(group) == 1 else _joined(group)
    nodes = joined.lower(places)
    if len(group) == 1:
        places.update(
            {each: (node, range(each.width)) for each, node in zip(joined.writes, nodes, strict=True)}
        )
        return
    node_of, shift = dict(zip(joined.computed, nodes, strict=True)), 0
    positions = {
        (output.role, output.origin, output.label): position
        for outputs in joined.computed.values()
        for position, output in enumerate(outputs)
    }
    for member in group:
        for register, outputs in zip(member.writes, member.computed.values(), strict=True):
            found = [positions[each.role, each.origin + shift, each.label] for each in outputs]
            places[register] = node_of[register.form], found
        shift += len(member.inputs)


def _joined(group: Sequence[Operation]) -> Operation:
    first = group[0]
    features = [feature for each in group for feature in each.inputs.features]
    inputs = Inputs(features, first.inputs.form, side=first.inputs.side)
    return Operation(first.step, joined_states([each.state for each in group]), inputs, first.source)
