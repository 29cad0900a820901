"""The engines that run in this process: in memory, and chunk by chunk."""

from collections.abc import Collection, Iterator

from ...core.limits import MIB
from ...core.table import Table
from ...statistics import Batch, Summary
from ..cache import BlockCache
from ..query import Query, View, row_bytes
from ..slabs import can_be_held
from ..stages import Stage

_MAX_TABLE_IN_MEMORY = 256 * MIB
MEMORY_CACHE = 1024 * MIB
CHUNKED_CACHE = 128 * MIB


class LocalEngine:
    """Serves one table. With room for all its chunks it works in memory; with less it streams the rest."""

    def __init__(self, cache_bytes: int) -> None:
        self._cache = BlockCache(cache_bytes)
        self._held: tuple[View, list[list[Batch]]] | None = None  # the last slab, by chunk

    @classmethod
    def for_table(cls, table: Table) -> "LocalEngine":
        fits = table.rows * row_bytes(table.inputs) <= _MAX_TABLE_IN_MEMORY
        return cls(MEMORY_CACHE if fits else CHUNKED_CACHE)

    def summaries(self, query: Query[Summary]) -> Iterator[Summary]:
        view = query.view
        if not can_be_held(view):
            yield from (query.summarize(chunk, self._cache) for chunk in view.training.chunks())
            return
        if self._held is None or not view.is_same(self._held[0]):
            self._held = None  # so that two slabs are never in memory
            self._held = view, [list(view.batches(*chunk, self._cache)) for chunk in view.training.chunks()]
        yield from map(query.summarize_batches, self._held[1])

    def release(self, operations: Collection[Stage]) -> None:
        for operation in operations:
            self._cache.forget(operation)
