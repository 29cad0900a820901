"""The features at some point of a pipeline: what a step takes, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import eq
from typing import Any, Literal, NamedTuple

from .blocks import Form, Record
from .table import ColumnType

NUMERIC: frozenset[ColumnType] = frozenset({"number", "boolean"})


class Register(NamedTuple):
    """Names one block of values."""

    source: int  # the number of the operation that makes it, or ~i for column i of the table
    form: Form
    width: int


# Each row's number in the training table. Served rows have none.
ROW_NUMBERS = Register(-(1 << 62), "dense", 1)


class Feature(Record, frozen=True):
    """A column, or one feature of a block, at some point of the pipeline."""

    name: str
    column: str  # the block that it belongs to, or its own name
    type: ColumnType  # a vector of fixed length is a block of numbers, so "vector" means varying length
    form: Form
    indicator: bool  # holds 0 or 1
    register: Register
    position: int
    status: Literal["unread", "kept", "output"]

    @property
    def side_form(self) -> Form:
        """The form in which it is read as a side column."""
        return "strings" if self.form == "strings" else "dense"


@dataclass(frozen=True)
class Inputs:
    """The features that one state is fitted on, and the form in which the step gets them."""

    features: Sequence[Feature]
    form: Form
    context: int = 0  # how many of the last features come from `Step.context_columns`
    side: Sequence[Feature] = ()  # those of `Step.side_columns`, which are not among the others

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]


class Output(Record, frozen=True):
    """One feature that a step gives. Inputs that no output carries on are gone, unless `keep` is set.

    | Role       | Name                   | Place               |
    |------------|------------------------|---------------------|
    | `selected` | the input's            | the input's; the formula does not give it |
    | `replaced` | the input's            | the input's         |
    | `expanded` | the input's + `label`  | the input's, in a block under its name |
    | `added`    | the input's + `label`  | last                |
    | `joint`    | the step's + `label`   | last, in a block under the step's name |
    | `named`    | `label`                | last; a column of that name gives way |
    """

    role: Literal["selected", "replaced", "expanded", "added", "joint", "named"]
    origin: int = 0  # position among the inputs; `joint` and `named` have none
    label: str = ""
    form: Form = "dense"
    indicator: bool = False
    type: ColumnType = "number"


def group_positions(keys: Sequence[Any]) -> list[list[int]]:
    """Positions grouped by key, in order of first appearance."""
    if len(keys) and all(map(eq, keys, repeat(keys[0]))):  # a wide block, without a loop in Python
        return [list(range(len(keys)))]
    groups: dict[Any, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())
