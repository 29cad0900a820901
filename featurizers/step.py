"""The step interface. A kind is one subclass in `steps/<family>/<kind>.py`.

A step is a frozen model of its parameters. `fit` asks `Data` for statistics and returns a frozen dataclass of
arrays, strings and numbers: its state. `lower` writes the transform as a formula over a `Node`, which back
ends then run or export. The pipeline does the rest: it picks columns, names features and stores the state.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from .core.blocks import Form
from .core.features import NUMERIC, Feature, Inputs, Output, group_positions
from .core.table import ColumnType
from .program import Node

if TYPE_CHECKING:
    from .training.data import Data


@dataclass(frozen=True)
class NoState:
    """The state of a step that learns nothing."""


class Side(NamedTuple):
    """What a formula may read beside its step's own columns."""

    columns: Mapping[str, Node] = {}  # one feature for each of `Step.side_columns`, in its own form
    row: Node | None = None  # the rows' numbers, if they are training rows and the step `has_training_values`


class Step(BaseModel):
    """Base of every kind. Used directly, it fits one state across all its columns."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    kind: str
    columns: list[str] | None = Field(
        default=None, min_length=1, description="Names or globs. Left out: every column of the natural type."
    )
    name: str | None = Field(
        default=None, min_length=1, max_length=200, description="Left out: the kind, numbered if repeated."
    )
    keep: bool = Field(default=False, description="Keep the inputs beside the result.")

    example: ClassVar[dict[str, Any]]  # a spec that works on examples/customers.csv
    # Rises when the kind's answers change. A subclass beside the kind keeps each old revision.
    revision: ClassVar[int] = 1
    # Parameters that an earlier release lacked. They are not stored at their defaults, so fingerprints stay.
    later_parameters: ClassVar[frozenset[str]] = frozenset()
    takes: ClassVar[frozenset[ColumnType]] = NUMERIC  # empty for a step that has only side columns
    default_types: ClassVar[frozenset[ColumnType] | None] = (
        None  # taken without `columns`; None: plain numbers
    )
    # What `fit` and `lower` can work on. Numbers are converted for a step that only takes strings.
    forms: ClassVar[tuple[Form, ...]] = ("dense",)
    always_finite: ClassVar[bool] = False  # the formula cannot give an infinity, so nobody need look
    # Fitted on some of its dense columns, it learns what it would among all of them. Only for a `ColumnStep`.
    fits_in_slabs: ClassVar[bool] = False
    training_only: ClassVar[bool] = False  # its side columns may be the target, and a transform needs none
    opaque: ClassVar[bool] = False  # it lowers to a NumPy function, not to primitives
    sparse_advice: ClassVar[str] = "Leave it out, or reduce it with pca first."
    not_in_fingerprint: ClassVar[frozenset[str]] = frozenset()  # parameters that are ids

    @field_validator("*", mode="before")
    @classmethod
    def _no_booleans_as_counts(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (int, int | None):
            raise ValueError("Give a whole number, not true or false.")
        return value

    @property
    def needs(self) -> Literal["classes", "target"] | None:
        """What a supervised step needs: classes, or a target of either task. It sees labelled rows only."""
        return None

    @property
    def has_training_values(self) -> bool:
        """Whether later steps and the training set get other values than a transform, as out-of-fold ones are."""
        return False

    def takes_by_default(self, feature: Feature) -> bool:
        """Whether a step without `columns` takes this feature."""
        if self.default_types is not None:
            return feature.type in self.default_types
        return feature.type == "number" and feature.form == "dense" and not feature.indicator

    def context_columns(self) -> list[str]:
        """Columns that are read and left alone. They follow the others in `Inputs`."""
        return []

    def side_columns(self) -> dict[str, str]:
        """Single features that are read and not used up, each with where the step names it, for errors."""
        return {}

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        """Groups of positions in `features`; each group is fitted and lowered by itself."""
        return [list(range(len(features)))]

    def fit(self, data: "Data") -> Any:
        """Learn the state. The return annotation names its class, which loading needs."""
        raise NotImplementedError

    def outputs(self, state: Any, inputs: Inputs) -> list[Output]:
        """What the step gives, in the formula's order. By default each input is replaced."""
        return [Output("replaced", index, form=inputs.form) for index in range(len(inputs))]

    def lower(self, state: Any, x: Node, inputs: Inputs) -> Node | tuple[Node, ...]:
        """The outputs as a formula of the inputs `x`. Not called if every output is `selected`.

        Give an infinity for a value outside the domain; the pipeline makes it missing and warns. Outputs of
        several forms are a tuple, in the order in which the forms first appear.
        """
        raise NotImplementedError

    def lower_with(self, state: Any, x: Node, inputs: Inputs, side: Side) -> Node | tuple[Node, ...]:
        """In place of `lower`, for a step with side columns or training values."""
        return self.lower(state, x, inputs)

    def training_filter(self, state: Any, x: Node, inputs: Inputs, side: Side) -> Node | None:
        """A test of which rows later steps and the training set keep. A transform keeps them all."""
        return None

    def explain(self, state: Any, inputs: Inputs) -> dict[str, Any]:
        """What was learned, for people. The key `columns` maps names to their own values. Arrays are fine."""
        return {}

    def check(self, state: Any, inputs: Inputs) -> None:
        """Refuse, through `require`, a loaded state that fitting could not have made."""

    def probe_text(self, state: Any) -> str | None:
        """A made-up text that reaches this step's learned values, for the version's self-test."""
        return None


class ColumnStep(Step):
    """A step that treats each column by itself.

    Every field of its state has one entry a column: an array whose first axis is the columns, or a list.
    That lets the plan run equal steps on different columns as one. A field added later defaults to None.
    """

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        return group_positions([feature.form for feature in features])

    def explain(self, state: Any, inputs: Inputs) -> dict[str, Any]:
        return {"columns": by_column(inputs, **learned_fields(state))}


def learned_fields(state: Any) -> dict[str, Any]:
    """A state's fields by name, without those that were added later and are not in use."""
    unused = {each.name for each in fields(state) if each.default is None is getattr(state, each.name)}
    return {each.name: getattr(state, each.name) for each in fields(state) if each.name not in unused}


def joined_states(states: Sequence[Any]) -> Any:
    """The state that a `ColumnStep` has for the columns of all these, in their order."""
    learned = {name: [getattr(each, name) for each in states] for name in learned_fields(states[0])}
    return type(states[0])(**{name: _chain(parts) for name, parts in learned.items()})


def _chain(parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return [each for part in parts for each in part]


def by_column(inputs: Inputs, **learned: Any) -> dict[str, dict[str, Any]]:
    """The `columns` part of an explanation, from sequences with one entry a column."""
    return {
        name: {key: values[index] for key, values in learned.items()}
        for index, name in enumerate(inputs.names)
    }
