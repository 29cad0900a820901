"""What `map_values` and `lookup` share: keys that a spec lists, matched to a column's values."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import BeforeValidator

from ...core.features import Feature
from ...core.labels import number_label, numbers_as_strings
from ...core.table import ColumnType, Input
from ...errors import FitError, require
from ...formats.cells.values import BadCell, CellReader, native
from ...program import Node, ops
from ...statistics import Batch
from ...statistics.counts import count_values
from .._levels import Level, spelled

MOST_KEYS = 100_000

Key: TypeAlias = float | str  # a number, unless the column holds strings


def _cell(value: Any) -> Any:
    """NumPy's scalars and pandas' gaps are welcome, since a table often comes from a frame."""
    value = native(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if not isinstance(value, str | int | float | None):
        raise ValueError("A value here is a string, a number, true, false or null.")
    if not isinstance(value, str | None) and abs(value) > sys.float_info.max:
        raise ValueError("A number here must be within float64.")
    return value


def as_string_keys(mapping: Any) -> Any:
    """JSON has only strings for keys, while Python and YAML also have numbers and dates."""
    if not isinstance(mapping, Mapping):
        return mapping
    keys = [key if isinstance(key, str) else spelled([_cell(key)])[0] for key in mapping]
    if len(set(keys)) < len(keys):
        raise ValueError("List each key once.")
    return dict(zip(keys, mapping.values(), strict=True))


Cell: TypeAlias = Annotated[Level | None, BeforeValidator(_cell)]


def type_of(values: Iterable[Level | None], what: str) -> ColumnType:
    types = {type(each) for each in values if each is not None}
    if str in types and len(types) > 1:
        raise ValueError(f"{what} mix strings with numbers or booleans. Write them all as one or the other.")
    return "category" if str in types else "boolean" if types == {bool} else "number"


def read_values(values: Sequence[Level | None], as_strings: bool) -> list[Any]:
    """As a program holds them, with None or NaN for a missing one."""
    if as_strings:
        return [each or None for each in spelled("" if each is None else each for each in values)]
    return [np.nan if each is None else float(each) for each in values]


def read_keys(written: Iterable[Level | None], feature: Feature) -> list[Key]:
    """Each key is read as a cell of the column is, so `1.50` finds 1.5 and `yes` finds true."""
    reader = CellReader(Input(name=feature.name, type=feature.type))
    keys: dict[Key, Level | None] = {}
    read: Any = reader.category if feature.form == "strings" else getattr(reader, feature.type)
    for each in written:
        try:
            key = read(each)
        except BadCell as error:
            detail = f"{feature.name!r} is a {feature.type} column, and the key {each!r:.80} {error.args[0]}."
            raise FitError(f"{detail} Change the key, or set `types`.", column=feature.name) from None
        if key is None or (isinstance(key, float) and not np.isfinite(key)):
            detail = f"The key {each!r} reads as a missing value, which matches nothing. Remove it."
            raise FitError(detail, column=feature.name)
        if key in keys:
            detail = (
                f"The keys {keys[key]!r:.80} and {each!r:.80} are one value of {feature.name!r}. Remove one."
            )
            raise FitError(detail, column=feature.name)
        keys[key] = each
    return list(keys)


def check_keys(keys: list[Key], count: int, feature: Feature) -> None:
    expected = str if feature.form == "strings" else float
    require(len(set(keys)) == len(keys) == count, "each key is listed once")
    require(all(isinstance(key, expected) for key in keys), "each key suits its column")


def labels_of(keys: list[Key]) -> list[str]:
    return [key if isinstance(key, str) else number_label(key) for key in keys]


def as_labels(x: Node) -> Node:
    return x if x.type == "string" else ops.label(x)


class Unlisted(NamedTuple):
    """A column's training values that match no key."""

    rows: int
    example: str | None  # the first by code point, so that chunks do not matter
    matched_rows: int

    def described(self, name: str) -> str:
        rows = f"{self.rows:,} training rows" if self.matched_rows else "All training rows with a value"
        return f"{rows} of {name!r} match no key, such as {self.example!r:.80}."


@dataclass(frozen=True)
class UnlistedOf:
    keys: list[list[Key]]  # of each column

    def summarize(self, batch: Batch) -> list[Unlisted]:
        found = []
        for keys, column in zip(self.keys, batch.values, strict=True):
            counts = count_values(numbers_as_strings(column) if isinstance(column, np.ndarray) else column)
            counts.pop(None, 0)
            matched = sum(counts.pop(label, 0) for label in labels_of(keys))
            found.append(Unlisted(counts.total(), min(filter(None, counts), default=None), matched))
        return found

    def merge(self, earlier: list[Unlisted], later: list[Unlisted]) -> list[Unlisted]:
        return [
            Unlisted(
                one.rows + other.rows,
                min(filter(None, (one.example, other.example)), default=None),
                one.matched_rows + other.matched_rows,
            )
            for one, other in zip(earlier, later, strict=True)
        ]
