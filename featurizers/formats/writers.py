"""Features to bytes. Each writer takes batches and yields chunks, so that a reply can be streamed.

Features are a float64 array of (rows, features) or a CSR array. There is always at least one batch.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, TypeAlias

import numpy as np
import orjson

from ..core.blocks import Floats, Sparse
from ..core.limits import DEFAULT_LIMITS, Limits
from ..errors import InvalidSpec
from .cells.numbers import PLAIN
from .cells.written import as_json, as_text, fit_for_parquet, plain_cells

Features: TypeAlias = Floats | Sparse
Batches: TypeAlias = Iterable[tuple[Features, Mapping[str, Any]]]
Chunk: TypeAlias = bytes | memoryview
Layout: TypeAlias = Literal["split", "records", "sparse"]

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"

TEXT_CELLS = 1 << 17
CHUNK_CELLS = 4_000_000
_UNCOPIED_BYTES = 1 << 17
_NUMPY = orjson.OPT_SERIALIZE_NUMPY
_UNSAFE = re.compile(r"[^A-Za-z0-9_]+")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s|\s$')


def safe_names(names: Sequence[str]) -> list[str]:
    """Distinct names of ASCII letters, digits and `_`. A name that is safe already stays as it is.

    >>> safe_names(["city=São Paulo", "a:b", "a_b", "a=b"])
    ['city_Sao_Paulo', 'a_b_2', 'a_b', 'a_b_3']
    """
    taken = {name for name in names if name and not _UNSAFE.search(name)}
    kept, repeats, safe = set(taken), dict[str, int](), []
    for name in names:
        if name not in kept:
            letters = (
                each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
            )
            name = stem = _UNSAFE.sub("_", "".join(letters)) or "_"
            while name in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                name = f"{stem}_{repeats[stem]}"
            taken.add(name)
        safe.append(name)
    return safe


class Names:
    """A version's feature names. Keep one for each version: it encodes them once."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    @cached_property
    def safe(self) -> "Names":
        return Names(safe_names(self.names))

    @cached_property
    def json(self) -> orjson.Fragment:
        return orjson.Fragment(orjson.dumps(self.names))

    def beside(self, carried: Iterable[str]) -> list[str]:
        """Column names for a flat reply: the carried ones, then the features."""
        taken = set(self.names) if carried else set()
        labels = []
        for name in carried:
            while name in taken:  # a scaled column keeps its name, and may be carried too
                name += "_carried"
            taken.add(name)
            labels.append(name)
        return labels + self.names


