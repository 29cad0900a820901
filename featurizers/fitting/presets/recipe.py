"""The steps that a preset writes, and its reason for each column."""

from dataclasses import dataclass, field
from typing import Any

from ...core.notices import Notice


@dataclass
class Recipe:
    steps: list[dict[str, Any]] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    foreseen: list[Notice] = field(default_factory=list)  # warnings that fitting the steps will give

    def add(self, kind: str, columns: list[str], **parameters: Any) -> None:
        """A step, unless it has no columns."""
        if columns:
            self.steps.append({"kind": kind, "columns": columns, **parameters})
