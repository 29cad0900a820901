"""`Gather`: collects features from several blocks into one."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Block, Floats, Ints, Sparse, as_index, csr, rows_of_entries
from ...numerics.sparse import spans
from ..nodes import Constant, Gather, Node, places_by_owner
from ..primitives import OneHot

DTYPES = {"number": np.float64, "boolean": np.bool_, "index": np.intp}

Listing = Callable[[Block], tuple[Ints, Ints, Floats]]  # a block's stored values by row: rows, places, values


def gather_kernel(node: Gather) -> Callable[..., Block]:
    """It takes the number of rows, and a block for each argument."""
    if node.sparse:
        return _sparse_gather(node)
    if node.form != "dense":
        slots = list(zip(node.owners.tolist(), node.sources.tolist(), strict=True))
        return lambda rows, *blocks: [blocks[owner][source] for owner, source in slots]
    if len(node.args) == 1 and not isinstance(arg := node.args[0], Constant) and not arg.sparse:
        sources = as_index(node.sources)
        if arg.type == node.type:
            return lambda rows, block: block[sources]
    fill, width, dtype = dense_filler(node), node.width, DTYPES[node.type]
    allocate = np.zeros if any(arg.sparse for arg in node.args) else np.empty

    def gather(rows: int, *blocks: Block) -> NDArray[Any]:
        out: NDArray[Any] = allocate((width, rows), dtype)
        fill(out, *blocks)
        return out

    return gather


def dense_filler(
    node: Gather, only: Collection[int] | None = None, by_places: Collection[Node] = ()
) -> Callable[..., None]:
    """It takes the array to write into, and a block for each argument. It leaves zeros unwritten where it can.

    `only` leaves the other arguments' features alone. A `OneHot` in `by_places` is given as its own argument.
    """
    parts = [(at, part) for at, part in enumerate(_parts(node)) if only is None or at in only]
    ones = [(at, _ones_setter(*part)) for at, part in parts if part[0] in by_places]
    parts = [(at, part) for at, part in parts if part[0] not in by_places]
    dense = [
        (at, as_index(sources), as_index(places)) for at, (arg, sources, places) in parts if not arg.sparse
    ]
    sparse = [(at, _listing(*part)) for at, part in parts if part[0].sparse]

    def fill(out: NDArray[Any], *blocks: Block) -> None:
        for at, sources, places in dense:
            out[places] = blocks[at][sources]
        for at, listing in sparse:
            rows, columns, values = listing(blocks[at])
            out[columns, rows] = values
        for at, set_ones in ones:
            set_ones(out, np.asarray(blocks[at]))

    return fill


def scattered(node: Gather) -> list[Node]:
    """The arguments that are quicker to write as a few ones than to make and copy."""
    return [
        arg
        for arg, sources, _ in _parts(node)
        if isinstance(arg, OneHot) and not arg.sparse and np.bincount(sources).max() == 1
    ]


def _places_of(arg: Node, sources: Ints, places: Ints) -> Ints:
    """Where each of the argument's features goes, or -1. So does the place -1."""
    place_of = np.full(arg.width + 1, -1)
    place_of[sources] = places
    return place_of


def _ones_setter(arg: Node, sources: Ints, places: Ints) -> Callable[[Floats, Ints], None]:
    """It takes the array to write into, and the `OneHot`'s own places as (ones a row, rows), with -1 for none."""
    place_of, shift = _places_of(arg, sources, places), int(places[0])
    stays_whole = bool((place_of[:-1] == np.arange(shift, shift + arg.width)).all())

    def set_ones(out: Floats, own: Ints) -> None:
        width, rows = out.shape
        features, first = (own, shift) if stays_whole else (place_of.take(own), 0)
        chosen = features >= 0 if features.min(initial=0) < 0 else ...
        if out.flags.f_contiguous:  # one index is twice as fast as two
            out.T.ravel()[(features + np.arange(first, first + rows * width, width))[chosen]] = 1.0
        else:
            out[first:][features[chosen], np.broadcast_to(np.arange(rows), features.shape)[chosen]] = 1.0

    return set_ones


def _sparse_gather(node: Gather) -> Callable[..., Sparse]:
    listings, width, dtype = [_listing(*part) for part in _parts(node)], node.width, DTYPES[node.type]
    in_order = len(listings) == 1 and (not node.args[0].sparse or bool((np.diff(node.sources) > 0).all()))

    def gather(rows: int, *blocks: Block) -> Sparse:
        if in_order:
            row_of, places, values = listings[0](blocks[0])
        else:
            listed = [listing(block) for listing, block in zip(listings, blocks, strict=True)]
            row_of, places, values = map(np.concatenate, zip(*listed, strict=True))
            order = np.argsort(row_of * width + places, kind="stable")
            row_of, places, values = row_of[order], places[order], values[order]
        return csr(values.astype(dtype, copy=False), places, row_of.searchsorted(np.arange(rows + 1)), width)

    return gather


def _listing(arg: Node, sources: Ints, places: Ints) -> Listing:
    if not arg.sparse:
        index = as_index(sources)

        def of_dense(block: Floats) -> tuple[Ints, Ints, Floats]:
            chosen = block[index].T
            rows, columns = chosen.nonzero()
            return rows, places[columns], chosen[rows, columns]

        return of_dense

    copies = np.bincount(sources, minlength=arg.width)
    if copies.max() > 1:
        by_source, starts = places[sources.argsort(kind="stable")], copies.cumsum() - copies

        def of_repeats(block: Sparse) -> tuple[Ints, Ints, Floats]:
            members, owners = spans(starts.take(block.indices), copies.take(block.indices))
            return rows_of_entries(block).take(owners), by_source.take(members), block.data.take(owners)

        return of_repeats

    place_of = _places_of(arg, sources, places)

    def of_sparse(block: Sparse) -> tuple[Ints, Ints, Floats]:
        found = place_of.take(block.indices)
        chosen = np.flatnonzero(found >= 0)
        return rows_of_entries(block).take(chosen), found.take(chosen), block.data.take(chosen)

    return of_sparse


def _parts(node: Gather) -> list[tuple[Node, Ints, Ints]]:
    """Each argument, with the positions of its features there and in the result."""
    by_owner = places_by_owner(node.owners, len(node.args))
    return [(arg, node.sources[places], places) for arg, places in zip(node.args, by_owner, strict=True)]
