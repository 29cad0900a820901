"""Rows that each name their own columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from ...errors import Fault, InvalidData
from ..cells.values import clean, shown
from .base import (
    Absent,
    Batch,
    Context,
    Source,
    match_names,
    name_positions,
    picker,
    refuse_repeated,
    transposed,
)


class Records(Source):
    """`chunks` gives the records in lists, and is called once for each pass."""

    def __init__(
        self, context: Context, read_as: dict[str, Any], chunks: Callable[[], Iterable[Sequence[Any]]]
    ) -> None:
        super().__init__(context, read_as)
        self._chunks = chunks

    @classmethod
    def of_list(cls, context: Context, read_as: dict[str, Any], records: Sequence[Any]) -> "Records":
        source = cls(context, read_as, lambda: [records])
        source.rows = len(records)
        return source

    @cached_property
    def names(self) -> list[str]:
        keys: dict[Any, Any] = {}
        rows = 0
        for chunk in self._chunks():
            _check_records(chunk, rows)
            for record in chunk:
                keys.update(record)
            rows += len(chunk)
            self.context.limits.check("max_columns", len(keys), "The number of columns")
        names = list(dict.fromkeys(clean(str(key)) for key in keys))
        return list(name_positions(names, self.context)[0]) if rows else []

    def batches(self, names: Sequence[str], size: int) -> Iterator[Batch]:
        offset = 0
        for chunk in self._chunks():
            for start in range(0, len(chunk), size):
                records = chunk[start : start + size]
                yield Batch(len(records), self._columns(records, names, offset))
                offset += len(records)
                if self.context.inputs is None:
                    # Records with few keys each can stand for a table that is far larger than the file.
                    self.context.check_bytes(8 * offset * len(names))

    def _columns(self, records: Sequence[Any], names: Sequence[str], offset: int) -> list[Any]:
        if set(map(type, records)) == {dict}:
            try:
                return transposed(map(picker(names), records), len(names))
            except KeyError:
                pass
        _check_records(records, offset)
        columns: list[Any] = [[None] * len(records) for _ in names]
        lacking: dict[int, list[int]] = {}
        unknown: set[int] = set()
        if self.context.as_uploaded:
            unknown = {at for at, name in enumerate(match_names(names, set(self.names))) if name is None}
        keys_for: dict[tuple[Any, ...], list[Any]] = {}
        for row, record in enumerate(records):
            sent = tuple(record)
            if sent not in keys_for:
                keys_for[sent] = self._match(names, sent)
            for position, key in enumerate(keys_for[sent]):
                if key is not None:
                    columns[position][row] = record[key]
                elif self.context.keeps_every_row or position in unknown:
                    lacking.setdefault(position, []).append(row)
        for position, rows in lacking.items():
            columns[position] = Absent(columns[position], rows, [str(key) for key in records[rows[0]]])
        return columns

    def _match(self, names: Sequence[str], keys: tuple[Any, ...]) -> list[Any]:
        """The record's key for each name, or None."""
        positions, repeated = name_positions(keys, self.context) if keys else ({}, set())
        found = names if self.context.inputs is None else match_names(names, positions)
        refuse_repeated(name for name in found if name in repeated)
        return [keys[positions[name]] if name in positions else None for name in found]


def _check_records(records: Sequence[Any], offset: int) -> None:
    for row, record in enumerate(records, offset):
        if type(record) is not dict and not isinstance(record, Mapping):
            detail = f'Row {row} is {shown(record)}. Give each row as an object, such as {{"age": 31}}.'
            raise InvalidData(detail, errors=[Fault(detail=detail, row=row)])
