"""Keeps chunks between passes: replaying the earlier steps for each statistic would be quadratic."""

from collections.abc import Hashable

from ..core.blocks import Block, size_in_bytes
from ..core.features import Register


class BlockCache:
    """Takes blocks until it is full. Passes scan in order, where evicting the oldest would never hit."""

    def __init__(self, budget: int) -> None:
        self._free = budget
        self._blocks: dict[Hashable, dict[tuple[int, int], dict[Register, Block]]] = {}
        self._sizes: dict[Hashable, int] = {}

    def get(self, maker: Hashable, start: int, stop: int) -> dict[Register, Block] | None:
        return self._blocks.get(maker, {}).get((start, stop))

    def put(self, maker: Hashable, start: int, stop: int, blocks: dict[Register, Block]) -> None:
        if self._free <= 0:
            return
        size = sum(map(size_in_bytes, blocks.values()))
        self._free -= size
        self._blocks.setdefault(maker, {})[start, stop] = blocks
        self._sizes[maker] = self._sizes.get(maker, 0) + size

    def forget(self, maker: Hashable) -> None:
        self._blocks.pop(maker, None)
        self._free += self._sizes.pop(maker, 0)
