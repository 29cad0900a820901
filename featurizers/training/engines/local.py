"""The engines that run in this process: in memory, and chunk by chunk."""

from collections.abc import Collection, Iterator

from ...core.limits import MIB
from ...core.table import Table
from ...statistics import Summary
from ..cache import BlockCache
from ..query import Query, row_bytes
from ..stages import Stage

_MAX_TABLE_IN_MEMORY = 256 * MIB
MEMORY_CACHE = 1024 * MIB
CHUNKED_CACHE = 128 * MIB


class LocalEngine:
    """Serves one table. With room for all its chunks it works in memory; with less it streams the rest."""

    def __init__(self, cache_bytes: int) -> None:
        self._cache = BlockCache(cache_bytes)

    @classmethod
    def for_table(cls, table: Table) -> "LocalEngine":
        fits = table.rows * row_bytes(table.inputs) <= _MAX_TABLE_IN_MEMORY
        return cls(MEMORY_CACHE if fits else CHUNKED_CACHE)

    def summaries(self, query: Query[Summary]) -> Iterator[Summary]:
        for chunk in query.view.training.chunks():
            yield query.summarize(chunk, self._cache)

    def release(self, operations: Collection[Stage]) -> None:
        for operation in operations:
            self._cache.forget(operation)
