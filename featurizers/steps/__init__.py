"""The registry of kinds. `<family>/<kind>.py` is a kind; a module whose name starts with `_` is shared code."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..step import Step


@cache
def kind_names() -> dict[str, str]:
    """Each kind's family. Nothing is imported, so loading a version costs only the kinds that it uses."""
    return {path.stem: path.parent.name for path in sorted(Path(__file__).parent.glob("[a-z]*/[a-z]*.py"))}


@cache
def revisions_of(kind: str) -> dict[int, type[Step]]:
    """The kind's class for each revision that a release has stored."""
    module = import_module(f"{__name__}.{kind_names()[kind]}.{kind}")
    return {
        each.revision: each
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Step) and each.model_fields["kind"].default == kind
    }


def step_class(kind: str) -> type[Step]:
    """The newest revision, which every new fit uses."""
    return revisions_of(kind)[max(revisions_of(kind))]


def step_classes() -> dict[str, type[Step]]:
    return {kind: step_class(kind) for kind in kind_names()}


def describe_kinds() -> list[dict[str, Any]]:
    """The catalogue that the service and the command line show."""
    return [
        {
            "kind": kind,
            "family": kind_names()[kind],
            "summary": " ".join((cls.__doc__ or "").partition("\n\n")[0].split()),
            "schema": cls.model_json_schema(),
            "example": cls.example,
        }
        for kind, cls in step_classes().items()
    ]
