"""The steps that a preset writes, and its reason for each column."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from ...core.notices import Notice


class Recipe:
    def __init__(self, names: Iterable[str]) -> None:
        """`names` are those of the table's columns."""
        self.steps: list[dict[str, Any]] = []
        self.reasons: dict[str, str] = {}
        self.foreseen: list[Notice] = []  # warnings that fitting the steps will give
        self.taken = set(names)

    def add(self, kind: str, columns: Sequence[str], **parameters: Any) -> None:
        """A step, unless it has no columns."""
        if columns:
            self.steps.append({"kind": kind, "columns": list(columns), **parameters})

    def add_beside(self, kind: str, columns: Sequence[str], name: str, **parameters: Any) -> list[str]:
        """A step that keeps its inputs. Gives the names of the columns that it makes of them."""
        if not columns:
            return []
        # A part of a date, such as at:hour, becomes at_name:hour.
        stems = [each if each in self.taken else each.rpartition(":")[0] for each in columns]
        name = self.free(name, stems)
        self.add(kind, columns, name=name, keep=True, **parameters)
        return [f"{stem}_{name}" for stem in stems]

    def free(self, name: str, stems: Sequence[str] = ()) -> str:
        """A name for a step or a column that is not in use, by itself or after any of `stems`."""
        numbered = (name if number == 1 else f"{name}{number}" for number in count(1))
        options = ([each, *(f"{stem}_{each}" for stem in stems)] for each in numbered)
        names = next(each for each in options if self.taken.isdisjoint(each))
        self.taken.update(names)
        return names[0]

    def say(self, columns: Iterable[str], sentence: str) -> None:
        """Add to these columns' reasons."""
        for name in columns:
            self.reasons[name] = f"{self.reasons.get(name, '')} {sentence}".lstrip()
