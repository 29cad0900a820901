"""Bounds on what one request may ask for. Each field is a setting of the service."""

from pydantic import BaseModel, Field

from ..errors import FeaturizerError, TooLarge

MIB = 1 << 20


class Limits(BaseModel):
    """Byte limits count decoded bytes too, since a small compressed file can unpack to a large one."""

    max_upload_bytes: int = Field(default=50 << 30, ge=1, description="An uploaded file.")
    max_document_bytes: int = Field(default=256 * MIB, ge=1, description="A JSON or workbook upload.")
    max_transform_bytes: int = Field(default=256 * MIB, ge=1, description="The body of a transform.")
    max_row_bytes: int = Field(default=16 * MIB, ge=1, description="One row.")
    max_reply_cells: int = Field(default=50_000_000, ge=1, description="Cells of a dense reply.")
    max_version_bytes: int = Field(default=256 * MIB, ge=1, description="A stored version.")
    max_columns: int = Field(default=100_000, ge=1, description="Columns of a table.")
    max_features: int = Field(default=2_000_000, ge=1, description="Features of a version.")
    max_vocabulary: int = Field(
        default=5_000_000, ge=1, description="Distinct terms or categories counted in one column at fit."
    )
    max_evaluation_cells: int = Field(
        default=1 << 28, ge=1, description="Cells of an evaluation's dense features, and of its scores."
    )
    max_steps: int = Field(default=200, ge=1, description="Steps of a pipeline.")
    max_json_depth: int = Field(default=32, ge=1, description="Nesting of JSON and YAML.")

    def check(self, limit: str, amount: int, what: str, advice: str = "") -> None:
        """Refuse `amount` if it is over the field named `limit`.

        >>> Limits().check("max_steps", 201, "The number of steps")
        Traceback (most recent call last):
        featurizers.errors.FeaturizerError: The number of steps is over the limit of 200 (setting max_steps,
        FEATURIZERS_MAX_STEPS).
        """
        allowed: int = getattr(self, limit)
        if amount <= allowed:
            return
        in_bytes = limit.endswith("_bytes")
        detail = (
            f"{what} is over the limit of {allowed:,}{' bytes' if in_bytes else ''} "
            f"(setting {limit}, FEATURIZERS_{limit.upper()}). {advice}"
        ).strip()
        raise TooLarge(detail) if in_bytes else FeaturizerError(detail, code="limit_exceeded")


DEFAULT_LIMITS = Limits()

# Byte limits guard a service from its clients. A program's own data is bounded by its own memory.
LIBRARY_LIMITS = Limits(
    max_upload_bytes=1 << 62,
    max_document_bytes=1 << 62,
    max_transform_bytes=1 << 62,
    max_version_bytes=1 << 62,
    max_evaluation_cells=1 << 62,
)
