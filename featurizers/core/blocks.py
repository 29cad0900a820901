"""The four forms that data has between the reader and the writer.

| Form    | Block           | Missing       |
|---------|-----------------|---------------|
| dense   | float64 array of (features, rows) | NaN |
| sparse  | CSR array of (rows, features), indices sorted | a stored NaN |
| strings | a list of `Strings`, one a column | None |
| vectors | a list of `Vectors`, one a column | a row of no values |

Blocks are never changed in place: they may be views of the caller's data, or sit in a cache.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Self, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = Any  # scipy.sparse.csr_array, which has no type hints
Block: TypeAlias = Any  # one of the four forms; each step knows which it asked for
Form: TypeAlias = Literal["dense", "sparse", "strings", "vectors"]
Rows: TypeAlias = slice | Bools | Ints


class Record(msgspec.Struct, frozen=True, gc=False):
    """For what is made once a request or once a feature. Named tuples take longer, and keep the collector busy."""

    def _replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


class Strings(Record, frozen=True):
    """A column of strings. Row i is `values[codes[i]]`, or `values[i]` without codes.

    With codes, `values` may hold repeats and entries that no row uses.
    """

    values: Sequence[str | None]
    codes: Ints | None = None

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def per_row(self, per_value: NDArray[Any]) -> NDArray[Any]:
        """Spread an array with one entry for each of `values` over the rows."""
        return per_value if self.codes is None else per_value.take(self.codes, axis=0)

    def look_up(self, table: Mapping[str | None, int], default: int) -> Ints:
        """Each row's entry in `table`; the key None stands for a missing value."""
        get = table.get
        return self.per_row(np.array([get(value, default) for value in self.values], dtype=np.intp))

    def missing(self) -> Bools:
        return self.per_row(np.array([value is None for value in self.values], dtype=bool))

    def to_list(self) -> list[str | None]:
        values = self.values
        return list(values) if self.codes is None else [values[code] for code in self.codes.tolist()]

    def take(self, rows: Rows) -> "Strings":
        if self.codes is None and isinstance(rows, slice):
            return Strings(self.values[rows])
        taken = Strings(self.values, (np.arange(len(self)) if self.codes is None else self.codes)[rows])
        # Work is done once for each of `values`, so they must not outnumber the rows.
        return taken if len(self.values) <= len(taken) else Strings(taken.to_list())


@dataclass(slots=True)
class Vectors:
    """A column of number lists. Row i is `values[offsets[i]:offsets[i + 1]]`; offsets start at 0."""

    values: Floats
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def of_lengths(cls, values: Floats, lengths: Ints) -> "Vectors":
        return cls(values, np.concatenate(([0], np.cumsum(lengths, dtype=np.int64))))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def missing(self) -> Bools:
        empty: Bools = self.lengths == 0
        return empty

    def take(self, rows: Rows) -> "Vectors":
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return Vectors.of_lengths(self.values[np.arange(len(shifts)) + shifts], lengths)


def csr(values: Floats, indices: Ints, indptr: Ints, width: int) -> Sparse:
    """A sparse block over these arrays, without copying the values.

    Its positions have 32 bits where they fit, since scikit-learn's linear SVMs and trees take no others.
    """
    narrow = np.int32 if max(len(values), len(indptr), width) < 1 << 31 else np.int64
    indices, indptr = indices.astype(narrow, copy=False), indptr.astype(narrow, copy=False)
    if len(indptr) == 2:
        return _altered(_empty_row(width), data=values, indices=indices, indptr=indptr)
    from scipy.sparse import csr_array  # slow to import, and dense versions never need it

    return csr_array((values, indices, indptr), shape=(len(indptr) - 1, width))


@lru_cache(maxsize=1024)
def _empty_row(width: int) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array((1, width))


def _altered(block: Sparse, **arrays: NDArray[Any]) -> Sparse:
    """A shallow copy with other arrays. SciPy's constructor would check them, at ten times the cost."""
    twin = object.__new__(type(block))
    vars(twin).update(vars(block), **arrays)
    return twin


def rows_of_entries(block: Sparse) -> Ints:
    """The row of each stored entry of a sparse block."""
    return np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))


def with_values(block: Sparse, values: Floats) -> Sparse:
    """A sparse block with the same pattern and other values."""
    return _altered(block, data=values)


def any_true(mask: Bools) -> bool:
    """`mask.any()`, at a tenth of its cost for one row."""
    return 1 in mask.tobytes("A")


