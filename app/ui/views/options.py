"""The options that go in a query string, as fields of a form. A new option of the reader needs no code here."""

from functools import cache
from typing import NamedTuple

from featurizers.formats.options import ReadOptions

from ...http.transform.options import TransformQuery

_EXAMPLES = {
    "types": "zip:category",
    "delimiter": "; or tab",
    "encoding": "cp1250",
    "header_row": "from 1; 0 for none",
    "missing": "-999,n.d.",
    "sheet": "its name",
}
_SPELT_OUT = {".": "point: 12.5", ",": "comma: 12,5"}


class OptionField(NamedTuple):
    name: str
    help: str
    example: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # values with their labels; none for free text


@cache
def option_fields() -> dict[str, list[OptionField]]:
    """For each place that reads rows: an `upload`, a `file` for a version, one for `drift`, and one `row`."""
    of_rows = TransformQuery.model_json_schema()["properties"]
    schemas = {key: of_rows[key] for key in ("invalid", "absent")} | ReadOptions.model_json_schema()[
        "properties"
    ]
    fields = {}
    for name, schema in schemas.items():
        usual = schema.get("default")
        words = [word for each in schema.get("anyOf", [schema]) for word in each.get("enum", ())]
        others = [(word, _SPELT_OUT.get(word, word)) for word in words if word != usual]
        choices = (("", usual or "detect"), *others) if words else ()
        fields[name] = OptionField(
            name, schema["description"].replace("`", ""), _EXAMPLES.get(name, ""), choices
        )

    def without(*names: str) -> list[OptionField]:
        return [field for field in fields.values() if field.name not in names]

    ignore = OptionField("ignore", "Columns that never count as drifted.", "columns: a,b")
    return {
        "upload": without("invalid", "absent"),
        "file": without("types"),
        "drift": [*without("types"), ignore],
        "row": without("types", "encoding", "sheet"),
    }
