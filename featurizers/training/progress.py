"""The share of one step that is done. It never falls."""

from collections.abc import Callable

_OF_A_PASS = 0.25  # a step does not say how many passes it takes, so each gets this much of what is left
_OF_THE_WORK = 0.9  # the same for its own calculation, after which passes may follow


class StepProgress:
    def __init__(self, report: Callable[[float], None]) -> None:
        self._report = report
        self._passes, self._of_pass, self._of_work = 0, 0.0, 0.0

    def on_chunk(self, share_of_pass: float) -> None:
        self._passes += share_of_pass == 1
        self._of_pass = share_of_pass % 1
        self.on_work(self._of_work)

    def on_work(self, share: float) -> None:
        self._of_work = max(self._of_work, share)
        left = (1 - _OF_A_PASS) ** self._passes * (1 - _OF_A_PASS * self._of_pass)
        self._report(1 - left * (1 - _OF_THE_WORK * self._of_work))
