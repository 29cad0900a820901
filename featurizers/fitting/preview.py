"""The spec that a fit without steps would use, quickly enough to show while someone waits."""

from collections.abc import Sequence
from typing import Any

from ..core.limits import Limits
from ..core.table import Table
from ..spec import parse_spec
from ..step import Step
from .fit import Fitting

JUDGED_ROWS = 100_000


def suggest_spec(
    table: Table, target: str | None, limits: Limits, ignore: Sequence[str] = ()
) -> dict[str, Any]:
    """The `spec`, without its defaults, and `warnings` about the columns that it leaves out."""
    head: Any = _Head(table)
    # Leaving the target out is all that it does to the steps, and its first rows may hold no label.
    fitting = Fitting.start(
        head, parse_spec({"ignore": [*ignore] if target is None else [*ignore, target]}), limits=limits
    )
    steps = [brief_step(step) for step in fitting.spec.steps or []]
    spec = {"steps": steps} if target is None else {"target": target, "steps": steps}
    return {"spec": spec, "warnings": list(fitting.warnings)}


def brief_step(step: Step) -> dict[str, Any]:
    """A step as someone would write it, without its defaults."""
    unsaid = {"name"} if step.name == step.kind else set()
    return {"kind": step.kind, **step.model_dump(mode="json", exclude_defaults=True, exclude=unsaid)}


class _Head:
    """A table's first rows."""

    def __init__(self, table: Table) -> None:
        self.rows = min(table.rows, JUDGED_ROWS)
        self.inputs, self.read, self.check_usable = table.inputs, table.read, table.check_usable
