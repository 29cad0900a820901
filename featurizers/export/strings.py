"""What both back ends need for strings, which they write one feature at a time and only on demand.

No target spells a number as we do, and ONNX cannot change a string's case or cut it. But a string ends in a
look-up, which tells only its keys apart. So it is enough to get it right where it is one of those `Wanted`.
"""

import math
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from ..core.labels import BOOLEAN_LABELS, number_label
from ..program import Node
from ..program.nodes import Constant, Gather, Map
from ..program.primitives import Label, Lookup
from .lowering import Read, Unsupported

Wanted: TypeAlias = frozenset[str] | None  # None: every value must be right

OTHER = "\t(other)\t"  # stands for a string that is not wanted; inputs are trimmed, so none equals it
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
PADDING = SPACES + "\ufeff\u200b"  # what the reader trims
CASE_FUNCTIONS = ("lower", "casefold")


class Cell(NamedTuple):
    """One feature of a node."""

    node: Node
    at: int

    @classmethod
    def of(cls, node: Node, at: int) -> "Cell":
        """Where the feature is worked out. A node of width 1 serves every position."""
        at %= node.width
        while isinstance(node, Gather) and node.type == "string":
            node, at = node.args[node.owners[at]], int(node.sources[at])
        cell = cls(node, at)
        # A number's label has no capitals.
        is_case = isinstance(node, Map) and node.name in CASE_FUNCTIONS
        return cell.args[0] if is_case and isinstance(cell.args[0].node, Label) else cell

    @property
    def args(self) -> list["Cell"]:
        return [Cell.of(arg, self.at) for arg in self.node.args]

    @property
    def constant(self) -> Any:
        assert isinstance(self.node, Constant)
        return self.node.values.tolist()[self.at]


class Choices(NamedTuple):
    """A look-up in `subject`."""

    subject: Cell
    entries: Mapping[str, Any]
    default: Any
    missing: Any


def choices_of(cell: Cell, composes: bool) -> Choices | None:
    """A `Lookup`, or a test against a constant. Unless the target `composes` accents, keys get both spellings."""
    node, args = cell.node, cell.args
    if isinstance(node, Lookup):
        table, default = node.tables[cell.at], node.defaults[cell.at]
        entries = {key: value for key, value in table.items() if key is not None}
        choices = Choices(args[0], entries, default, table.get(None, default))
    elif (
        isinstance(node, Map)
        and node.name == "equal"
        and any(isinstance(each.node, Constant) for each in args)
    ):
        subject, text = sorted(args, key=lambda each: isinstance(each.node, Constant))
        choices = Choices(subject, {} if text.constant is None else {text.constant: 1.0}, 0.0, 0.0)
    else:
        return None
    if composes or _is_verbatim(choices.subject):
        return choices
    decomposed = {unicodedata.normalize("NFD", key): value for key, value in choices.entries.items()}
    return choices._replace(entries={**decomposed, **choices.entries})


def _is_verbatim(cell: Cell) -> bool:
    """Whether the string comes from an input that the reader leaves as it is."""
    pending, seen = [cell], {cell}
    while pending:
        if isinstance((cell := pending.pop()).node, Read) and cell.node.column.verbatim:
            return True
        pending += (new := {each for each in cell.args if each.node.type == "string"} - seen)
        seen |= new
    return False


def numbers_labelled(label: Label, wanted: Iterable[str] | None) -> dict[float, str]:
    """The numbers whose labels are wanted."""
    if label.boolean:
        return {0.0: BOOLEAN_LABELS[0], 1.0: BOOLEAN_LABELS[1]}
    if wanted is None:
        raise Unsupported("it needs the spelling of any number as a category. Read the column as a category")
    found = {}
    for text in sorted(wanted):
        with suppress(ValueError):
            if math.isfinite(number := float(text)) and number_label(number) == text:
                found[number] = text
    return found


def wanted_of_halves(wanted: Wanted) -> tuple[Wanted, Wanted]:
    """What matters of two strings that are joined."""
    if wanted is None:
        return None, None
    cuts = [(text[:at], text[at:]) for text in wanted for at in range(len(text) + 1)]
    return frozenset(head for head, _ in cuts), frozenset(tail for _, tail in cuts)


@cache
def case_changes(function: str) -> dict[str, str]:
    """Each character that `lower` or `casefold` changes, and what it becomes: up to three characters."""
    change = getattr(str, function)
    return {each: change(each) for each in map(chr, range(sys.maxunicode + 1)) if change(each) != each}


@cache
def sigma_context() -> tuple[str, str]:
    """The cased characters, and those that are skipped. Σ lowers to ς after a cased one, if none follows."""
    cased, skipped = [], []
    for each in map(chr, range(1, sys.maxunicode + 1)):
        if f"{each}Σ".lower()[-1] == "ς":
            cased.append(each)
        elif f"a{each}Σ".lower()[-1] == "ς":
            skipped.append(each)
    return "".join(cased), "".join(skipped)
