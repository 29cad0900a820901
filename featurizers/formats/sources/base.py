"""What every source offers: named columns of raw cells, in batches."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from ...core.limits import Limits
from ...core.notices import Notice, notice
from ...core.table import Input
from ...errors import Fault, InvalidData
from ..cells.raw import Raw
from ..cells.values import clean
from ..options import ReadOptions

BATCH_ROWS = 65_536
BATCH_CELLS = 2_000_000
_TRANSPOSED_ROWS = 512

Pick = Callable[[Any], Sequence[Any]]


class Context(NamedTuple):
    """How a source is to be opened. `inputs` and `trained` are a version's, and are set at transform."""

    options: ReadOptions
    limits: Limits
    content_type: str | None = None
    inputs: Sequence[Input] | None = None
    trained: Mapping[str, Any] = {}
    carry: Sequence[str] = ()
    byte_limit: str = "max_upload_bytes"
    as_uploaded: bool = False  # a stored dataset keeps its rows, and a key that a record lacks is missing

    @property
    def keeps_every_row(self) -> bool:
        return self.inputs is not None and not self.as_uploaded

    def check_bytes(self, size: int, what: str = "The decoded data") -> None:
        self.limits.check(self.byte_limit, size, what, "Send it in parts.")

    def check_document(self, size: int, what: str = "A JSON document or workbook") -> None:
        """For formats that are parsed all at once."""
        limit = "max_document_bytes" if self.byte_limit == "max_upload_bytes" else self.byte_limit
        self.limits.check(limit, size, what, "Send CSV, JSON Lines or Parquet, which are streamed.")


class DatasetReference(Exception):
    """The body names a stored dataset in place of rows. The caller looks it up."""

    def __init__(self, dataset_id: str) -> None:
        super().__init__(dataset_id)
        self.dataset_id = dataset_id


class Absent(NamedTuple):
    """Stands for a column that some rows lack. `cells` has None in those rows."""

    cells: Raw
    rows: Sequence[int] | None  # None: the source has no such column at all
    sent: Collection[str]  # the names that came in its place


class Batch(NamedTuple):
    rows: int
    columns: list[Raw]  # or `Absent`


@dataclass
class Position:
    """How far the current pass has come, for progress reports."""

    share: float = 0.0


class Source(ABC):
    rows: int | None = None  # if it is known before reading
    has_locale = False  # whether its numbers may have a decimal comma
    shows_commas = False  # whether a number in its first rows has a comma
    categorical: Collection[str] = ()  # columns that the source itself calls categories
    ordered: Collection[str] = ()  # those of them whose dictionary runs from the lowest level to the highest
    repeated: Collection[str] = ()  # names that more than one column has
    carried_types: Mapping[str, Any] = {}  # Arrow types that spell a carried column's cells unchanged
    plain_numbers: Collection[str] = ()  # a hint: these may be parsed straight to floats where they are plain

    def __init__(self, context: Context, read_as: dict[str, Any]) -> None:
        self.context = context
        self.read_as = read_as
        self.warnings: list[Notice] = []
        self.position = Position()

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def batches(self, names: Sequence[str], size: int) -> Iterator[Batch]:
        """Batches of at most `size` rows. Each call starts again; `Absent` appears only at transform."""

    def float_matrix(self, names: Sequence[str]) -> Any:
        """These columns as one array of (rows, columns), if the source holds them so. Else None."""
        return None

    def is_whole(self, name: str) -> bool:
        """Whether a `Typed` column is known to hold only integers."""
        return False

    def whole(self) -> Batch:
        """Every row and column."""
        batches = list(self.batches(self.names, 1 << 62))
        if len(batches) == 1:
            return batches[0]
        columns = zip(*(batch.columns for batch in batches), strict=True)
        joined = [_join(chunks) for chunks in columns] if batches else [[] for _ in self.names]
        return Batch(sum(batch.rows for batch in batches), joined)


