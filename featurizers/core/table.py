"""What the reader hands to the rest of the library: typed tables to fit on, frames to transform."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from .blocks import Block, Form, Record, Rows, Sparse, Strings, Vectors, take_rows
from .labels import BOOLEAN_LABELS
from .notices import Notice
from .unjoined import Unjoined

ColumnType: TypeAlias = Literal["number", "boolean", "category", "text", "datetime", "vector"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]

MOST_UNJOINED = 256  # columns, beyond which tiles are too short to be worth a slice of each


class Input(BaseModel):
    """A column and how its cells are read. A version freezes one for each column that it uses.

    Booleans become 0 and 1, and datetimes seconds since 1970 in UTC.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    type: ColumnType
    missing_markers: tuple[str, ...] = Field(default=(), description="Extra spellings of a missing value.")
    length: int | None = Field(default=None, ge=1, description="A vector's length, unless it varies.")
    sparse: bool = Field(default=False, description="A vector that came as a sparse matrix.")
    unit: str | None = Field(
        default=None,
        description="The sign that numbers came with: a currency, `%` (12% is 0.12), or `s` for durations.",
    )
    words: tuple[str, str] | None = Field(
        default=None,
        description="A boolean's false and true, if they came as no and yes. A target keeps them.",
    )
    date_order: DateOrder | None = Field(default=None, description="How a date such as 01/02/2025 is read.")
    date_separators: str | None = Field(
        default=None, description="`date_order` holds for dates written with one of these characters."
    )
    order: tuple[str, ...] | None = Field(
        default=None, description="A category's levels from lowest to highest, if the table declared them."
    )
    verbatim: bool = Field(
        default=False, description="Strings are taken as they come: not trimmed, and an empty one is a value."
    )

    @property
    def form(self) -> Form:
        if (kind := self.type) in ("category", "text"):
            return "strings"
        if kind == "vector" and self.length is None:
            return "vectors"
        return "sparse" if self.sparse else "dense"

    @property
    def boolean_labels(self) -> tuple[str, str] | None:
        """What 0 and 1 are called, as classes."""
        return (self.words or BOOLEAN_LABELS) if self.type == "boolean" else None

    @property
    def width(self) -> int:
        """How many features the column holds."""
        return self.length or 1


class Table(Protocol):
    """Typed rows that can be read in any range, in memory or on disk. It pickles, for Dask workers."""

    @property
    def rows(self) -> int: ...

    @property
    def inputs(self) -> Sequence[Input]:
        """Every column, in the file's order."""

    @property
    def read_as(self) -> Mapping[str, Any]:
        """The format and dialect that were chosen, as plain JSON."""

    @property
    def warnings(self) -> Sequence[Notice]: ...

    def check_usable(self, name: str) -> None:
        """Raise `InvalidData` if the column's reading is in doubt and no option has settled it."""

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        """For each name, a block of its input's form and width. Infinities are left in."""


class Frame(Record, frozen=True):
    """Rows to transform: the columns of a version's inputs, in their order, grouped by form."""

    rows: int
    dense: Block  # `Unjoined` only on the way from the reader straight to a plan
    strings: list[Strings]
    vectors: list[Vectors]
    sparse: list[Sparse]  # one block a column

    @classmethod
    def of_columns(
        cls, inputs: Sequence[Input], blocks: Sequence[Block], rows: int, joined: bool = True
    ) -> "Frame":
        """From one block for each input, as `Table.read` gives them."""
        by_form: dict[Form, list[Block]] = {"dense": [], "strings": [], "vectors": [], "sparse": []}
        for column, block in zip(inputs, blocks, strict=True):
            by_form[column.form].append(block)
        dense = Unjoined(by_form["dense"], rows)
        return cls(
            rows,
            dense.joined() if joined or dense.count > MOST_UNJOINED else dense,
            [block[0] for block in by_form["strings"]],
            [block[0] for block in by_form["vectors"]],
            by_form["sparse"],
        )

    def take(self, rows: Rows) -> "Frame":
        dense, strings, vectors, *sparse = (take_rows(block, rows) for block in self.blocks)
        return Frame(dense.shape[1], dense, strings, vectors, sparse)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.dense, self.strings, self.vectors, *self.sparse

    def columns(self, inputs: Sequence[Input]) -> Iterator[Block]:
        """Undoes `of_columns`."""
        strings, vectors, sparse, start = iter(self.strings), iter(self.vectors), iter(self.sparse), 0
        for column in inputs:
            if column.form == "dense":
                yield self.dense[start : (start := start + column.width)]
            elif column.form == "sparse":
                yield next(sparse)
            else:
                yield [next(strings if column.form == "strings" else vectors)]
