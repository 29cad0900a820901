"""The JSON Schema of a version's input row, from which a backend in any language can generate its types."""

from typing import Any

from ..core.labels import number_label
from ..core.table import Input
from ..formats.cells.dates import date_label
from ..profiles.profile import COUNTED_LEVELS, ColumnProfile
from .version import Version

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SHOWN_LEVELS = 5
_EXAMPLE_WORDS = 6
_EXAMPLE_LENGTH = 3  # of a vector whose length varies
_JSON_TYPES = {"number": "number", "boolean": "boolean", "vector": "array"}


def input_schema(version: Version) -> dict[str, Any]:
    """The plain spelling of each cell. A transform reads others too, such as "3.5" for a number.

    Ranges and categories are described and never enforced, since a value outside them gives only a warning.

    >>> schema = fit([{"age": 31}, {"age": 58}], steps=[{"kind": "standardize"}]).input_schema
    >>> schema["properties"]["age"], schema["examples"]
    ({'type': ['number', 'null'], 'description': 'From 31 to 58 in training.'}, [{'age': 31.0}])
    """
    columns = list(zip(version.inputs, version.profiles, strict=True))
    text = _known_words(version) if any(column.type == "text" for column in version.inputs) else ""
    return {
        "$schema": DIALECT,
        "title": "InputRow",
        "description": "One row to transform. Send every key, with null for a missing value.",
        "type": "object",
        "properties": {column.name: _property(column, profile) for column, profile in columns},
        "required": [column.name for column in version.inputs],
        "examples": [{column.name: _example(column, profile, text) for column, profile in columns}],
    }


def _property(column: Input, profile: ColumnProfile) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": [_JSON_TYPES.get(column.type, "string"), "null"]}
    notes = []
    if column.type == "number" and profile.min is not None and profile.max is not None:
        notes.append(f"From {number_label(profile.min)} to {number_label(profile.max)} in training.")
    elif column.type == "category":
        notes.append(f"A category. Training had {profile.distinct or f'over {COUNTED_LEVELS}'} distinct.")
        schema["examples"] = profile.levels[:_SHOWN_LEVELS]
    elif column.type == "datetime":
        schema["format"] = "date-time"
    elif column.type == "vector":
        schema["items"] = {"type": ["number", "null"]}
        if column.length is not None:
            schema["minItems"] = schema["maxItems"] = column.length
    if column.unit:
        notes.append("A share: 12% is 0.12." if column.unit == "%" else f"In {column.unit}.")
    if column.missing_markers:
        notes.append(f"Read as missing: {', '.join(column.missing_markers)}.")
    return {**schema, "description": " ".join(notes)} if notes else schema


def _example(column: Input, profile: ColumnProfile, text: str) -> Any:
    if column.type == "text":
        return text
    if column.type == "category":
        return next(iter(profile.levels), None)
    # The lowest value is one that training had, so it is in range and no unseen category.
    low = profile.min or 0.0
    if column.type == "vector":
        return [0.0 if column.sparse else profile.mean] * (column.length or _EXAMPLE_LENGTH)
    if column.type == "datetime":
        moment = date_label(low)
        return f"{moment}Z" if "T" in moment else f"{moment}T00:00:00Z"
    return bool(low) if column.type == "boolean" else low


def _known_words(version: Version) -> str:
    texts = filter(None, (each.step.probe_text(each.state) for each in version.operations))
    return " ".join(word for text in texts for word in text.split()[:_EXAMPLE_WORDS]) or "Some text"
