"""Datasets on disk.

    dataset.json               the layout's format number, and the upload's options
    source                     the upload as it came: a file, or a folder of Parquet files
    readings/<key>/table.*     typed columns (see `stored`), once for each set of options in use

Nothing changes once it is written, and a reading appears by one rename, so processes can share a dataset.
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ...core.blocks import Block
from ...core.limits import DEFAULT_LIMITS, Limits
from ...core.notices import Notice
from ...core.table import Input
from ...errors import UnsupportedFormat
from ..cells.arrays import matches
from ..cells.dates import date_label
from ..cells.numbers import EXACT_INTEGERS
from ..cells.raw import Typed
from ..detection.inference import refusal
from ..options import DEFAULT_OPTIONS, ReadOptions
from ..sources import Context, Source, open_source
from ..sources.base import BATCH_ROWS, Batch, Tabular, match_names
from ..sources.columnar import parquet_files
from .readings import Progress, write_reading
from .stored import SCALARS, TableFile, to_arrow

FORMAT = 1
# The types that a carried column may get, each with what follows a whole number.
_SPELLINGS = ((pa.int64(), ""), (pa.float64(), ""), (pa.float64(), ".0"), (pa.bool_(), ""))


def store_dataset(
    source: Path,
    folder: Path,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
    content_type: str | None = None,
    progress: Progress | None = None,
    move: bool = False,
) -> "StoredTable":
    """Stream a file into `folder`, which is new or empty. A refused file leaves nothing behind.

    `progress` is called with the share of the work that is done. `move` takes the source in place of a copy.
    """
    existed = folder.exists()
    options = ReadOptions(**options.given())
    reading = folder / "readings" / _key(options)
    try:
        write_reading(open_source(source, Context(options, limits, content_type)), reading, progress)
        if move:
            shutil.move(source, folder / "source")
        elif source.is_dir():
            for path in parquet_files(source):
                copy = folder / "source" / path.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        else:
            shutil.copyfile(source, folder / "source")
        manifest = {"format": FORMAT, "options": options.given(), "content_type": content_type}
        (folder / "dataset.json").write_bytes(orjson.dumps({**manifest, "reading": reading.name}))
    except BaseException:
        shutil.rmtree(folder / "readings" if existed else folder, ignore_errors=True)
        raise
    return StoredTable(folder, reading.name, Context(options, limits, content_type))


def open_dataset(
    folder: Path, options: ReadOptions = DEFAULT_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> "StoredTable":
    """Open a stored dataset. Options that change how it reads make it be read again, once."""
    manifest = orjson.loads((folder / "dataset.json").read_bytes())
    if manifest["format"] > FORMAT:
        raise UnsupportedFormat(
            "The dataset was stored by a newer release of Featurizers. Upgrade to read it."
        )
    uploaded = ReadOptions(**manifest["options"])
    table = StoredTable(folder, manifest["reading"], Context(uploaded, limits, manifest["content_type"]))
    merged = options.over(uploaded)
    if _reads_alike(table, merged):
        return table
    context = table.context._replace(options=merged)
    reading = folder / "readings" / _key(merged)
    if not reading.exists():
        write_reading(open_source(folder / "source", _in_same_encoding(context, table)), reading)
    return StoredTable(folder, reading.name, context)


def _in_same_encoding(context: Context, table: "StoredTable") -> Context:
    """An upload keeps the code page that it was first read in, whatever a later guess would be."""
    return context._replace(trained={"encoding": table.read_as.get("encoding")})


def _reads_alike(table: "StoredTable", options: ReadOptions) -> bool:
    """A refit names the type of every input, which mostly repeats what was detected."""
    uploaded = table.context.options
    if options == uploaded:
        return True
    settled = {column.name: column.type for column in table.inputs if column.name not in table.doubts}
    same_types = all(settled.get(name) == kind for name, kind in options.types.items())
    return same_types and {**options.given(), "types": None} == {**uploaded.given(), "types": None}


def _key(options: ReadOptions) -> str:
    return hashlib.sha256(orjson.dumps(options.given(), option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]


class StoredTable:
    """A `Table` on disk."""

    def __init__(self, folder: Path, reading: str, context: Context) -> None:
        self.folder, self.reading, self.context = folder, reading, context
        self._path = folder / "readings" / reading
        self._description = description = orjson.loads((self._path / "table.json").read_bytes())
        self.rows: int = sum(description["groups"])
        self.inputs = [Input(**column) for column in description["inputs"]]
        self.read_as: dict[str, Any] = description["read_as"]
        self.warnings: list[Notice] = description["warnings"]
        self.doubts: dict[str, Notice] = description["doubts"]
        self._positions = {column.name: position for position, column in enumerate(self.inputs)}

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredTable, (self.folder.absolute(), self.reading, self.context)

    @cached_property
    def _file(self) -> TableFile:
        description = self._description
        return TableFile(
            self._path / "table.parquet", self.inputs, description["groups"], description["packed"]
        )

    def check_usable(self, name: str) -> None:
        if name in self.doubts:
            raise refusal(self.doubts[name])

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        return self._file.read([self._positions[name] for name in names], start, stop)

    def is_whole(self, name: str) -> bool:
        """Whether a column holds only integers."""
        return bool(self._description["profile"][self._positions[name]].get("whole"))

    def _is_plain(self, name: str) -> bool:
        return self.inputs[self._positions[name]].type in ("number", "boolean")

    def document(self) -> dict[str, Any]:
        """The number of rows, a profile of each column, how the file was read, and the warnings."""
        columns = [
            {**column, **profile}
            for column, profile in zip(self._description["inputs"], self._description["profile"], strict=True)
        ]
        return {"rows": self.rows, "columns": columns, "read_as": self.read_as, "warnings": self.warnings}

    def preview(self, limit: int) -> list[dict[str, Any]]:
        """The first rows as they were read, in plain JSON values."""
        names = list(self._positions)
        columns = map(_plain_cells, self.inputs, self.read(names, 0, limit))
        return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]

    def as_source(self, inputs: Sequence[Input], carry: Sequence[str], options: ReadOptions) -> Source:
        """These rows for a version to transform: as typed here if it reads them alike, else from the upload."""
        context = self.context._replace(options=options.over(self.context.options))
        names = match_names([*(column.name for column in inputs), *carry], self._positions)
        alike = not (options.given() or carry or any(name in self.doubts for name in names))
        if alike and all(
            name is None or _covers(self.inputs[self._positions[name]], column)
            for name, column in zip(names, inputs, strict=False)
        ):
            return _TypedRows(self, context._replace(inputs=inputs))
        # Opened as an upload, so that the rows are those that the dataset counts.
        source = open_source(self.folder / "source", _in_same_encoding(context, self))
        carried = zip(carry, names[len(inputs) :], strict=True)
        typed = {asked: name for asked, name in carried if name and self._is_plain(name)}
        if typed and self.read_as.get("format") == "csv" and set(typed.values()) <= set(source.names):
            source.carried_types = _unchanging_types(source, typed)
        source.rows, source.warnings = source.rows if options.given() else self.rows, []
        source.context = context._replace(inputs=inputs, trained=self.read_as, as_uploaded=True)
        return source


def _unchanging_types(source: Source, names: Mapping[str, str]) -> dict[str, Any]:
    """For each column of strings, a type from which every cell can be spelled again as it stands, if one does."""
    fitting = {asked: list(_SPELLINGS) for asked in names}
    for _, columns in source.batches(list(names.values()), BATCH_ROWS):
        for asked, cells in zip(names, columns, strict=True):
            fitting[asked] = [each for each in fitting[asked] if _spells_alike(cells, *each)]
        if not any(fitting.values()):
            break
    return {asked: spellings[0][0] for asked, spellings in fitting.items() if spellings}


def _spells_alike(cells: Any, kind: Any, whole: str) -> bool:
    try:
        again = cells.cast(kind).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    again = pc.replace_substring_regex(again, r"^(-?\d+)$", rf"\1{whole}") if whole else again
    return bool(again.equals(cells)) and not matches(cells, "nan|inf").any()


def _covers(stored: Input, wanted: Input) -> bool:
    """Whether a version would read the uploaded cells just as they are stored."""
    return (
        stored.type == wanted.type
        and set(wanted.missing_markers) <= set(stored.missing_markers)
        and (wanted.unit is None or stored.unit in (None, wanted.unit))
        and (wanted.length == stored.length or wanted.length is not None)
    )


def _plain_cells(column: Input, block: Block) -> list[Any]:
    if column.form == "strings":
        return list(block[0].to_list())
    if column.type == "vector":
        rows = to_arrow(column, block).to_pylist()
        return [
            [_finite(value) for value in row] if any(value == value for value in row) else None
            for row in rows
        ]
    spell: Any = {"number": _finite, "boolean": bool, "datetime": date_label}[column.type]
    return [None if value != value else spell(value) for value in block[0].tolist()]


def _finite(value: float) -> float | None:
    if not np.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < EXACT_INTEGERS else value


class _TypedRows(Tabular):
    """A stored table's columns, which need no more reading."""

    def __init__(self, table: StoredTable, context: Context) -> None:
        super().__init__(context, table.read_as, [column.name for column in table.inputs])
        self._table, self.rows = table, table.rows

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        table = self._table
        inputs = [table.inputs[position] for position in positions]
        for start in range(0, table.rows, size):
            blocks = table.read([column.name for column in inputs], start, start + size)
            columns = [
                Typed(column.type, block[0]) if column.type in SCALARS else to_arrow(column, block)
                for column, block in zip(inputs, blocks, strict=True)
            ]
            yield Batch(min(size, table.rows - start), columns)

    def is_whole(self, name: str) -> bool:
        found = match_names([name], self._positions)[0]
        return found is not None and self._table.is_whole(found)
