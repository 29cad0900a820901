"""Joins operations that do the same to different columns, so that one step a column costs no more than one for all."""

from collections.abc import Hashable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from ..core.features import Feature, Inputs, Register, group_positions
from ..step import ColumnStep
from .operation import Operation

Moves = dict[tuple[Register, int], tuple[Register, int]]


def moved(features: Sequence[Feature], moves: Moves) -> list[Feature]:
    """The features at their new places in the workspace."""
    result = []
    for feature in features:
        place = moves.get((feature.register, feature.position))
        result.append(feature if place is None else feature._replace(register=place[0], position=place[1]))
    return result


def fuse(operations: Sequence[Operation], moves: Moves) -> list[Operation]:
    """Equivalent, fewer operations that read from the places in `moves`. Adds the moves that it causes."""
    depths: dict[int, int] = {}
    for operation in operations:
        depths[operation.source] = 1 + max(depths.get(source, 0) for source, _ in operation.reads)
    # Operations of one depth do not read each other, so they may run in any order, or together.
    ordered = sorted(operations, key=lambda operation: depths[operation.source])
    groups = group_positions([(depths[each.source], _identity(each)) for each in ordered])
    return [_joined([ordered[index] for index in group], moves) for group in groups]


def _identity(operation: Operation) -> Hashable:
    if not isinstance(operation.step, ColumnStep):
        return operation.source
    shapes = tuple(
        np.shape(value)[1:] for value in vars(operation.state).values() if isinstance(value, np.ndarray)
    )
    return operation.step.model_dump_json(exclude={"columns", "name"}), operation.inputs.form, shapes


def _joined(group: Sequence[Operation], moves: Moves) -> Operation:
    first = group[0]
    features = moved([feature for each in group for feature in each.inputs.features], moves)
    inputs = Inputs(features, first.inputs.form, first.inputs.context)
    if len(group) == 1:
        return first.moved_to(inputs)
    state = type(first.state)(
        **{
            field.name: _chain([getattr(each.state, field.name) for each in group])
            for field in fields(first.state)
        }
    )
    joined = Operation(first.step, state, inputs, first.source)
    places = {
        (output.role, output.origin, output.label): ((first.source, form), position)
        for form, outputs in joined.computed.items()
        for position, output in enumerate(outputs)
    }
    shift = 0
    for each in group:
        for form, outputs in each.computed.items():
            for position, output in enumerate(outputs):
                moves[(each.source, form), position] = places[
                    output.role, output.origin + shift, output.label
                ]
        shift += len(each.inputs)
    return joined


def _chain(parts: list[Any]) -> Any:
    return (
        np.concatenate(parts)
        if isinstance(parts[0], np.ndarray)
        else [each for part in parts for each in part]
    )
