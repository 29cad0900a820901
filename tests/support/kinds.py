"""Every registered kind's example, and variations of it, as pipelines on examples/customers.csv."""

from typing import Literal, get_args, get_origin

from pydantic import ValidationError

from featurizers.steps import step_classes

# What a kind's example needs around it to be a whole pipeline.
AFTER = {
    "drop": [{"kind": "passthrough"}],
    "filter_rows": [{"kind": "standardize", "columns": ["age", "income"]}],
}

# What a choice needs beside it, since `outcome` has three classes.
WITH = {"target_mean": {"event": "leaves"}, "woe": {"event": "leaves"}}


def _choices(annotation):
    if annotation is bool:
        return [False, True]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [
        choice
        for member in get_args(annotation)
        if get_origin(member) is Literal
        for choice in get_args(member)
    ]


def variations(cls):
    """The example, then the example with each choice of each option in turn, where the spec allows it."""
    example = cls.model_validate(cls.example)
    yield cls.example["kind"], cls.example
    for name, field in cls.model_fields.items():
        for choice in _choices(field.annotation):
            step = {**cls.example, name: choice, **WITH.get(choice, {})}
            try:
                differs = cls.model_validate(step) != example
            except ValidationError:
                continue
            if differs:
                yield f"{step['kind']}-{name}={choice}", step


def pipeline_of(step):
    return [step, *AFTER.get(step["kind"], [])]


def example_pipelines():
    return {kind: pipeline_of(cls.example) for kind, cls in step_classes().items()}


def varied_pipelines():
    return {name: pipeline_of(step) for cls in step_classes().values() for name, step in variations(cls)}
