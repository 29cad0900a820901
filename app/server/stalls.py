"""Closes connections whose client makes no progress, at any stage of an exchange."""

import asyncio
from collections.abc import Hashable
from typing import Literal, NamedTuple, Protocol

from featurizers.core.limits import MIB

from ..base.settings import Settings

# What the server waits for: a first request, a further one, the rest of one, or a reply to be read.
Stage = Literal["new", "idle", "headers", "body", "reply"]


class Wait(NamedTuple):
    stage: Stage
    progress: Hashable  # changes when the client does its part
    unsent_bytes: int = 0


class Connection(Protocol):
    def waiting_for(self) -> Wait | None:
        """None while it is the server's turn."""

    def give_up(self, stage: Stage) -> None: ...


class Stalls:
    """One look at all connections each second costs less than a timer for each request."""

    def __init__(self, settings: Settings) -> None:
        self.connections: dict[Connection, tuple[Wait | None, float]] = {}  # and for how long it has been so
        self._settings = settings
        self._pause = min(1, settings.stall_seconds / 4, settings.keep_alive_seconds / 4)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(self._pause)
            self._look()

    def _look(self) -> None:
        settings = self._settings
        # Short replies leave the request's budget when they are written, so their sum is bounded here.
        room = max(settings.max_inflight_bytes // 8, 64 * MIB)
        for connection, (before, seconds) in reversed(list(self.connections.items())):
            wait = connection.waiting_for()
            # Counted in looks, so that time in which the event loop was held is not laid to the client.
            seconds = seconds + self._pause if wait == before else 0
            self.connections[connection] = wait, seconds
            if wait is not None and seconds:
                room -= wait.unsent_bytes
                limit = settings.keep_alive_seconds if wait.stage == "idle" else settings.stall_seconds
                if seconds >= limit or (wait.unsent_bytes and room < 0):
                    connection.give_up(wait.stage)
