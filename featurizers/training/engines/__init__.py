"""Engines run a query's statistic over the chunks of a table. All of them give the same bits."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ...statistics import Summary
    from ..query import Query
    from ..stages import Stage


class Engine(Protocol):
    def summaries(self, query: "Query[Summary]") -> Iterator["Summary"]:
        """The summary of each chunk, first to last."""

    def release(self, operations: Collection["Stage"]) -> None:
        """Learn that no later step reads what these operations gave."""
