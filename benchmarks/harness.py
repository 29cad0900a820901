"""Times our code beside a peer's: CPU time, interleaved rounds, medians."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

ROUNDS = 5
_ROUND_SECONDS = 0.2

Work = Callable[[], object]
Clock = Callable[[], float]


@dataclass(frozen=True)
class Row:
    """One comparison. Times are CPU seconds a call."""

    work: str
    against: str
    ours: float
    peer: float
    must: float | None = None
    aim: float | None = None
    as_cost: bool = False  # the ratio is ours over the peer's and should be low, as in "at most 15 sorts"

    @property
    def ratio(self) -> float:
        return self.ours / self.peer if self.as_cost else self.peer / self.ours

    def reaches(self, target: float | None) -> bool:
        return target is None or (self.ratio <= target if self.as_cost else self.ratio >= target)


def interleaved(
    works: Sequence[Work], clocks: Sequence[Clock] | None = None, rounds: int = ROUNDS
) -> list[float]:
    """The median time of a call of each. The clock is this process's CPU time unless others are given."""
    repeats = [_repeats(work) for work in works]
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, clock, count, found in zip(
            works, clocks or [time.process_time] * len(works), repeats, times, strict=True
        ):
            gc.collect()
            start = clock()
            for _ in range(count):
                work()
            found.append((clock() - start) / count)
    return [statistics.median(found) for found in times]


def compare(
    work: str,
    against: str,
    ours: Work,
    peer: Work,
    must: float | None = None,
    aim: float | None = None,
    as_cost: bool = False,
) -> Row:
    """Time both. The caller checks first that their answers agree."""
    our_time, peer_time = interleaved([ours, peer])
    return Row(work, against, our_time, peer_time, must, aim, as_cost)


def _repeats(work: Work) -> int:
    """Warm up, and find how many calls fill a round."""
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < _ROUND_SECONDS:
        work()
        calls += 1
    return calls


def duration(seconds: float) -> str:
    scale, unit = next((each for each in [(1, "s"), (1e-3, "ms")] if seconds >= each[0]), (1e-6, "µs"))
    return f"{_figure(seconds / scale)} {unit}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(line) + " |" for line in [header, ["---"] * len(header), *lines])


def table(rows: Sequence[Row]) -> str:
    def target(row: Row, value: float | None) -> str:
        if value is None:
            return ""
        return f"{'≤ ' if row.as_cost else ''}{value:g}×{'' if row.reaches(value) else ' (missed)'}"

    lines = [
        [
            *(row.work, row.against, duration(row.ours), duration(row.peer)),
            f"{_figure(row.ratio)}× {'its cost' if row.as_cost else 'its speed'}",
            *(target(row, row.must), target(row, row.aim)),
        ]
        for row in rows
    ]
    return markdown(["Work", "Against", "Ours", "Peer", "Ratio", "Must reach", "Aim"], lines)
