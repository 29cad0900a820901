"""What FastAPI cannot work out for OpenAPI: the bodies that routes read themselves, steps, and keys."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from featurizers.formats.options import ReadOptions
from featurizers.formats.writers import ARROW, CSV, JSON, PARQUET
from featurizers.spec import FitSpec
from featurizers.steps import step_classes

from ..http.transform.options import ReplyQuery, TransformQuery
from .models import BINARY, Problem, Responses

_SCHEMAS = "#/components/schemas/"
_described: list[type[BaseModel]] = [FitSpec, Problem]


def schema_of(model: type[BaseModel]) -> dict[str, str]:
    """A reference to a model that no route's signature names."""
    if model not in _described:
        _described.append(model)
    return {"$ref": _SCHEMAS + model.__name__}


def json_body(model: type[BaseModel], example: Any) -> dict[str, Any]:
    """The `openapi_extra` of a route that calls `read_model`."""
    return _body({JSON: {"schema": schema_of(model), "example": example}})


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def _parameter(name: str, description: str | None, place: str = "query", **schema: Any) -> dict[str, Any]:
    return {"name": name, "in": place, "description": description, "schema": {"type": "string", **schema}}


def _query(model: type[BaseModel]) -> list[dict[str, Any]]:
    parameters = []
    for name, schema in model.model_json_schema()["properties"].items():
        first = schema.get("anyOf", [schema])[0]
        kept = (
            {}
            if name in _AS_TEXT
            else {key: first[key] for key in first.keys() & {"type", "enum", "minimum", "maximum"}}
        )
        parameters.append(_parameter(name, _AS_TEXT.get(name) or schema["description"], **kept))
    return parameters


def _form(**fields: str) -> dict[str, Any]:
    properties = {
        name: {"type": "string", "description": text, "default": ""} for name, text in fields.items()
    }
    schema = {"type": "object", "properties": {"file": BINARY["schema"], **properties}, "required": ["file"]}
    return {"multipart/form-data": {"schema": schema}}


_AS_TEXT = {
    "types": "Pairs of column and type, as in `zip:category,age:number`.",
    "missing": "More spellings of a missing value, comma-separated.",
}
_ROWS = [
    {"age": 23, "city": "Oslo", "bought": "no"},
    {"age": 35, "city": "Rome", "bought": "yes"},
    {"age": None, "city": "Oslo", "bought": "no"},
    {"age": 58, "city": "Rome", "bought": "yes"},
]
_STEPS = [
    {"kind": "impute", "columns": ["age"]},
    {"kind": "standardize", "columns": ["age"]},
    {"kind": "one_hot", "columns": ["city"]},
]
_RECORDS = {"type": "array", "items": {"type": "object"}}
_SPLIT = {
    "columns": {"type": "array", "items": {"type": "string"}},
    "data": {"type": "array", "items": {"type": "array"}},
}
_ROWS_SCHEMA = {
    "description": "MLflow's `dataframe_split`, `dataframe_records` and `instances` are read too.",
    "anyOf": [
        {"title": "Rows", "type": "object", "properties": {"rows": _RECORDS}, "required": ["rows"]},
        {"title": "Records", **_RECORDS},
        {"title": "Split", "type": "object", "properties": _SPLIT, "required": ["columns", "data"]},
        {
            "title": "Dataset",
            "type": "object",
            "properties": {"dataset": {"type": "string"}},
            "required": ["dataset"],
        },
    ],
}
_FILES = {
    CSV: {"schema": {"type": "string"}, "example": "age,city,bought\n23,Oslo,no\n35,Rome,yes\n"},
    ARROW: BINARY,
    PARQUET: BINARY,
}

IDEMPOTENCY_KEY = _parameter("Idempotency-Key", "A repeat with this key gives the first result.", "header")
PREFER = _parameter("Prefer", "Answer 202 with the job, and do not wait.", "header", enum=["respond-async"])
PROBLEM_RESPONSES: Responses = {
    status: {"description": text, "content": {"application/problem+json": {"schema": schema_of(Problem)}}}
    for status, text in {
        "4XX": "The request was refused.",
        "5XX": "The database or the disk is not usable.",
    }.items()
}
ROWS_BODY = _body(
    {JSON: {"schema": _ROWS_SCHEMA, "example": {"rows": [{"age": 41, "city": "Rome"}]}}, **_FILES, **_form()}
)
TRANSFORM = {**ROWS_BODY, "parameters": [*_query(TransformQuery), *_query(ReadOptions)]}
TRAINING_SET = {"parameters": _query(ReplyQuery)}
UPLOAD = {
    **_body({**_form(), **_FILES, JSON: {"schema": _RECORDS, "example": _ROWS}}),
    "parameters": [_parameter("name", "Left out: the file's name."), *_query(ReadOptions), IDEMPOTENCY_KEY],
}
IMPORT = {**_body({"application/octet-stream": BINARY, **_form()}), "parameters": [IDEMPOTENCY_KEY]}
FIT = {
    **_body(
        {
            JSON: {
                "schema": {"$ref": _SCHEMAS + "FitRequest"},
                "examples": {
                    "steps": {
                        "summary": "Your steps",
                        "value": {"rows": _ROWS, "target": "bought", "steps": _STEPS},
                    },
                    "automatic": {
                        "summary": "Steps chosen from the data",
                        "value": {"rows": _ROWS, "target": "bought"},
                    },
                    "refit": {
                        "summary": "An earlier version's spec",
                        "value": {"from": "demo@1", "rows": _ROWS[:2]},
                    },
                },
            },
            **_form(
                target="The label column.",
                preset="linear, trees or basic.",
                spec="The spec, as JSON or YAML.",
            ),
        }
    ),
    "parameters": [PREFER, IDEMPOTENCY_KEY],
}


def describe(routes: FastAPI) -> None:
    """The steps are imported only when someone asks for the document."""
    generate = routes.openapi

    @cache
    def document() -> dict[str, Any]:
        described = generate()
        components = described["components"]
        components["schemas"] |= _schemas()
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"key": []}, {}]  # a service without keys needs none
        return described

    routes.openapi = document  # type: ignore[method-assign]


def _schemas() -> dict[str, Any]:
    schemas: dict[str, Any] = models_json_schema(
        [(model, "validation") for model in _described], ref_template=_SCHEMAS + "{model}"
    )[1]["$defs"]
    mapping = {}
    for kind, cls in step_classes().items():
        # Named by kind, since a step's class may share its name with another model.
        schema = cls.model_json_schema(ref_template=f"{_SCHEMAS}step.{kind}.{{model}}")
        schemas |= {f"step.{kind}.{name}": each for name, each in schema.pop("$defs", {}).items()}
        required = ["kind", *schema.get("required", [])]
        schemas[f"step.{kind}"] = schema | {"title": kind, "required": required, "examples": [cls.example]}
        mapping[kind] = f"{_SCHEMAS}step.{kind}"
    schemas["Step"] = {
        "oneOf": [{"$ref": reference} for reference in mapping.values()],
        "discriminator": {"propertyName": "kind", "mapping": mapping},
    }
    own = {
        "rows": {**_RECORDS, "description": "The records to fit on, in place of `dataset`."},
        "from": {"type": "string", "description": "A ref. Its spec is refitted; other keys override it."},
    }
    spec = schemas["FitSpec"]
    schemas["FitRequest"] = spec | {"title": "FitRequest", "properties": own | spec["properties"]}
    return schemas
