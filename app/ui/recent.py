"""The last few slow results, so that paging through a wide diff or dataset does not work them out again."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")


def recent(key: Hashable, work: Callable[[], T]) -> T:
    """`key` must name things that never change, such as the ids of versions and datasets."""
    slot: list[T] = _slot(key)
    if not slot:
        slot.append(work())
    return slot[0]


@lru_cache(maxsize=4)
def _slot(key: Hashable) -> list[Any]:
    return []
