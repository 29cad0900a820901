"""The shapes of the replies in `insights`."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from featurizers.core.table import ColumnType

from .models import Notice


class Head(BaseModel):
    featurizer: str
    version: int


class Change(BaseModel):
    """A value of over 200 entries has `values_before` and `values_after`, its sizes, in place of itself."""

    model_config = ConfigDict(extra="allow")

    key: str
    before: Any = None
    after: Any = None


class NamedChange(Change):
    name: str


class LearnedChange(Change):
    step: str
    column: str | None


class Names(BaseModel):
    added: list[str]
    removed: list[str]
    reordered: bool = Field(description="Whether those in both versions come in another order.")


class NamedChanges(Names):
    changed: list[NamedChange]


class OutputChanges(Names):
    changed: list[str] = Field(description="Features that keep their name, and can give other values.")


class Diff(Head):
    against: Head
    identical: bool = Field(description="The fingerprints are equal.")
    same_outputs: bool = Field(description="No feature was added, removed, moved or changed.")
    inputs: NamedChanges
    outputs: OutputChanges
    steps: NamedChanges
    options: list[Change]
    parameters: list[LearnedChange]


class ColumnDrift(BaseModel):
    """It also has the out-of-range, unseen or unknown-term rate, as its type suits."""

    model_config = ConfigDict(extra="allow")

    type: ColumnType
    drifted: bool
    reasons: list[str]
    ignored: bool
    p_value: float = Field(description="Corrected for the number of tests and columns.")
    psi: float | None
    missing_rate: float
    training_missing_rate: float


class Drift(Head):
    rows: int
    too_few_rows: bool = Field(description="So few that drift could go unseen.")
    training_rows: int
    drifted: list[str]
    columns: dict[str, ColumnDrift]
    warnings: list[Notice]


class Suggestion(BaseModel):
    spec: dict[str, Any]
    reasons: dict[str, str] = Field(description="For each column, what is done with it and why.")
    warnings: list[Notice]
