"""The service's refusals as exceptions."""

from collections.abc import Mapping
from typing import Any

import httpx

from ..errors import FeaturizerError


class ServiceError(FeaturizerError):
    """The service refused a call, or a job failed. `problem` is the whole problem-details document."""

    def __init__(self, problem: Mapping[str, Any], retry_after: float | None = None) -> None:
        super().__init__(problem["detail"], code=problem["code"], errors=problem.get("errors") or ())
        self.problem = dict(problem)
        self.status: int | None = problem.get("status")
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[Any, ...]:
        return ServiceError, (self.problem, self.retry_after)


class ServiceUnreachable(ConnectionError):
    """No whole answer came: the connection failed, broke or timed out. The cause is httpx's own error."""


def refusal(response: httpx.Response) -> ServiceError:
    """Also for replies that are not ours, such as a proxy's HTML page."""
    try:
        problem = response.json()
    except ValueError:
        problem = None
    if not (isinstance(problem, dict) and {"code", "detail"} <= problem.keys()):
        said = response.headers.get("location") or " ".join(response.text.split())[:200]
        detail = f"{response.url} answered {response.status_code} {response.reason_phrase}. {said}"
        problem = {"code": "unexpected_reply", "detail": detail.strip()}
    seconds = response.headers.get("retry-after", "")
    return ServiceError(
        {**problem, "status": response.status_code}, int(seconds) if seconds.isdecimal() else None
    )
