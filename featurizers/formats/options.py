"""The options that settle what a file leaves open."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..table import ColumnType


class ReadOptions(BaseModel):
    """Whatever is left out is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    types: dict[str, ColumnType] = {}
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header_row: int | None = None
    missing: list[str] | dict[str, list[str]] = []
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    sheet: str | None = None
