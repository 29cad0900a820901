"""What watching the served rows costs: the service beside itself with `no_watch_traffic`."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from . import workload
from .harness import Row, table
from .processes import JSON, Server, cpu_clock, our_service
from .service import ARROW_BOTH_WAYS, TRAFFIC, TRANSFORM, as_arrow, as_records

FLAGS = [[], ["--no-watch-traffic"]]
PAIRS = 4  # of servers: two starts of one program differ by about as much as watching costs


def rows() -> list[Row]:
    one, large = as_records(workload.make_table(1, seed=1)), workload.make_table(100_000, seed=1)
    # Each is a request, how many of them a server gets in one turn, and the number of turns.
    works = {
        "1 JSON record": (one, JSON, 20, 2000),  # about as long as a round of counting
        "100,000 JSON records": (as_records(large), JSON, 1, 6),
        "100,000 rows as Arrow": (as_arrow(large), ARROW_BOTH_WAYS, 1, 25),
    }
    training, times = as_arrow(workload.training_table()), {work: [0.0, 0.0] for work in works}
    for pair in range(PAIRS):
        order = (-1) ** pair  # so that neither always starts first
        with ExitStack() as stack:
            started = [stack.enter_context(our_service(*flags)) for flags in FLAGS[::order]]
            for server in started:
                server.fit("workload", dataset=server.upload(training), steps=workload.STEPS)
            for work, request in works.items():
                for at, seconds in enumerate(_seconds_a_call(started[::order], *request)):
                    times[work][at] += seconds / PAIRS
    return [
        Row(f"HTTP, {work}", "no_watch_traffic", *each, must=1.05, as_cost=True)
        for work, each in times.items()
    ]


def _seconds_a_call(
    servers: Sequence[Server], body: bytes, headers: dict[str, str], calls: int, turns: int
) -> list[float]:
    """All the CPU time between two writes of the counts, so that counting and storing them are in it.

    Asking for the report forces the write. Making the report is no part of watching, so a second one is taken off.
    """
    posts = [partial(server.post, TRANSFORM, body, headers) for server in servers]
    assert len({post() for post in posts}) == 1, "the replies differ"
    before = [_stored_rows(server) for server in servers]
    clocks = [cpu_clock(server.pid) for server in servers]
    began = [clock() for clock in clocks]
    for turn in range(turns):
        for post in posts[:: (-1) ** turn]:
            for _ in range(calls):
                post()
    after = [_stored_rows(server) for server in servers]
    assert after[0] >= before[0] + calls * turns and after[1] == 0, "only the first must watch"
    ended = [clock() for clock in clocks]
    assert [_stored_rows(server) for server in servers] == after
    spans = zip(clocks, began, ended, strict=True)
    return [(end - start - (clock() - end)) / (calls * turns) for clock, start, end in spans]


def _stored_rows(server: Server) -> int:
    return json.loads(server.send("GET", TRAFFIC).read())["rows"]


if __name__ == "__main__":
    print(table(rows()))