def _in_chunks(features: Features, carried: Mapping[str, Any], cells: int) -> Batches:
    """One or more runs of rows, each of about this many cells."""
    rows, width = features.shape
    step = max(1, cells // max(1, width))
    for start in range(0, max(1, rows), step):
        span = slice(start, start + step)
        yield features[span], {name: values[span] for name, values in carried.items()}


def _dense_chunks(batches: Batches) -> Iterator[tuple[Floats, Mapping[str, Any]]]:
    """Sparse rows are made dense a few at a time."""
    for features, carried in batches:
        if isinstance(features, np.ndarray):
            yield features, carried
            continue
        chunk: Sparse
        for chunk, its_carried in _in_chunks(features, carried, CHUNK_CELLS):
            yield chunk.toarray(order="F"), its_carried


def _text_chunks(batches: Batches) -> Iterator[tuple[Floats, Mapping[str, Any]]]:
    """Dense chunks that are soon written: the encoder holds the interpreter, and with it a server's other requests."""
    for features, carried in batches:
        chunk: Any
        for chunk, its_carried in _in_chunks(features, carried, TEXT_CELLS):
            yield chunk if isinstance(chunk, np.ndarray) else chunk.toarray(), its_carried


def _sparse(features: Features) -> Sparse:
    if not isinstance(features, np.ndarray):
        return features
    from scipy.sparse import csr_array

    return csr_array(features)


def json_reply(features: Floats, names: Names | None, head: Mapping[str, Any], warnings: Any) -> bytes:
    """The split form of one dense batch with nothing carried, in one call."""
    reply = dict(head) if names is None else {**head, "columns": names.json}
    reply["data"], reply["warnings"] = np.ascontiguousarray(features), warnings
    return orjson.dumps(reply, option=_NUMPY)


def write_json(
    batches: Batches,
    names: Names,
    *,
    layout: Layout = "split",
    with_names: bool | None = None,
    head: Mapping[str, Any] | None = None,
    report: Any = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[bytes]:
    """`head` opens the object, and the notices of `report` close it, once the last batch has been drawn.

    Names are written in the split layout and left out of the sparse one, unless `with_names` says otherwise.

    >>> b"".join(write_json([(np.array([[0.5, np.nan]]), {})], Names(["a", "b"]), head={"version": 1}))
    b'{"version":1,"columns":["a","b"],"data":[[0.5,null]],"warnings":[]}'
    """
    opening = dict(head or {})
    if layout != "records" and (layout == "split" if with_names is None else with_names):
        opening["columns"] = names.json
    carried: dict[str, list[bytes]] = {}

    def checked() -> Batches:
        cells = 0
        for features, columns in batches:
            cells += 0 if layout == "sparse" else features.shape[0] * features.shape[1]
            check_reply_cells(cells, limits)
            for name, values in columns.items():
                carried.setdefault(name, []).append(as_json(plain_cells(name, values))[1:-1])
            yield features, {}

    pending = as_json(opening)[:-1] + b"," * bool(opening)
    if layout == "sparse":
        pending += _sparse_members(checked(), len(names.names))
    else:
        pending += b'"data":[' if layout == "split" else b'"rows":['
        comma = b""
        for features, _ in _text_chunks(checked()):
            if not len(features):
                continue
            if comma:  # the first chunk waits for the second, so that a reply of one batch is one chunk
                yield pending
                pending = b""
            rows: Any = np.ascontiguousarray(features)
            if layout == "records":
                rows = [dict(zip(names.names, row, strict=True)) for row in rows.tolist()]
            pending, comma = b"".join((pending, comma, memoryview(as_json(rows))[1:-1])), b","
        pending += b"]"
    closing: dict[str, Any] = {"warnings": report.notices if report else []}
    if carried:
        lists = {name: orjson.Fragment(_joined(chunks)) for name, chunks in carried.items()}
        closing = {"carried": lists, **closing}
    yield b"".join((pending, b",", as_json(closing)[1:]))


def check_reply_cells(cells: int, limits: Limits) -> None:
    """Refuse a dense reply that is too large. Call it up front where the number of rows is known."""
    advice = "Ask for format=sparse, or send fewer rows. Up to 1,000 dense features can also come as Arrow or Parquet."
    limits.check("max_reply_cells", cells, "The number of cells in the reply", advice)


def _joined(chunks: Iterable[bytes]) -> bytes:
    return b"[" + b",".join(filter(None, chunks)) + b"]"


def _sparse_members(batches: Batches, width: int) -> bytes:
    members: dict[str, list[bytes]] = {"indptr": [b"0"], "indices": [], "values": []}
    rows = stored = 0
    for features, _ in batches:
        matrix = _sparse(features)
        arrays = (matrix.indptr[1:].astype(np.int64) + stored, matrix.indices, matrix.data)
        for chunks, array in zip(members.values(), arrays, strict=True):
            chunks.append(as_json(np.ascontiguousarray(array))[1:-1])
        rows, stored = rows + matrix.shape[0], stored + matrix.nnz
    lists = {name: orjson.Fragment(_joined(chunks)) for name, chunks in members.items()}
    return as_json({"shape": [rows, width], **lists})[1:-1]


def _csv_cell(value: Any, escape: bool) -> bytes:
    if value is None or value != value:
        return b""
    text = as_text(value)
    # A spreadsheet would run such a cell as a formula.
    if escape and text.startswith(("=", "+", "-", "@", "\t", "\r")) and not PLAIN.fullmatch(text):
        text = "'" + text
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()


def write_csv(
    batches: Batches, names: Names, *, with_names: bool = True, escape: bool = True
) -> Iterator[bytes]:
    """Numbers have the fewest digits that read back to the same bits.

    >>> b"".join(write_csv([(np.array([[0.1], [np.nan]]), {})], Names(["=a"])))
    b'\\'=a\\n0.1\\n""\\n'
    """
    for features, carried in _text_chunks(batches):
        lines = []
        if len(features):
            lines = as_json(np.ascontiguousarray(features))[2:-2].replace(b"null", b"").split(b"],[")
        if carried:
            columns = [[_csv_cell(cell, escape) for cell in plain_cells(*each)] for each in carried.items()]
            lines = list(map(b",".join, zip(*columns, lines, strict=True)))
        elif features.shape[1] == 1:
            lines = [line or b'""' for line in lines]  # readers drop an empty line
        if with_names:
            lines.insert(0, b",".join(_csv_cell(name, escape) for name in names.beside(carried)))
            with_names = False
        yield b"\n".join([*lines, b""])


def _record_batches(batches: Batches, names: Names, sparse: bool) -> Iterator[Any]:
    import pyarrow as pa

    schema = None
    for features, carried in batches if sparse else _dense_chunks(batches):
        if sparse:
            matrix = _sparse(features)
            starts = pa.array(matrix.indptr.astype(np.int32, copy=False))
            members = (pa.array(matrix.indices.astype(np.int32, copy=False)), _nullable(matrix.data[None])[0])
            arrays = [pa.ListArray.from_arrays(starts, values) for values in members]
        else:
            arrays = _nullable(np.ascontiguousarray(features.T))
        arrays = [*carried.values(), *arrays]
        if schema is None:
            labels = (Names(["indices", "values"]) if sparse else names).beside(carried)
            metadata = {"features": str(len(names.names))} if sparse else None
            schema = pa.schema(zip(labels, (array.type for array in arrays), strict=True), metadata)
        try:
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)
        except pa.ArrowException as error:
            raise InvalidSpec(f"A column in `carry` changes its type within the data: {error}.") from None


def _nullable(columns: Floats) -> list[Any]:
    """An Arrow array over each row of `columns`, with null for NaN and no copy of the values."""
    import pyarrow as pa

    arrays = []
    for values in np.ascontiguousarray(columns):
        present = values == values
        mask = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
        arrays.append(pa.Array.from_buffers(pa.float64(), len(values), [mask, pa.py_buffer(values)]))
    return arrays


class _Sink:
    """A file that hands over what was written to it."""

    closed = False

    def __init__(self) -> None:
        self._chunks: list[Any] = []

    def write(self, data: Any) -> None:
        self._chunks.append(data)

    def take(self) -> Iterator[Chunk]:
        """Long columns go out as they lie: a copy would cost more than computing them did."""
        chunks, self._chunks = self._chunks, []
        for long, run in groupby(chunks, lambda chunk: len(chunk) >= _UNCOPIED_BYTES):
            if long:
                yield from (memoryview(chunk) for chunk in run)
            else:
                yield b"".join(run)


def _write_batches(batches: Iterator[Any], new_writer: Any) -> Iterator[Chunk]:
    sink = _Sink()
    first = next(batches)
    with new_writer(sink, first.schema) as writer:
        writer.write_batch(first)
        del first
        yield from sink.take()
        for batch in batches:
            writer.write_batch(batch)
            yield from sink.take()
    yield from sink.take()


def write_arrow(batches: Batches, names: Names, *, sparse: bool = False) -> Iterator[Chunk]:
    """An Arrow stream: a column a feature or, if `sparse`, the list columns `indices` and `values`."""
    import pyarrow as pa

    return _write_batches(_record_batches(batches, names, sparse), pa.ipc.new_stream)


def write_parquet(batches: Batches, names: Names, *, sparse: bool = False) -> Iterator[Chunk]:
    """The columns of `write_arrow`, with a row group for each batch."""
    import pyarrow.parquet as pq

    fitting = (
        (features, {name: fit_for_parquet(name, values) for name, values in carried.items()})
        for features, carried in batches
    )
    return _write_batches(_record_batches(fitting, names, sparse), pq.ParquetWriter)
