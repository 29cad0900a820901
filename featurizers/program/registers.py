"""Finds named features among a program's nodes."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ..core.blocks import Form
from ..core.features import Feature, Register, group_positions
from . import ops
from .nodes import Node, gather

# For each register, the node that holds it, and where in that node each of its positions is.
Places: TypeAlias = dict[Register, tuple[Node, Sequence[int]]]


def loads_of(features: Sequence[Feature]) -> Places:
    """A `Load` for each register that the features lie in."""
    registers = dict.fromkeys(feature.register for feature in features)
    return {each: (ops.load(each.form, each.width), range(each.width)) for each in registers}


def collect(
    features: Sequence[Feature], form: Form, places: Mapping[Register, tuple[Node, Sequence[int]]]
) -> Node:
    """The features as one block of this form. Numbers among strings become their labels."""
    if form == "strings" and any(feature.form != form for feature in features):
        groups = group_positions([(each.form == form, each.type == "boolean") for each in features])
        parts = [_as_strings([features[at] for at in group], places) for group in groups]
        return ops.concat(parts)[np.concatenate(groups).argsort()]
    nodes: dict[Node, int] = {}
    owners, sources = np.empty((2, len(features)), dtype=np.intp)
    for group in group_positions([feature.register for feature in features]):
        node, positions = places[features[group[0]].register]
        owner = nodes.setdefault(node, len(nodes))
        if len(group) == 1:
            owners[group[0]], sources[group[0]] = owner, positions[features[group[0]].position]
        elif len(group) == len(features):
            owners[:], sources[:] = owner, [positions[feature.position] for feature in features]
        else:
            owners[group], sources[group] = owner, [positions[features[at].position] for at in group]
    return gather(list(nodes), owners, sources, form == "sparse")


def _as_strings(features: Sequence[Feature], places: Mapping[Register, tuple[Node, Sequence[int]]]) -> Node:
    if features[0].form == "strings":
        return collect(features, "strings", places)
    return ops.label(collect(features, "dense", places), features[0].type == "boolean")
