"""Straight-line Python, written by a back end. Names, levels and numbers reach it as objects, never as text."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any


class Script:
    def __init__(self, **known: Any) -> None:
        """`known` are the names that the code may use without binding them."""
        self.lines: list[str] = []
        self._bound: dict[str, Any] = known

    def bind(self, value: Any) -> str:
        """The name under which the code finds this object."""
        self._bound[name := f"c{len(self._bound)}"] = value
        return name

    def let(self, expression: str) -> str:
        """The name of a new variable that holds the expression's value."""
        self.lines.append(f"{(name := f'v{len(self.lines)}')} = {expression}")
        return name

    def let_each(self, count: int, expression: str) -> list[str]:
        """The names of new variables that hold the items of the expression's value."""
        names = [f"v{len(self.lines)}_{at}" for at in range(count)]
        self.lines.append(f"{', '.join(names)}, = {expression}")
        return names

    def function(self, parameters: Sequence[str]) -> Callable[..., Any]:
        source = "\n    ".join([f"def run({', '.join(parameters)}):", *self.lines])
        exec(_compiled(source), self._bound)
        run: Callable[..., Any] = self._bound.pop("run")  # else the two would keep each other in memory
        return run


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    """The passes of a fit run many programs that differ only in their numbers."""
    return compile(source, "<featurizers program>", "exec")
