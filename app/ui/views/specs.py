"""Specs as people edit them: without defaults, and with the schemas that their forms are made from."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from featurizers.core.limits import Limits
from featurizers.evaluation.models import MODELS
from featurizers.evaluation.spec import parse_evaluation
from featurizers.fitting.preview import brief_step
from featurizers.fitting.refit import refit_spec
from featurizers.formats.datasets.dataset import StoredTable
from featurizers.formats.options import ReadOptions
from featurizers.spec import DEFAULT_PRESET, FitSpec, parse_spec
from featurizers.steps import describe_kinds
from featurizers.versions.version import Version

FIRST_PRESET = "linear"  # its features suit every model


def brief_spec(spec: FitSpec) -> dict[str, Any]:
    """What differs from the defaults, with the steps or the preset last. It names no dataset."""
    brief = spec.model_dump(mode="json", exclude_defaults=True, exclude={"dataset", "steps"})
    if spec.steps is None:
        return brief | {"preset": spec.preset or DEFAULT_PRESET}
    return brief | {"steps": [brief_step(step) for step in spec.steps]}


def spec_to_refit(base: Version, table: StoredTable, limits: Limits) -> dict[str, Any]:
    """A refit's spec, without the types that the table has anyway."""
    spec = refit_spec(base, {}, table, limits)
    settled = {each.name: each.type for each in table.inputs if each.name not in table.doubts}
    spec["types"] = {
        name: kind
        for name, kind in spec["types"].items()
        if name in base.spec.types or settled.get(name) != kind
    }
    return brief_spec(parse_spec(spec, limits))


def candidate_specs(evaluation: Mapping[str, Any], limits: Limits) -> dict[str, dict[str, Any]]:
    """For each candidate, the spec that fits on all rows what the evaluation fitted in each fold."""
    asked = {
        key: value for key, value in evaluation["request"].items() if key not in ("dataset", "test_dataset")
    }
    parsed = parse_evaluation(asked, limits, has_test=evaluation["test_dataset"] is not None)
    withheld = [] if parsed.request.group_by is None else [parsed.request.group_by]
    specs = {}
    for name, spec in parsed.candidates.items():
        shared = {"ignore": list(dict.fromkeys([*spec.ignore, *withheld])), "task": evaluation["task"]}
        specs[name] = brief_spec(spec.model_copy(update=shared))
    return specs


def reading_hints(version: Version) -> dict[str, Any]:
    """The reader's options that a file like the training file needs again."""
    headerless = version.read_as.get("header_row") == 0
    return {"header_row": 0 if headerless else version.spec.header_row}


def featurizer_name(file_name: str | None) -> str:
    """A valid name to offer for a fit on this file.

    >>> featurizer_name("2024 house prices.csv.gz"), featurizer_name(None)
    ('house-prices', 'features')
    """
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", PurePath(file_name or "").name.partition(".")[0])
    return stem.lstrip("0123456789_-").rstrip("-")[:64] or "features"


@cache
def step_kinds() -> list[dict[str, Any]]:
    return [kind | {"schema": _form(kind["schema"], ["kind"])} for kind in describe_kinds()]


@cache
def reading_form() -> dict[str, Any]:
    return _form(ReadOptions.model_json_schema(), ())


@cache
def model_forms() -> dict[str, Any]:
    return {kind: _form(model.model_json_schema(), ["kind", "name"]) for kind, model in MODELS.items()}


@cache
def settings_form(model: type[BaseModel], *own_controls: str) -> dict[str, Any]:
    """The keys of a request that are neither the reader's options nor have a control of their own."""
    return _form(model.model_json_schema(), [*ReadOptions.model_fields, *own_controls])


def _form(schema: Mapping[str, Any], left_out: Iterable[str]) -> dict[str, Any]:
    properties = dict(schema["properties"])
    for key in left_out:
        properties.pop(key, None)
    properties |= {
        key: properties.pop(key) for key in ("keep", "name") if key in properties
    }  # seldom set, so last
    return {
        "properties": properties,
        "required": schema.get("required", []),
        "$defs": schema.get("$defs", {}),
    }
