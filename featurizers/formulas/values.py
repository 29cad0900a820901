"""The values of a formula, and its rules for types and gaps."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..program import Node, ops

Type: TypeAlias = Literal["number", "boolean", "category", "datetime", "none"]
NUMBERS: tuple[Type, ...] = ("number", "boolean")
_WORDS = {
    "boolean": "true or false",
    "category": "text",
    "datetime": "a date",
    "number": "a number",
    "none": "None",
}


class WrongType(Exception):
    """The caller adds the position."""


class Value(NamedTuple):
    type: Type
    node: Node  # a boolean is 0, 1 or missing
    # Tests of whether something on the way had no finite result, as a division by zero has none.
    faults: tuple[Node, ...] = ()
    # Set while `node` may still be infinite or undefined: the checked numbers that it was worked out from.
    unchecked: tuple[Node, ...] = ()

    def checked(self) -> "Value":
        if not self.unchecked:
            return self
        finite = abs(self.node) < np.inf
        fault = ~(finite | any_gap(self.unchecked))
        return Value(self.type, ops.where(finite, self.node, np.nan), (*self.faults, fault))

    def reported(self, name: str) -> Node:
        """Its values, with the warning `non_finite` where a fault left a gap."""
        value = self.checked()
        if not value.faults:
            return value.node
        lost = reduce(or_, value.faults) & ops.is_missing(value.node)
        if value.type != "category":
            return ops.finite(ops.where(lost, np.inf, value.node), [name])
        return ops.where(
            ops.is_missing(ops.finite(ops.where(lost, np.inf, 0.0), [name])), gap_of("category"), value.node
        )

    def need(self, *types: Type) -> "Value":
        if self.type not in types:
            wanted = " or ".join(_WORDS[each] for each in types if each != "boolean" or len(types) == 1)
            advice = (
                "Compare it, as in x != 0" if types == ("boolean",) else "Set `types` if a column was misread"
            )
            raise WrongType(f"this needs {wanted}, and gets {_WORDS[self.type]}. {advice}.")
        return self


def gap_of(type: Type) -> Node:
    return ops.constant(np.array([None]) if type == "category" else np.nan)


def any_gap(nodes: Iterable[Node]) -> Node:
    return reduce(or_, map(ops.is_missing, dict.fromkeys(nodes)))


def faults_of(values: Iterable[Value]) -> tuple[Node, ...]:
    return tuple(dict.fromkeys(fault for value in values for fault in value.faults))


def derived(type: Type, node: Node, operands: Sequence[Value], risky: bool = False) -> Value:
    """The result of an operation. If `risky`, finite operands may not give a finite one."""
    sources = (each for value in operands for each in value.unchecked or [value.node])
    return Value(type, node, faults_of(operands), tuple(dict.fromkeys(sources)) if risky else ())


def decided(test: Node, operands: Sequence[Value]) -> Value:
    """A test of checked operands, which is a gap where any of them is."""
    return derived("boolean", ops.where(any_gap(each.node for each in operands), np.nan, test), operands)


def of_one_type(values: Sequence[Value]) -> list[Value]:
    """Checked values that can stand in for each other. None takes the others' type."""
    types = {each.type for each in values} - {"none"}
    if len(types) != 1 and types != set(NUMBERS):
        found = " and ".join(sorted(_WORDS[each] for each in types)) or "only None"
        raise WrongType(
            f"this needs values of one type, and gets {found}. Text goes in quotes, and numbers do not."
        )
    type = "number" if len(types) > 1 else types.pop()
    return [
        Value(type, gap_of(type)) if each.type == "none" else each.checked()._replace(type=type)
        for each in values
    ]
