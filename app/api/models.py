"""The shapes of replies. They describe the API; routes write plain JSON, and tests hold the two together."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from featurizers.core.table import ColumnType, Input
from featurizers.formats.writers import ARROW, CSV, PARQUET

Item = TypeVar("Item")
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Responses = dict[int | str, dict[str, Any]]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Fault(BaseModel):
    detail: str
    pointer: str = Field(default="", description="A JSON pointer into the spec.")
    step: str = ""
    column: str = ""
    row: int = Field(default=0, description="The row of data, from 0.")
    line: int = Field(default=1, description="The line of a text file, from 1.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str
    title: str
    status: int
    code: str = Field(description="Stable: branch on this.")
    detail: str = Field(description="What to change.")
    errors: list[Fault]
    request_id: str | None = None


class Notice(BaseModel):
    """A warning."""

    code: str
    column: str | None
    count: int
    rows: list[int] = Field(description="The first 20, from 0.")
    detail: str


class _DatasetHead(BaseModel):
    id: str
    name: str | None
    created_at: str
    rows: int


class DatasetSummary(_DatasetHead):
    column_count: int


class DatasetColumn(BaseModel):
    """The rest of its profile depends on the type."""

    model_config = ConfigDict(extra="allow")

    name: str
    type: ColumnType
    missing: int


class Dataset(_DatasetHead):
    columns: list[DatasetColumn]
    read_as: dict[str, Any] = Field(description="The format and dialect that were chosen.")
    source: dict[str, str] | None = Field(
        default=None,
        description="Of a snapshot: the source's `name` and `kind`, `table` or `path`, and `taken_at`.",
    )
    warnings: list[Notice]


class Preview(BaseModel):
    rows: list[dict[str, Any]]


class FeaturizerSummary(BaseModel):
    name: str
    latest_version: int
    version_count: int
    aliases: dict[str, int]
    created_at: str
    updated_at: str = Field(description="When the latest version was made.")


class _VersionHead(BaseModel):
    featurizer: str
    version: int
    fingerprint: str = Field(description="Equal for versions that compute the same features in the same way.")
    created_at: str
    created_by: str | None = Field(description="The name of the key that was used.")
    aliases: list[str]
    tags: dict[str, str]
    dataset: str | None
    rows: int = Field(description="Of the training table.")
    sparse: bool


class VersionSummary(_VersionHead):
    description: str
    feature_count: int
    bytes: int


class Version(_VersionHead):
    spec: dict[str, Any] = Field(
        description="With every default filled in. It can be edited and sent to fit."
    )
    inputs: list[Input] = Field(description="The columns that a transform needs.")
    input_schema: dict[str, Any] = Field(description="The JSON Schema of one input row.")
    matrix_width: int | None = Field(description="The number of columns, if the fit's had no names.")
    features: list[str]
    feature_sources: dict[str, list[str]] | None = Field(
        description="The inputs that each feature depends on. Null if that is over a million names in all."
    )
    unused_inputs: list[str] = Field(description="Inputs that no feature depends on after selection.")
    unused_columns: list[str]
    warnings: list[Notice]


class FittedVersion(Version):
    """A refit also says what changed."""

    base: str | None = Field(default=None, alias="from")
    features_added: list[str] | None = None
    features_removed: list[str] | None = None


class StepParameters(BaseModel):
    """The other keys depend on the kind."""

    model_config = ConfigDict(extra="allow")

    name: str
    kind: str
    rows: int
    sampled: bool
    columns: dict[str, Any]


class Parameters(BaseModel):
    featurizer: str
    version: int
    steps: list[StepParameters]


class Features(BaseModel):
    """`columns` and `data`; with format=records, `rows`; with format=sparse, the four CSR members."""

    featurizer: str
    version: int
    target: str | None = Field(default=None, description="In a training set: the target's key in `carried`.")
    columns: list[str] = []
    data: list[list[float | None]] = []
    rows: list[dict[str, float | None]] = []
    shape: list[int] = []
    indptr: list[int] = []
    indices: list[int] = []
    values: list[float | None] = []
    carried: dict[str, list[Any]] = {}
    warnings: list[Notice]


class Job(BaseModel):
    id: str
    kind: str
    subject: str | None = Field(description="For a fit, the featurizer's name.")
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    stage: str | None
    attempt: int
    created_at: str
    created_by: str | None
    started_at: str | None
    finished_at: str | None
    result: dict[str, Any] | None = Field(description="What the call would have answered, had it waited.")
    error: Problem | None


class StepKind(BaseModel):
    kind: str
    family: str
    summary: str
    parameters: dict[str, Any] = Field(alias="schema")
    example: dict[str, Any]


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(BaseModel):
    status: Literal["ready"]
    database: Literal["ok", "read_only", "unreachable"]


BINARY = {"schema": {"type": "string", "format": "binary"}}
ACCEPTED: Responses = {202: {"model": Job, "description": "With `Prefer: respond-async`: the queued job."}}
FEATURE_FILES: Responses = {
    200: {"content": {CSV: {"schema": {"type": "string"}}, ARROW: BINARY, PARQUET: BINARY}}
}
ARTIFACT_FILE: Responses = {200: {"content": {"application/octet-stream": BINARY}}}
