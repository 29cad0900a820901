"""Arranges expressions in a chain of subqueries, since a SELECT cannot use a column that it makes itself.

A value that is used twice gets a column, and each subquery passes on the columns that later ones still need.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from .expressions import Expr

# How many columns are worked on at once. Fewer make the chain longer and narrower.
_WINDOWS = (1 << 30, 1024, 512, 256, 128, 64, 32)
_DEEPEST = 7  # SQLite's parser has a stack of 100, and a nested CASE takes 6 of it


class Layers:
    """Layer 0 reads the table. Where it can, no layer has over `most_columns`; `width` says if it did."""

    def __init__(self, outputs: Sequence[Expr], most_columns: int) -> None:
        ordered = _in_order_of_use(outputs)
        needed = _needing_columns(ordered, outputs)
        # A feature that waits for the last SELECT may keep several columns alive, and a finished one keeps one.
        finished = {each for each in outputs if each.args and not each.repeatable}
        for chosen in (needed, needed | finished):
            self._columns = [each for each in ordered if each in chosen]
            self._names = {each: f"v{at}" for at, each in enumerate(self._columns)}
            self._reads = {each: set(self._columns_in(each.args)) for each in self._columns}
            self._wanted = set(self._columns_in(outputs))
            for window in _WINDOWS:
                self._arrange(window)
                if self.width <= most_columns:
                    return

    def selections(self) -> Iterator[list[str]]:
        """The select list of each layer."""
        made: list[list[Expr]] = [[] for _ in range(self.count)]
        for each in self._columns:
            made[self._first[each]].append(each)
        live: list[Expr] = []
        for layer, new in enumerate(made):
            live = [each for each in live if self._last[each] >= layer]
            yield [
                *map(self.sql_of, live),
                *(f"{self._spelled(each)} AS {self._names[each]}" for each in new),
            ]
            live += new

    def layer_of(self, expression: Expr) -> int:
        """The first that has all that the expression needs."""
        return max(map(self._first.__getitem__, self._columns_in([expression])), default=0)

    def sql_of(self, expression: Expr) -> str:
        return self._names.get(expression) or self._spelled(expression)

    def _spelled(self, expression: Expr) -> str:
        return "".join([each if isinstance(each, str) else self.sql_of(each) for each in expression.parts])

    def _columns_in(self, expressions: Sequence[Expr]) -> Iterator[Expr]:
        for each in expressions:
            yield from [each] if each in self._names else self._columns_in(each.args)

    def _arrange(self, window: int) -> None:
        """Each column goes in the first layer that has its operands, but after those of the window before."""
        first = self._first = {each: 0 for each in self._columns if not each.args}
        start = end = 0
        for at, each in enumerate(each for each in self._columns if each.args):
            start = start if at % window else end
            first[each] = 1 + max([start, *(first[read] for read in self._reads[each])])
            end = max(end, first[each])
        self.count = end + 1
        last = self._last = dict.fromkeys(self._wanted, end)
        for each, reads in self._reads.items():
            for read in reads:
                last[read] = max(last.get(read, 0), first[each] - 1)
        changes = [0] * (self.count + 1)
        for each in self._columns:
            changes[first[each]] += 1
            changes[last[each] + 1] -= 1
        self.width = max(accumulate(changes))


def _needing_columns(ordered: Sequence[Expr], outputs: Sequence[Expr]) -> set[Expr]:
    """Those that ask for one, are used twice, or would make an expression too deep."""
    uses = Counter([*outputs, *(arg for each in ordered for arg in each.args)])
    columns: set[Expr] = set()
    depths: dict[Expr, int] = {}
    for each in ordered:
        depths[each] = 1 + max((depths[arg] for arg in each.args if arg not in columns), default=0)
        is_shared = each.args and uses[each] > 1 and not each.repeatable
        if each.named or is_shared or depths[each] >= _DEEPEST:
            columns.add(each)
    return columns


def _in_order_of_use(outputs: Sequence[Expr]) -> list[Expr]:
    """Depth first, so that what one feature needs lies together."""
    ordered: list[Expr] = []
    seen: set[Expr] = set()
    pending = [(each, False) for each in reversed(outputs)]
    while pending:
        each, is_ready = pending.pop()
        if is_ready:
            ordered.append(each)
        elif each not in seen:
            seen.add(each)
            pending += [(each, True), *((arg, False) for arg in reversed(each.args))]
    return ordered
