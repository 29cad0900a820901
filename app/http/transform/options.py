"""A transform's query string and Accept header. Each distinct pair is parsed once."""

from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from featurizers.errors import Fault, nearest_hint
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions
from featurizers.formats.rows.reader import RowOptions
from featurizers.formats.writers import ARROW, CSV, JSON, PARQUET, Layout, Names

from ...base.problems import Problem

MEDIA_TYPES = (JSON, CSV, ARROW, PARQUET)
_ACCEPTED = {each: each for each in MEDIA_TYPES} | {
    "*/*": JSON,
    "application/*": JSON,
    "application/problem+json": JSON,
    "text/*": CSV,
    "application/x-parquet": PARQUET,
}


class ReplyQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["split", "records", "sparse"] = Field(
        default="split", description="`records`: objects keyed by feature. `sparse`: CSR."
    )
    names: Literal["true", "false", "safe"] | None = Field(
        default=None, description="Feature names in, out, or in letters, digits and `_` only."
    )
    expect: str | None = Field(default=None, description="A fingerprint. Any other version gives 409.")
    nulls: Literal["null", "error"] = Field(default="null", description="`error`: 422 for a null feature.")
    carry: str = Field(default="", description="Input columns to copy to the reply, comma-separated.")
    escape: bool = Field(default=True, description="In CSV, put `'` before text that looks like a formula.")


class TransformQuery(ReplyQuery):
    absent: Literal["error", "missing"] = Field(default="error", description="What an absent column is.")
    invalid: Literal["error", "missing"] = Field(default="error", description="What an unreadable cell is.")


class Options(NamedTuple):
    media_type: str
    layout: Layout
    with_names: bool | None
    safe_names: bool
    expect: str | None
    refuse_nulls: bool
    escape: bool
    rows: RowOptions
    plain: bool  # JSON's split form, of cells that are read as the version reads them, with nothing carried

    def names_of(self, names: Names) -> Names | None:
        """For the split form."""
        return None if self.with_names is False else names.safe if self.safe_names else names


def query_fields(query: bytes, known: list[str]) -> dict[str, str]:
    """A misspelt option is refused: passed over, it would silently change the answer."""
    fields: dict[str, str] = {}
    for key, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
        check_known(key, known)
        if key in fields and key not in ("carry", "ignore", "missing", "types"):
            raise Problem("invalid_request", f"The option `{key}` is given twice. Give it once.")
        fields[key] = f"{fields[key]},{value}" if key in fields else value
    return fields


def check_known(option: str, known: list[str]) -> None:
    if option not in known:
        hint = nearest_hint(option, known) or f" The options are: {', '.join(known)}."
        raise Problem("invalid_request", f"There is no option {option[:80]!r} here.{hint}")


@lru_cache(maxsize=256)
def parse_options(query: bytes, accept: bytes) -> Options:
    fields = query_fields(query, [*TransformQuery.model_fields, *ReadOptions.model_fields])
    own = {key: value for key, value in fields.items() if key in TransformQuery.model_fields}
    if "names" in own:
        own["names"] = own["names"].lower()
    try:
        asked = TransformQuery.model_validate(own)
    except ValidationError as error:
        faults = [Fault(detail=f"Option `{each['loc'][0]}`: {each['msg']}.") for each in error.errors()]
        raise Problem("invalid_request", faults[0]["detail"], errors=faults) from None
    media_type = _negotiate(accept.decode("latin-1"))
    if (asked.format, media_type) == ("sparse", CSV) or (asked.format == "records" and media_type != JSON):
        raise Problem(
            "invalid_request", f"{media_type} has no format={asked.format}. Leave one of the two out."
        )
    carry = tuple(dict.fromkeys(name.strip() for name in asked.carry.split(",") if name.strip()))
    read, split = ReadOptions.from_strings(fields), (media_type, asked.format) == (JSON, "split")
    return Options(
        media_type=media_type,
        layout=asked.format,
        with_names=None if asked.names is None else asked.names != "false",
        safe_names=asked.names == "safe",
        expect=asked.expect,
        refuse_nulls=asked.nulls == "error",
        escape=asked.escape,
        rows=RowOptions(asked.absent, asked.invalid, carry, read),
        plain=split and asked.nulls == "null" and not carry and read == DEFAULT_OPTIONS,
    )


def _negotiate(accept: str) -> str:
    """The type of highest quality; among equals a named one before a wildcard, then the first."""
    offers = []
    for position, item in enumerate(accept.lower().split(",")):
        kind, *parameters = (part.strip() for part in item.split(";"))
        try:
            quality = next((float(each[2:]) for each in parameters if each.startswith("q=")), 1.0)
        except ValueError:
            quality = 1.0
        if kind in _ACCEPTED and quality > 0:
            offers.append((-quality, "*" in kind, position, _ACCEPTED[kind]))
    if not offers and accept.strip():
        raise Problem("not_acceptable", f"`Accept` must allow one of: {', '.join(MEDIA_TYPES)}.")
    return min(offers)[3] if offers else JSON