def as_rows(block: Floats) -> Floats:
    """A dense block as contiguous (rows, features). A sum along a row then has the same bits in any batch."""
    return np.ascontiguousarray(block.T)


def row_count(block: Block) -> int:
    if isinstance(block, list):
        return len(block[0])
    return int(block.shape[1 if isinstance(block, np.ndarray) else 0])


def take_rows(block: Block, rows: Rows) -> Block:
    if isinstance(block, np.ndarray):
        return block[:, rows]
    if isinstance(block, list):
        return [column.take(rows) for column in block]
    if not isinstance(rows, slice) or rows.step is not None:
        return block[rows]
    # SciPy would copy the entries, also if its constructor were given these views.
    start, stop, _ = rows.indices(block.shape[0])
    offsets = block.indptr[start : max(start, stop) + 1]
    view, entries = type(block)((len(offsets) - 1, block.shape[1])), slice(offsets[0], offsets[-1])
    view.data, view.indices, view.indptr = block.data[entries], block.indices[entries], offsets - offsets[0]
    return view


def stop_buffering(rows: int) -> None:
    """Call it inside `np.errstate`, which undoes it, and only before work without sums, whose order it could change.

    NumPy copies a broadcast operand into a buffer that is longer than the rows, which doubles the cost of a comparison.
    """
    if 256 <= rows < 8192:
        np.setbufsize(rows - rows % 16)


def as_one_view(blocks: Sequence[Floats]) -> Floats | None:
    """Single features as one block without a copy, if they are evenly spaced in one array, as a matrix's are.

    >>> matrix = np.arange(6.0).reshape(2, 3)
    >>> as_one_view([matrix[None, :, 0], matrix[None, :, 2]]).tolist()
    [[0.0, 3.0], [2.0, 5.0]]
    """
    first = blocks[0]
    layout = ((1, first.shape[1]), first.strides[1], first.dtype)
    if first.base is None or len(blocks) < 2:
        return None
    if any(
        each.base is not first.base or (each.shape, each.strides[1], each.dtype) != layout for each in blocks
    ):
        return None
    steps = np.diff([each.ctypes.data for each in blocks])
    if (steps != steps[0]).any():
        return None
    shape, strides = (len(blocks), first.shape[1]), (int(steps[0]), first.strides[1])
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


def as_index(positions: Ints) -> Any:
    """A slice where one will do, since it copies nothing."""
    step = int(positions[1] - positions[0]) if len(positions) > 1 else 1
    if step > 0 and (len(positions) < 3 or (np.diff(positions) == step).all()):
        return slice(int(positions[0]), int(positions[-1]) + 1, step)
    return positions


def join_rows(blocks: Sequence[Block]) -> Block:
    """Blocks of one form and width, one below the other."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    if isinstance(first, np.ndarray):
        return np.concatenate(blocks, axis=1)
    if isinstance(first, list):
        return [_join_column(chunks) for chunks in zip(*blocks, strict=True)]
    from scipy.sparse import vstack

    return vstack(blocks, format="csr")


def _join_column(chunks: Sequence[Any]) -> Strings | Vectors:
    if isinstance(chunks[0], Strings):
        return Strings([value for chunk in chunks for value in chunk.to_list()])
    values = np.concatenate([chunk.values for chunk in chunks])
    return Vectors.of_lengths(values, np.concatenate([chunk.lengths for chunk in chunks]))


def incomplete_rows(block: Block) -> Bools:
    """Rows with a missing value in any feature."""
    if isinstance(block, np.ndarray):
        return np.asarray(np.isnan(block).any(axis=0))
    if isinstance(block, list):
        return np.asarray(np.logical_or.reduce([column.missing() for column in block]))
    incomplete = np.zeros(block.shape[0], dtype=bool)
    gaps = np.flatnonzero(np.isnan(block.data))
    incomplete[np.searchsorted(block.indptr, gaps, side="right") - 1] = True
    return incomplete


def size_in_bytes(block: Block) -> int:
    """About how much memory a block holds."""
    if isinstance(block, np.ndarray):
        return block.nbytes
    if isinstance(block, list):
        return sum(map(size_in_bytes, block))
    if isinstance(block, Strings):
        text = sum(map(len, filter(None, block.values))) + 60 * len(block.values)
        return text + (0 if block.codes is None else block.codes.nbytes)
    if isinstance(block, Vectors):
        return block.values.nbytes + block.offsets.nbytes
    return int(block.data.nbytes + block.indices.nbytes + block.indptr.nbytes)
