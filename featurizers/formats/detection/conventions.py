"""At transform: what a file shows of its decimal mark and its date order."""

from collections.abc import Mapping, Sequence

from ...errors import InvalidData
from ..cells.arrays import Text
from ..cells.raw import Column, Typed, prepare
from ..cells.values import CellReader
from ..sources.base import Source, batch_rows, match_names
from .evidence import Evidence
from .inference import Survey, own_order


class DecimalMarks:
    """The file's own evidence comes first, then the training file's decimal mark if the delimiter is the same."""

    def __init__(self, source: Source, positions: Sequence[int]) -> None:
        self._source, self._positions = source, positions
        trained, delimiter = source.context.trained, source.read_as.get("delimiter")
        self._trained = trained.get("decimal") if trained.get("delimiter") == delimiter else None
        usual = self._trained == "." or (self._trained is None and delimiter != ";")
        self._expects_point = usual and not source.shows_commas
        given = source.context.options.decimal
        self._decimals: dict[int, str | None] | None = dict.fromkeys(positions, given) if given else None
        if source.context.keeps_every_row and (given == "." or (given is None and self._expects_point)):
            inputs, carry = source.context.inputs or (), source.context.carry
            source.plain_numbers = [inputs[at].name for at in positions if inputs[at].name not in carry]

    def for_batch(self, columns: Mapping[int, Column], offset: int) -> Mapping[int, str | None]:
        """The decimal mark for each input's position; those left out have a point."""
        if self._decimals is None:
            numbers = (columns[at] for at in self._positions if at in columns)
            if all(isinstance(each, Typed) or self._is_plain(each) for each in numbers):
                return {}
            self._decimals = self._survey(offset)
        return self._decimals

    def _is_plain(self, column: Column) -> bool:
        return self._expects_point and isinstance(column, Text) and column.with_point is not None

    def _survey(self, offset: int) -> dict[int, str | None]:
        source = self._source
        source.plain_numbers = ()
        inputs = source.context.inputs or ()
        survey = Survey(source, source.context.options)
        by_name = dict(zip(survey.names, survey.evidence, strict=True))
        sent = match_names([column.name for column in inputs], by_name)
        declared = {name: column.type for name, column in zip(sent, inputs, strict=True)}
        decimals: set[str] = set()
        for rows, raws in source.batches(survey.names, batch_rows(len(survey.names))):
            survey.add(map(prepare, raws), rows)
            guessed = zip(survey.names, survey.types(), strict=True)
            if decimals := survey.decimals([declared.get(name, kind) for name, kind in guessed]):
                break
        chosen = {}
        for at in self._positions:
            evidence = by_name.get(sent[at] or "") or Evidence()
            chosen[at] = survey.decimal(evidence, decimals, self._trained)
            if chosen[at] != "." and evidence.first.get("point?", offset) < offset:
                raise InvalidData(
                    f"Column {inputs[at].name!r} starts with numbers such as 1.234, but the file has decimal "
                    "commas further down. Set `decimal` to '.' or ','.",
                    code="ambiguous_value",
                )
        return chosen


def with_seen_order(cells: CellReader, column: Column, rows: int) -> CellReader:
    """A reader that falls back on the date order which the column's other cells show, if they all agree."""
    evidence = Evidence(tuple(cells.markers))
    evidence.add(column, rows)
    order = own_order(evidence) if len(evidence.separators) == 1 else None
    return CellReader(cells.column, cells.decimal, cells.date_order, cells.markers, order)
