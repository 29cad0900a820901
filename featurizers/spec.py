"""The fit spec: what to learn, from which columns."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .core.limits import DEFAULT_LIMITS, Limits
from .errors import Fault, InvalidSpec, nearest_hint
from .formats.options import ColumnName, ReadOptions
from .step import Step
from .steps import kind_names, step_class

Preset = Literal["linear", "trees", "basic"]
DEFAULT_PRESET: Preset = "basic"
PRESETS: dict[Preset, str] = {
    "linear": "For linear models and neural networks: curves for numbers, cycles for dates, and no gaps.",
    "trees": "For boosting and forests: few, dense features, with numbers left as they are.",
    "basic": "Fills gaps, standardizes numbers, one-hot encodes categories, and weighs words.",
}


def parse_step(written: Any) -> Step:
    if isinstance(written, Step):
        return written
    kind = written.get("kind") if isinstance(written, Mapping) else None
    if not isinstance(kind, str):
        raise ValueError('A step is an object with a `kind`, such as {"kind": "standardize"}.')
    if kind not in kind_names():
        hint = nearest_hint(kind, kind_names()) or " GET /v1/steps and `featurizers steps` list the kinds."
        raise ValueError(f"There is no step of kind {kind!r}.{hint}")
    return step_class(kind).model_validate(written)


class FitSpec(ReadOptions):
    """A pipeline to fit. The reader's options are keys of it too."""

    dataset: str | None = Field(default=None, description="The id of the dataset to fit on.")
    target: ColumnName | None = Field(default=None, description="The label column. It is never a feature.")
    ignore: list[ColumnName] = Field(default=[], description="Columns that no step may take.")
    steps: list[Annotated[SerializeAsAny[Step], BeforeValidator(parse_step)]] | None = Field(
        default=None, min_length=1, description="Run in order. Left out, `preset` chooses them."
    )
    # A version keeps the steps that were chosen, so it does not depend on a release's rules.
    preset: Preset | None = Field(
        default=None, exclude=True, description="Chooses the steps from the data. Left out: basic."
    )
    task: Literal["classification", "regression"] | None = Field(
        default=None, description="Left out: regression for a numeric target with over 20 values."
    )
    target_bins: int | None = Field(
        default=None, ge=2, le=1000, description="Equal-frequency classes to make of a regression target."
    )
    supervised_share: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Fit supervised steps on this stratified share; the training set is the other rows.",
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="The source of all randomness.")
    sample_rows: int = Field(
        default=1_000_000,
        ge=2,
        le=10**9,
        description="Statistics that cannot be merged sample this many rows.",
    )
    description: str = Field(default="", max_length=10_000)

    @field_validator("preset")
    @classmethod
    def _not_beside_steps(cls, preset: Preset | None, info: ValidationInfo) -> Preset | None:
        if preset is not None and info.data.get("steps") is not None:
            raise ValueError("A preset chooses the steps, so give either `preset` or `steps`.")
        return preset

    @model_validator(mode="after")
    def _options_have_their_target(self) -> "FitSpec":
        for option in ("task", "target_bins", "supervised_share"):
            if self.target is None and getattr(self, option) is not None:
                raise ValueError(f"`{option}` needs a `target`.")
        return self

    def further_datasets(self) -> set[str]:
        """The datasets that steps name, such as `idf_dataset`."""
        return {getattr(step, key) for step in self.steps or () for key in step.not_in_fingerprint} - {None}


def parse_spec(written: Any, limits: Limits = DEFAULT_LIMITS) -> FitSpec:
    """Validate a spec. Each fault comes with a pointer into it."""
    if isinstance(written, Mapping) and isinstance(written.get("steps"), list):
        limits.check("max_steps", len(written["steps"]), "The number of steps")
    try:
        spec = FitSpec.model_validate(written)
    except ValidationError as error:
        faults = [_fault(written, each) for each in error.errors()[:20]]
        raise InvalidSpec(" ".join(fault["detail"] for fault in faults[:3]), errors=faults) from None
    with_names(spec.steps or [])
    return spec


def with_names(steps: Sequence[Step]) -> list[Step]:
    """The steps, each with a name of its own: its kind by default, then `kind_2`, and so on."""
    taken: set[str] = set()
    for index, step in enumerate(steps):
        if step.name in taken:
            detail = f"Two steps are named {step.name!r}. Give each a `name` of its own."
            raise InvalidSpec.at(f"/steps/{index}/name", detail)
        if step.name is not None:
            taken.add(step.name)
    named = []
    for step in steps:
        name, number = step.name or step.kind, 1
        while step.name is None and name in taken:
            number += 1
            name = f"{step.kind}_{number}"
        taken.add(name)
        named.append(step.model_copy(update={"name": name}))
    return named


def pointer_to(*keys: str | int) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)


def _fault(written: Any, error: Any) -> Fault:
    path, value = [], written
    # A location also names the members of unions, which are no part of the document.
    for key in error["loc"]:
        if (isinstance(value, Mapping) and key in value) or (
            isinstance(value, list) and key in range(len(value))
        ):
            value = value[key]
        elif error["type"] != "missing" or key != error["loc"][-1]:
            continue
        path.append(key)
    pointer = pointer_to(*path)
    step = written["steps"][path[1]] if path[:1] == ["steps"] and len(path) > 1 else None
    kind = step.get("kind") if isinstance(step, Mapping) else None
    known = isinstance(kind, str) and kind in kind_names()
    message = error["msg"].removeprefix("Value error, ").rstrip(".?") + (
        "?" if error["msg"].endswith("?") else "."
    )
    if error["type"] == "extra_forbidden":
        keys = [key for key in (step_class(str(kind)) if known else FitSpec).model_fields if key != "kind"]
        hint = nearest_hint(str(path[-1]), keys) or f" The keys are: {', '.join(keys)}."
        message = f"Unknown key {path[-1]!r}.{hint}"
    fault = Fault(
        detail=f"{pointer or 'The spec'}{f' ({kind})' if known else ''}: {message}", pointer=pointer
    )
    if known and step is not None:
        fault["step"] = str(step.get("name") or kind)
    return fault
