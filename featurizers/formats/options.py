"""The options that settle what a file leaves open."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from ..core.labels import number_label
from ..core.table import ColumnType, DateOrder
from ..errors import Fault, InvalidSpec, nearest_hint
from .cells.values import clean

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


def _spell_marker(value: Any) -> Any:
    if isinstance(value, float):
        return number_label(value)
    return str(value) if type(value) is int else value


# The reader trims and composes the names in a file, so those that refer to them must be too.
ColumnName: TypeAlias = Annotated[str, AfterValidator(clean)]
Marker: TypeAlias = Annotated[str, BeforeValidator(_spell_marker, json_schema_input_type=str | float)]


class ReadOptions(BaseModel):
    """Whatever is left out is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    types: dict[ColumnName, ColumnType] = Field(default={}, description="A type for each named column.")
    delimiter: str | None = Field(default=None, description="The character between cells, or `tab`.")
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of numbers in a CSV file or in a workbook's text."
    )
    encoding: str | None = Field(default=None, description="The encoding of a text file, such as `cp1250`.")
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="The line that holds the column names, from 1. With 0 the columns are x0, x1, ...",
    )
    missing: list[Marker] | dict[ColumnName, list[Marker]] = Field(
        default=[], description="More spellings of a missing value, for every column or by column."
    )
    date_order: DateOrder | None = Field(default=None, description="How to read a date such as 01/02/2025.")
    sheet: str | None = Field(default=None, description="The name of the workbook's sheet to read.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = _DELIMITER_NAMES.get(value.lower(), value)
        if len(value) != 1 or not value.isascii() or value.isalnum() or value in '"\r\n\0':
            raise ValueError("give one punctuation character, `tab` or `space`")
        return value

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, value: str | None) -> str | None:
        if value is not None:
            try:
                b"\0\0\0\0".decode(value, "replace")
            except (LookupError, ValueError):
                raise ValueError("give a text encoding, such as utf-8, utf-16 or cp1252") from None
        return value

    @staticmethod
    def from_strings(fields: Mapping[str, str]) -> "ReadOptions":
        """From query or form fields. Fields that are empty or are not options are passed over.

        `types` and `missing` are comma-separated, or JSON where a name holds a comma.

        >>> options = ReadOptions.from_strings({"types": "zip:category", "missing": "-999,n.d."})
        >>> options.types, options.missing
        ({'zip': 'category'}, ['-999', 'n.d.'])
        """
        given: dict[str, Any] = {key: fields[key] for key in ReadOptions.model_fields if fields.get(key)}
        for key in given.keys() & {"types", "missing"}:
            given[key] = _split_field(key, given[key])
        return ReadOptions.from_arguments(given)

    @staticmethod
    def from_arguments(arguments: Mapping[str, Any]) -> "ReadOptions":
        """From the keyword arguments of a call in Python."""
        for name in arguments.keys() - ReadOptions.model_fields.keys():
            raise InvalidSpec(
                f"The reader has no option {name!r}.{nearest_hint(name, ReadOptions.model_fields)}"
            )
        try:
            return (
                ReadOptions(**arguments) if arguments else DEFAULT_OPTIONS
            )  # a transform knows it at a glance
        except ValidationError as error:
            faults = [
                Fault(
                    detail=f"Option `{each['loc'][0]}`: {each['msg'].removeprefix('Value error, ')}.",
                    pointer=f"/{each['loc'][0]}",
                )
                for each in error.errors()
            ]
            raise InvalidSpec(faults[0]["detail"], errors=faults) from None

    def given(self) -> dict[str, Any]:
        """The reader's options that are set, without the fields of a subclass."""
        values = {key: getattr(self, key) for key in ReadOptions.model_fields}
        return {key: value for key, value in values.items() if value not in (None, [], {})}

    def as_strings(self) -> dict[str, str]:
        """Undoes `from_strings`."""
        return {
            key: each if isinstance(each, str) else orjson.dumps(each).decode()
            for key, each in self.given().items()
        }

    def over(self, base: "ReadOptions") -> "ReadOptions":
        """These options, and those of `base` where these are silent. `types` merge by column."""
        return ReadOptions(**{**base.given(), **self.given(), "types": {**base.types, **self.types}})

    def markers_for(self, column: str) -> tuple[str, ...]:
        markers = self.missing.get(column, ()) if isinstance(self.missing, dict) else self.missing
        return tuple(sorted({marker.strip() for marker in markers} - {""})) if markers else ()


DEFAULT_OPTIONS = ReadOptions()


def _split_field(key: str, text: str) -> Any:
    if text.lstrip().startswith(("{", "[")):
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise InvalidSpec(f"Option `{key}` starts as JSON, but is not valid JSON: {error}.") from None
    items = [item.strip() for item in text.split(",") if item.strip()]
    if key == "missing":
        return items
    if not all(":" in item for item in items):
        raise InvalidSpec("Option `types` takes pairs of column and type, as in `zip:category,age:number`.")
    return {name.strip(): kind.strip() for name, _, kind in (item.rpartition(":") for item in items)}
