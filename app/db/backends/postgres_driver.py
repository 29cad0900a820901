"""psycopg, with a limit on how long the server may say nothing.

The kernel of a frozen server still acknowledges every packet, so keep-alives notice nothing, and the server's
own `statement_timeout` is frozen with it.
"""

from math import inf
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")


class TimedConnection(psycopg.Connection[Any]):
    silence_seconds = inf

    def wait(self, gen: PQGen[T], *args: Any, **named: Any) -> T:
        return super().wait(self._until_silent(gen), *args, **named)

    def _until_silent(self, exchange: PQGen[T]) -> PQGen[T]:
        """psycopg resumes an exchange whenever its socket is ready, and with 0 after each 0.1 s that it is not."""
        heard = monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard = monotonic()
                elif monotonic() - heard > self.silence_seconds:
                    self.pgconn.finish()  # so the server rolls back when it wakes
                    raise psycopg.OperationalError(f"no answer for {self.silence_seconds:.3g} seconds")
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result