class Tabular(Source):
    """A source in which every row has the same columns."""

    def __init__(self, context: Context, read_as: dict[str, Any], header: Sequence[Any]) -> None:
        """`header` has None for a column that is not part of the table."""
        super().__init__(context, read_as)
        context.limits.check("max_columns", len(header), "The number of columns")
        self._positions, self.repeated = name_positions(header, context)

    @property
    def names(self) -> list[str]:
        return list(self._positions)

    @abstractmethod
    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        """The columns at these positions, in batches of any size, though `size` rows would suit."""

    def batches(self, names: Sequence[str], size: int) -> Iterator[Batch]:
        found = match_names(names, self._positions)
        if self.repeated and self.context.inputs is not None:
            refuse_repeated(name for name in found if name and name in self.repeated)
        positions = list(dict.fromkeys(self._positions[name] for name in found if name is not None))
        for rows, columns in self.read_columns(positions, size):
            by_position = dict(zip(positions, columns, strict=True))
            for start in range(0, rows, size):
                count = min(size, rows - start)
                batch = []
                for name in found:
                    if name is None:
                        batch.append(Absent([None] * count, None, self._positions))
                    else:
                        column = by_position[self._positions[name]]
                        batch.append(column if count == rows else column[start : start + count])
                yield Batch(count, batch)


def batch_rows(width: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(width, 1)))


def picker(keys: Sequence[str]) -> Pick:
    """A function that gives a dict's values under these keys, as a sequence however few they are."""
    return itemgetter(*keys) if len(keys) > 1 else lambda record: [record[key] for key in keys]


def transposed(rows: Iterable[Sequence[Any]], width: int) -> list[list[Any]]:
    """The columns of rows of this width. Few rows at a time stay in the CPU's cache, and let other threads run."""
    columns: list[list[Any]] = [[] for _ in range(width)]
    remaining = iter(rows)
    while some := list(islice(remaining, _TRANSPOSED_ROWS)):
        for column, cells in zip(columns, zip(*some, strict=True), strict=True):
            column += cells
    return columns


def name_positions(header: Sequence[Any], context: Context) -> tuple[dict[str, int], set[str]]:
    """Each name's first position, and the names that repeat."""
    positions: dict[str, int] = {}
    repeated = set()
    for position, spelled in enumerate(header):
        if spelled is not None and positions.setdefault(name := clean(str(spelled)), position) != position:
            repeated.add(name)
    if not positions and context.inputs is None:
        raise InvalidData("The table has no named columns.", code="no_columns")
    return positions, repeated


def repeated_name(name: str) -> Notice:
    detail = f"The column name {name[:100]!r} is used more than once. Give each column its own name."
    return notice("duplicate_column", detail, name)


def refuse_repeated(names: Iterable[str]) -> None:
    for name in names:
        detail = repeated_name(name)["detail"]
        raise InvalidData(detail, code="duplicate_column", errors=[Fault(detail=detail, column=name[:100])])


def match_names(wanted: Sequence[str], sent: Collection[str]) -> list[str | None]:
    """For each wanted name, the same name, or else the only one that differs from it just in case.

    >>> match_names(["age", "id", "x"], ["Age", "ID", "Id"])
    ['Age', None, None]
    """
    if all(name in sent for name in wanted):
        return list(wanted)
    exact = set(wanted)
    spare: dict[str, list[str]] = {}
    for name in sent:
        if name not in exact:
            spare.setdefault(name.casefold(), []).append(name)
    claims = Counter(name.casefold() for name in exact if name not in sent)
    found: list[str | None] = []
    for name in wanted:
        fitting = [name] if name in sent else spare.get(name.casefold(), []) * claims[name.casefold()]
        found.append(fitting[0] if len(fitting) == 1 else None)
    return found


def _join(chunks: Iterable[Raw]) -> Raw:
    import pyarrow as pa

    chunks = list(chunks)
    if isinstance(chunks[0], list | tuple):
        return list(chain.from_iterable(chunks))
    if len({chunk.type for chunk in chunks}) > 1:
        return [cell for chunk in chunks for cell in chunk.to_pylist()]
    return pa.chunked_array(chunks)
