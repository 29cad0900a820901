"""What an evaluation is asked to compare, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from ..core.limits import DEFAULT_LIMITS, Limits
from ..errors import Fault, FeaturizerError, InvalidSpec, nearest_hint
from ..formats.options import ColumnName, ReadOptions
from ..spec import FitSpec, parse_spec, pointer_to
from ..training.target import Task
from .models import MODELS, Model

Parsed = TypeVar("Parsed", bound=BaseModel)


class EvaluationRequest(ReadOptions):
    """Candidate pipelines to compare. The reader's options are keys of it too, and hold for every candidate."""

    target: ColumnName = Field(description="The label column.")
    candidates: dict[str, dict[str, Any] | list[Any]] = Field(
        default={"automatic": {}},
        min_length=1,
        max_length=100,
        description='By name, a fit spec or its list of steps. `{"preset": "trees"}` is a preset, and `{}` basic.',
    )
    models: list[str | dict[str, Any]] | None = Field(
        default=None,
        min_length=1,
        max_length=20,
        description=f"Each a kind, or an object with `kind` and parameters. The kinds: {', '.join(MODELS)}. "
        "Left out: logistic, or ridge for regression.",
    )
    folds: int = Field(default=10, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the folds, the models and the steps.")
    group_by: ColumnName | None = Field(
        default=None, description="Rows that share this column's value share a fold."
    )
    time_by: ColumnName | None = Field(
        default=None,
        description="A date or number. Each fold trains on the past and is scored on what follows.",
    )
    task: Task | None = Field(
        default=None, description="Left out: regression for a numeric target with over 20 values."
    )
    ignore: list[ColumnName] = Field(default=[], description="Columns that no candidate may take.")


@dataclass(frozen=True)
class EvaluationSpec:
    """A request with its candidates and models checked."""

    request: EvaluationRequest
    candidates: dict[str, FitSpec]
    models: list[Model]  # each with a name of its own; empty if they were left to us
    task: Task | None


def parse_evaluation(
    written: Any, limits: Limits = DEFAULT_LIMITS, *, has_test: bool = False
) -> EvaluationSpec:
    """Check all that can be checked without the data. Each fault comes with a pointer into the request."""
    request = validated(EvaluationRequest, written)
    for key, advice in [
        ("group_by", "Remove it, and list the column in `ignore`."),
        ("time_by", "Remove it."),
    ]:
        if getattr(request, key) == request.target:
            detail = f"The target cannot be `{key}`: no fold would know the labels it tests."
            raise InvalidSpec.at(f"/{key}", detail)
        if getattr(request, key) is not None and has_test:
            detail = f"`{key}` shapes folds, and with a test set there are none. {advice}"
            raise InvalidSpec.at(f"/{key}", detail)
    if request.time_by is not None and request.group_by is not None:
        raise InvalidSpec.at("/time_by", "Folds follow either `time_by` or `group_by`. Remove one of them.")
    candidates = {name: _candidate(name, each, request, limits) for name, each in request.candidates.items()}
    tasks = {request.task, *(each.task for each in candidates.values())} - {None}
    if len(tasks) > 1:
        raise InvalidSpec.at("/task", "The candidates must share one `task`. Set it once, beside `target`.")
    return EvaluationSpec(request, candidates, _models(request.models or []), next(iter(tasks), None))


def in_candidate(name: str, error: FeaturizerError) -> FeaturizerError:
    """An error of one candidate, with its pointers starting from the request."""
    faults = [
        fault | {"pointer": pointer_to("candidates", name) + fault.get("pointer", "")}
        for fault in error.errors or [Fault(detail=error.detail)]
    ]
    return type(error)(f"Candidate {name!r}: {error.detail}", code=error.code, errors=faults)


def validated(cls: type[Parsed], written: Any, *at: str | int) -> Parsed:
    try:
        return cls.model_validate(written)
    except ValidationError as error:
        first = error.errors()[0]
        path, message = list(first["loc"][:1]), first["msg"].removeprefix("Value error, ") + "."
        if first["type"] == "extra_forbidden":
            keys = list(cls.model_fields)
            hint = nearest_hint(str(path[0]), keys) or f" The keys are: {', '.join(keys)}."
            message = f"Unknown key {path[0]!r}.{hint}"
        elif path in (["candidates"], ["models"]):
            path = list(first["loc"][:2])
        pointer = pointer_to(*at, *path)
        raise InvalidSpec.at(pointer, f"{pointer or 'The request'}: {message}") from None


def _candidate(
    name: str, written: dict[str, Any] | list[Any], request: EvaluationRequest, limits: Limits
) -> FitSpec:
    given = {"steps": written} if isinstance(written, list) else written
    try:
        if given.get("target") not in (None, request.target):
            raise InvalidSpec.at(
                "/target", f"Its `target` is not the evaluation's, {request.target!r}. Remove it."
            )
        spec = parse_spec({"seed": request.seed, **given, "target": request.target}, limits)
    except FeaturizerError as error:
        raise in_candidate(name, error) from None
    shared = {"ignore": [*spec.ignore, *request.ignore], "dataset": None, "description": ""}
    return spec.model_copy(update={**dict(spec.over(request)), **shared})


def _models(written: Sequence[str | Mapping[str, Any]]) -> list[Model]:
    models: dict[str, Model] = {}
    for index, each in enumerate(written):
        given = {"kind": each} if isinstance(each, str) else each
        kind, pointer = str(given.get("kind", "")), pointer_to("models", index)
        if kind not in MODELS:
            hint = nearest_hint(kind, MODELS) or f" The kinds are: {', '.join(MODELS)}."
            raise InvalidSpec.at(pointer, f"There is no model of kind {kind!r}.{hint}")
        model = validated(MODELS[kind], given, "models", index)
        if model.name in models:
            raise InvalidSpec.at(
                pointer, f"Two models are named {model.name!r}. Give each a `name` of its own."
            )
        name, number = model.name or kind, 1
        while name in models:
            number += 1
            name = f"{kind}_{number}"
        models[name] = model.model_copy(update={"name": name})
    return list(models.values())
