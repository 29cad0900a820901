"""Writes steps.md, the step reference, from the step classes. Run it after changing a kind."""

import inspect
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import featurizers
from featurizers.export.lowering import CannotExport
from featurizers.export.sql import DIALECTS
from featurizers.step import Step
from featurizers.steps import kind_names, step_class

PAGE = Path(__file__).with_name("steps.md")
INTRODUCTION = Path(__file__).with_name("steps.intro.txt")
CUSTOMERS = Path(__file__).parents[1] / "examples" / "customers.csv"
TARGETS = {**{name: dialect.title for name, dialect in DIALECTS.items()}, "onnx": "ONNX"}
# In the order in which a pipeline tends to use them. A family that is not listed comes last.
FAMILIES = [
    "derived",
    "columns",
    "normalization",
    "smoothing",
    "text",
    "discretization",
    "descriptive",
    "outliers",
    "selection",
]
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def render() -> str:
    families: dict[str, list[str]] = {family: [] for family in FAMILIES}
    for kind, family in kind_names().items():
        families.setdefault(family, []).append(kind)
    contents = [
        [
            f"[{family.title()}](#{family.removesuffix('s')}-steps)",
            _links(kinds),
        ]
        for family, kinds in families.items()
    ]
    parts = [
        "<!-- Made by `python docs/generate_steps.py` from steps.intro.txt and the step classes. Edit those. -->",
        INTRODUCTION.read_text(encoding="utf-8")
        .format(
            contents=_table(["Family", "Kinds"], contents),
            shared=_parameters(Step, set()),
            exports=_exports(),
        )
        .strip(),
    ]
    for family, kinds in families.items():
        parts += [
            f"## {family.removesuffix('s').title()} steps",
            inspect.getdoc(import_module(f"featurizers.steps.{family}")) or "",
        ]
        for kind in kinds:
            parts += _section(kind)
    return "\n\n".join(filter(None, parts)) + "\n"


def _links(kinds: list[str]) -> str:
    return ", ".join(f"[`{kind}`](#{kind})" for kind in kinds)


def _exports() -> str:
    """Found by exporting each kind's example. Kinds with the same answers share a row."""
    rows: dict[tuple[str, ...], list[str]] = {}
    for kind in sorted(kind_names()):
        rows.setdefault(_answers(step_class(kind)), []).append(kind)
    ordered = sorted(rows.items(), key=lambda row: row[0].count("no"))
    return _table(["Kinds", *TARGETS.values()], [[_links(kinds), *answers] for answers, kinds in ordered])


def _answers(cls: type[Step]) -> tuple[str, ...]:
    """For each target: yes, no, or the choices of an option that get round its refusal."""
    exported = _targets_of(cls.example)
    if cls.opaque or len(exported) == len(TARGETS):
        return tuple("yes" if target in exported else "no" for target in TARGETS)
    choices = {
        f"`{name}: {choice}`": _targets_of({**cls.example, name: choice})
        for name, field in cls.model_fields.items()
        if name != "kind" and get_origin(field.annotation) is Literal
        for choice in get_args(field.annotation)
    }
    ways = {target: " or ".join(each for each in choices if target in choices[each]) for target in TARGETS}
    return tuple(
        "yes" if target in exported else f"with {way}" if way else "no" for target, way in ways.items()
    )


def _targets_of(step: dict[str, Any]) -> set[str]:
    steps = [{"kind": "passthrough", "columns": ["member"]}, step]  # a kind such as `drop` gives no feature
    with warnings.catch_warnings(action="ignore", category=featurizers.FeaturizerWarning):
        fitted = featurizers.fit(CUSTOMERS, steps, target="outcome")
    found = set()
    for target in TARGETS:
        with suppress(CannotExport):
            fitted.to_onnx() if target == "onnx" else fitted.to_sql(target)
            found.add(target)
    return found


def _section(kind: str) -> Iterator[str]:
    cls = step_class(kind)
    yield f"### {kind}"
    paragraphs = inspect.cleandoc(cls.__doc__ or "").split("\n\n")
    for is_session, group in groupby(paragraphs, lambda paragraph: paragraph.startswith(">>>")):
        text = "\n\n".join(group)
        yield f"```pycon\n{text}\n```" if is_session else _escaped(text)
    if cls.model_validate(cls.example).needs:
        yield "Supervised: it needs a `target`."
    if cls.opaque:
        yield "Opaque: it runs as a NumPy function, so it cannot be [exported](#exports)."
    yield _parameters(cls, set(Step.model_fields))
    yield f"```json\n{json.dumps(cls.example, ensure_ascii=False)}\n```"


def _parameters(cls: type[Step], shared: set[str]) -> str:
    """The table of a class's fields. Of the `shared` ones, only those to which it gives another default."""
    schema, lines = cls.model_json_schema(), []
    for name, field in cls.model_fields.items():
        if name == "kind" or (name in shared and field.default == Step.model_fields[name].default):
            continue
        described = schema["properties"][name]
        default = described.get("default")
        shown = "required" if field.is_required() else "" if default is None else _code(default)
        values = _values(described, schema.get("$defs", {}))
        lines.append([f"`{name}`", values, shown, _escaped(field.description or "")])
    return _table(["Parameter", "Values", "Default", "Meaning"], lines) if lines else ""


def _values(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    """What a JSON schema allows, in words."""
    if "$ref" in schema:
        return _values(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        members = (_values(each, definitions) for each in schema["anyOf"] if each.get("type") != "null")
        return " or ".join(dict.fromkeys(members))
    if "enum" in schema or "const" in schema:
        return ", ".join(map(_code, schema.get("enum") or [schema["const"]]))
    if "prefixItems" in schema:
        return f"[{', '.join(_values(each, definitions) for each in schema['prefixItems'])}]"
    if "items" in schema:
        return f"list of {_values(schema['items'], definitions)}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"{{name: {_values(schema['additionalProperties'], definitions)}}}"
    bounds = [f"{sign} {schema[key]:,.15g}" for key, sign in _BOUNDS.items() if key in schema]
    return f"{schema.get('type', 'any')} {' and '.join(bounds)}".strip()


def _code(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _escaped(text: str) -> str:
    """Outside code spans, Markdown would take `<name>` for a tag."""
    pieces = text.split("`")
    pieces[::2] = [piece.replace("<", "&lt;") for piece in pieces[::2]]
    return "`".join(pieces)


def _table(header: list[str], lines: list[list[str]]) -> str:
    rows = [header, ["---"] * len(header), *lines]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
