"""Long lists, searched and cut into pages by the query string."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

A_PAGE = 50


@dataclass(frozen=True)
class Listing:
    """One page of a list. The parameter `key` holds the search, and `<key>_page` the page, from 1."""

    key: str
    query: Mapping[str, str]
    total: int
    found: Sequence[Any]
    size: int

    @classmethod
    def of(
        cls,
        items: Sequence[Any],
        query: Mapping[str, str],
        key: str,
        size: int,
        name: Callable[[Any], str] = str,
    ) -> "Listing":
        wanted = query.get(key, "").strip().casefold()
        found = [each for each in items if wanted in name(each).casefold()] if wanted else items
        return cls(key, query, len(items), found, size)

    @property
    def search(self) -> str:
        return self.query.get(self.key, "")

    @property
    def pages(self) -> int:
        return max(-(-len(self.found) // self.size), 1)

    @property
    def page(self) -> int:
        asked = self.query.get(f"{self.key}_page", "")[:9]
        return min(max(int(asked), 1), self.pages) if asked.isdecimal() else 1

    @property
    def start(self) -> int:
        return (self.page - 1) * self.size

    @property
    def shown(self) -> Sequence[Any]:
        return self.found[self.start : self.start + self.size]

    @property
    def others(self) -> dict[str, str]:
        """The rest of the query string, which a new search keeps."""
        return {key: value for key, value in self.query.items() if key not in (self.key, f"{self.key}_page")}

    def link(self, page: int, **more: str) -> str:
        return "?" + urlencode({**self.query, f"{self.key}_page": page, **more}) + f"#{quote(self.key)}"
