"""Levels and classes as a spec names them, matched to how the reader spells them."""

from collections.abc import Iterable
from typing import TypeAlias

from ..core.table import ColumnType, Input
from ..errors import FitError
from ..formats.cells.values import BOOLEANS, CellReader

Level: TypeAlias = str | bool | int | float

EVENT = "The class that counts as the event, against all the others. Left out: the later of two, such as 1 or yes."
_FLAGS = {**BOOLEANS, "1": 1.0, "0": 0.0}


def spelled(levels: Iterable[Level], column_type: ColumnType = "category") -> list[str]:
    """As the reader spells them: 1.0 is 1, and in a boolean column yes is true. A blank one is empty."""
    read = CellReader(Input(name="", type="category")).category
    found = [read(level) or "" for level in levels]
    if column_type != "boolean":
        return found
    return [read(bool(_FLAGS[each.lower()])) or "" if each.lower() in _FLAGS else each for each in found]


def event_class(labels: list[str], event: Level | None) -> int:
    """The position of the event among the target's classes."""
    listed = ", ".join(repr(label[:80]) for label in labels[:10]) + ", ..." * (len(labels) > 10)
    if len(labels) < 2:
        raise FitError(f"This step needs two classes, and the target has only {listed}. Add rows of another.")
    if event is None:
        if len(labels) > 2:
            raise FitError(
                f"This step needs a binary target, and there are {len(labels):,} classes: {listed}. "
                "Set `event` to the one that counts against the others."
            )
        return 1
    for column_type in ("category", "boolean"):
        known, (wanted,) = spelled(labels, column_type), spelled([event], column_type)
        if known.count(wanted) == 1:
            return known.index(wanted)
    raise FitError(f"`event` is {event!r}, which is not a class of the target. The classes are {listed}.")
