"""Calls written once for both clients.

A flow is a generator: it yields a `Call` and is sent the reply, or yields a function whose work would block an
event loop and is sent its result, or yields a `Pause` or a `Warn`. A driver in `drivers` does the waiting.
"""

import uuid
from collections.abc import Awaitable, Callable, Generator, Mapping
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeAlias, TypeVar, overload
from urllib.parse import quote

from ..core.notices import Notice
from .errors import ServiceError
from .tables import dump_json

P = ParamSpec("P")
R = TypeVar("R")
Json: TypeAlias = dict[str, Any]
Progress: TypeAlias = Callable[[float, str], None]  # gets the share that is done, and what is being done

_FIRST_POLL_SECONDS = 0.02
_LONGEST_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    params: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | Path | tuple[bytes | Path, ...] = b""  # a tuple is sent part after part
    repeatable: bool = True  # sending it twice does no more than sending it once
    progress: Progress | None = None
    patient: bool = False  # the service reads a whole table before it answers, so no time-out suits


class Pause(NamedTuple):
    seconds: float


class Warn(NamedTuple):
    notices: list[Notice]


Flow: TypeAlias = Generator[Call | Pause | Warn | Callable[[], Any], Any, R]


class _Blocking(Protocol):
    def _run(self, flow: Flow[R]) -> R: ...


class _Awaiting(Protocol):
    async def _run_async(self, flow: Flow[R]) -> R: ...


class operation(Generic[P, R]):
    """Makes a flow a plain method of a class with `_run`, and a coroutine of one with `_run_async`."""

    def __init__(self, flow: Callable[Concatenate[Any, P], Flow[R]]) -> None:
        @wraps(flow)
        def blocking(owner: _Blocking, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return owner._run(flow(owner, *args, **kwargs))

        @wraps(flow)
        async def awaiting(owner: _Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return await owner._run_async(flow(owner, *args, **kwargs))

        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, instance: _Blocking, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, instance: _Awaiting, owner: type) -> Callable[P, Awaitable[R]]: ...
    @overload
    def __get__(self, instance: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, instance: Any, owner: type) -> Any:
        method = self._awaiting if hasattr(owner, "_run_async") else self._blocking
        return method.__get__(instance, owner)


def route(*parts: object) -> str:
    """
    >>> route("featurizers", "wine@1/../x", "transform")
    '/v1/featurizers/wine@1%2F..%2Fx/transform'
    """
    # httpx would resolve the segments "." and "..", and an empty one names another route.
    segments = (quote(str(part), safe="@") or "%20" for part in parts)
    return "/v1/" + "/".join(each if each.strip(".") else each.replace(".", "%2E") for each in segments)


def given(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def idempotency(key: str | None) -> dict[str, str]:
    """One key for all the attempts of a creating call makes them safe."""
    return {"Idempotency-Key": key or uuid.uuid4().hex}


def fetch(call: Call) -> Flow[Json]:
    response = yield call
    try:
        document: Json = response.json()
    except ValueError:
        detail = f"{response.url} did not answer with JSON. Check that the URL is the service's."
        raise ServiceError(
            {"code": "unexpected_reply", "detail": detail, "status": response.status_code}
        ) from None
    return document


def change(method: str, path: str, document: Json) -> Flow[Json]:
    """A write that is sent again only if it cannot have arrived."""
    headers = {"Content-Type": "application/json"}
    return fetch(Call(method, path, headers=headers, body=dump_json(document), repeatable=False))


def every_item(path: str, **params: Any) -> Flow[list[Json]]:
    items, cursor = [], None
    while True:
        page = yield from fetch(Call("GET", path, given(**params, cursor=cursor)))
        items += page["items"]
        if (cursor := page.get("next")) is None:
            return items


def job_call(path: str, document: Json, key: str | None) -> Call:
    headers = {"Content-Type": "application/json", "Prefer": "respond-async", **idempotency(key)}
    return Call("POST", path, headers=headers, body=dump_json(document))


def job_result(job: Json, progress: Progress | None) -> Flow[Json]:
    """Polls, since a connection that is silent for a whole fit does not outlive most proxies."""
    seconds = _FIRST_POLL_SECONDS
    while job["status"] in ("queued", "running"):
        if progress:
            progress(job["progress"] or 0.0, job.get("stage") or job["status"].capitalize())
        yield Pause(seconds)
        seconds = min(seconds * 1.5, _LONGEST_POLL_SECONDS)
        job = yield from fetch(Call("GET", route("jobs", job["id"])))
    if job["status"] != "succeeded":
        raise ServiceError(
            job["error"] or {"code": "job_cancelled", "detail": f"Job {job['id']} was cancelled."}
        )
    result: Json = job["result"]
    return result
