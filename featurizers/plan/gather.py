"""Collects features from the workspace into one block. Names are resolved here, once, to fixed positions."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core.blocks import Block, Floats, Form, Ints, Sparse, csr, rows_of_entries
from ..core.features import Feature, Register, group_positions
from ..core.labels import BOOLEAN_LABELS, numbers_as_strings

Workspace: TypeAlias = dict[Register, Block]
Gather: TypeAlias = Callable[[Workspace, int], Block]  # the second argument is the number of rows


class _Piece(NamedTuple):
    """The features that come from one register: their positions there, and in the result."""

    register: Register
    sources: Ints
    places: Ints


def compile_gather(features: Sequence[Feature], form: Form) -> Gather:
    if form == "dense":
        return _gather_dense(features)
    if form == "sparse":
        return _gather_sparse(features)
    if all(feature.register[1] == form for feature in features):
        slots = [(feature.register, feature.position) for feature in features]
        return lambda workspace, rows: [workspace[register][position] for register, position in slots]
    columns = [_gather_as_strings(feature) for feature in features]
    return lambda workspace, rows: [column(workspace, rows) for column in columns]


def compile_fill(features: Sequence[Feature]) -> Callable[[Workspace, Floats], None]:
    """A function that copies the features into a given dense block."""
    pieces = _pieces(features)
    dense = [(each.register, _index(each.sources), _index(each.places)) for each in pieces if _is_dense(each)]
    sparse = [(each.register, _entries_of(each), each.places) for each in pieces if not _is_dense(each)]

    def fill(workspace: Workspace, out: Floats) -> None:
        for register, sources, places in dense:
            out[places] = workspace[register][sources]
        for register, entries, all_places in sparse:
            rows, columns, values = entries(workspace[register])
            out[all_places] = 0.0
            out[columns, rows] = values

    return fill


def _gather_dense(features: Sequence[Feature]) -> Gather:
    pieces = _pieces(features)
    if len(pieces) == 1 and _is_dense(pieces[0]):
        register, sources = pieces[0].register, _index(pieces[0].sources)
        return lambda workspace, rows: workspace[register][sources]
    fill, width = compile_fill(features), len(features)

    def gather(workspace: Workspace, rows: int) -> Floats:
        out = np.empty((width, rows))
        fill(workspace, out)
        return out

    return gather


def _gather_sparse(features: Sequence[Feature]) -> Gather:
    pieces, width = _pieces(features), len(features)
    readers = [(piece.register, _entries_of(piece)) for piece in pieces]
    first = pieces[0]
    in_order = len(pieces) == 1 and bool((np.diff(first.sources) > 0).all())
    may_be_whole = in_order and not _is_dense(first)

    def gather(workspace: Workspace, rows: int) -> Sparse:
        if may_be_whole and workspace[first.register].shape[1] == width:
            return workspace[first.register]
        found = [entries(workspace[register]) for register, entries in readers]
        row_of, places, values = (
            found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        )
        if not in_order:
            order = np.argsort(row_of * width + places, kind="stable")
            row_of, places, values = row_of[order], places[order], values[order]
        return csr(values, places, row_of.searchsorted(np.arange(rows + 1)), width)

    return gather


def _entries_of(piece: _Piece) -> Callable[[Block], tuple[Ints, Ints, Floats]]:
    """A function that lists a piece's non-zero entries by row: their rows, places and values."""
    if _is_dense(piece):
        sources = _index(piece.sources)

        def of_dense(block: Floats) -> tuple[Ints, Ints, Floats]:
            chosen = block[sources].T
            rows, columns = chosen.nonzero()
            return rows, piece.places[columns], chosen[rows, columns]

        return of_dense

    if np.bincount(piece.sources).max() > 1:

        def of_repeats(block: Sparse) -> tuple[Ints, Ints, Floats]:
            chosen = block[:, piece.sources]
            return rows_of_entries(chosen), piece.places[chosen.indices], chosen.data

        return of_repeats

    place_of = np.full(piece.sources.max() + 2, -1)  # the last entry stands for every later feature
    place_of[piece.sources] = piece.places

    def of_sparse(block: Sparse) -> tuple[Ints, Ints, Floats]:
        places = place_of.take(block.indices, mode="clip")
        chosen = np.flatnonzero(places >= 0)
        return rows_of_entries(block)[chosen], places[chosen], block.data[chosen]

    return of_sparse


def _gather_as_strings(feature: Feature) -> Gather:
    if feature.form == "strings":
        return lambda workspace, rows: workspace[feature.register][feature.position]
    numbers, boolean = _gather_dense([feature]), BOOLEAN_LABELS if feature.type == "boolean" else None
    return lambda workspace, rows: numbers_as_strings(numbers(workspace, rows)[0], boolean)


def _pieces(features: Sequence[Feature]) -> list[_Piece]:
    sources = np.array([feature.position for feature in features], dtype=np.intp)
    groups = group_positions([feature.register for feature in features])
    return [_Piece(features[places[0]].register, sources[places], places) for places in map(np.array, groups)]


def _is_dense(piece: _Piece) -> bool:
    return piece.register[1] == "dense"


def _index(positions: Ints) -> Any:
    """A slice where one will do, since it copies nothing."""
    if len(positions) == 1 or (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions
