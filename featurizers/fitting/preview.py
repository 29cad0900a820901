"""The spec that a fit without steps would use, quickly enough to show while someone waits."""

from collections.abc import Sequence
from typing import Any

from ..core.limits import Limits
from ..core.table import Table
from ..errors import FitError
from ..spec import parse_spec
from ..step import Step
from .fit import Fitting

JUDGED_ROWS = 100_000


def suggest_spec(
    table: Table,
    target: str | None,
    limits: Limits,
    ignore: Sequence[str] = (),
    preset: str | None = None,
    task: str | None = None,
) -> dict[str, Any]:
    """The `spec` without its defaults, `reasons` with a sentence for each column, and `warnings`."""
    head: Any = _Head(table)
    given = {"target": target, "task": task, "ignore": [*ignore]}
    try:
        fitting = Fitting.start(head, parse_spec({**given, "preset": preset}), limits=limits)
    except FitError as error:
        if error.code != "empty_column" or head.rows == table.rows:
            raise
        # The first rows hold no label.
        fitting = Fitting.start(
            head, parse_spec({"ignore": [*ignore, target], "preset": preset}), limits=limits
        )
    assert fitting.suggestion is not None
    steps = [brief_step(step) for step in fitting.spec.steps or []]
    about_columns = [*fitting.suggestion.warnings, *fitting.suggestion.foreseen]
    return {
        "spec": {key: value for key, value in given.items() if value} | {"steps": steps},
        "reasons": fitting.suggestion.reasons,
        "warnings": about_columns,
    }


def brief_step(step: Step) -> dict[str, Any]:
    """A step as someone would write it, without its defaults."""
    unsaid = {"name"} if step.name == step.kind else set()
    return {"kind": step.kind, **step.model_dump(mode="json", exclude_defaults=True, exclude=unsaid)}


class _Head:
    """A table's first rows."""

    def __init__(self, table: Table) -> None:
        self.rows = min(table.rows, JUDGED_ROWS)
        self.inputs, self.read, self.check_usable = table.inputs, table.read, table.check_usable
        self.warnings, self.read_as = table.warnings, table.read_as
