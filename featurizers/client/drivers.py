"""Runs flows over httpx, and retries the calls for which that is safe."""

import asyncio
import io
import os
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

import httpx
import tenacity

from ..core.notices import emit
from ..errors import FeaturizerError
from .errors import ServiceError, ServiceUnreachable, refusal
from .flow import Call, Flow, Pause, R, Warn

DEFAULT_URL = "http://localhost:8000"
_CHUNK_BYTES = 1 << 20
_LONGEST_WAIT_SECONDS = 10.0
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.2, min=0.05, max=_LONGEST_WAIT_SECONDS)
_CALLER = 6  # frames from `emit` up to the user's code
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def http_options(
    url: str | None, api_key: str | None, timeout: Any, options: dict[str, Any]
) -> dict[str, Any]:
    url = url or os.environ.get("FEATURIZERS_URL") or DEFAULT_URL
    if not url.lower().startswith(("http://", "https://")):
        raise FeaturizerError(f"The URL {url!r} must start with http:// or https://.")
    try:
        httpx.URL(url)
    except httpx.InvalidURL as error:
        raise FeaturizerError(f"{url!r} is not a valid URL ({error}).") from None
    api_key = (api_key or os.environ.get("FEATURIZERS_API_KEY") or "").strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise FeaturizerError("The API key has characters that no key has. Copy it again.")
    headers = httpx.Headers(options.get("headers"))
    if api_key:
        headers["Authorization"] = f"Bearer {api_key}"
    return {**options, "base_url": url, "headers": headers, "timeout": timeout}


class Driver:
    def __init__(self, http: httpx.Client, retries: int) -> None:
        self.http, self._retries = http, retries

    def run(self, flow: Flow[R]) -> R:
        resume: Any = flow.send
        reply: Any = None
        while True:
            try:
                wanted = resume(reply)
            except StopIteration as end:
                result: R = end.value
                return result
            try:
                resume, reply = flow.send, self._do(wanted)
            except BaseException as error:
                resume, reply = flow.throw, error

    def _do(self, wanted: Any) -> Any:
        if isinstance(wanted, Call):
            return tenacity.Retrying(**_retry_policy(wanted, self._retries))(self._send, wanted)
        if isinstance(wanted, Warn):
            return emit(wanted.notices, _CALLER)
        return time.sleep(wanted.seconds) if isinstance(wanted, Pause) else wanted()

    def _send(self, call: Call) -> httpx.Response:
        try:
            return _checked(self.http.send(_request(self.http, call, _chunks)))
        except httpx.RequestError as error:
            raise _unreachable(self.http, error) from error


class AsyncDriver:
    def __init__(self, http: httpx.AsyncClient, retries: int) -> None:
        self.http, self._retries = http, retries

    async def run(self, flow: Flow[R]) -> R:
        resume: Any = flow.send
        reply: Any = None
        while True:
            try:
                wanted = resume(reply)
            except StopIteration as end:
                result: R = end.value
                return result
            try:
                resume, reply = flow.send, await self._do(wanted)
            except BaseException as error:
                resume, reply = flow.throw, error

    async def _do(self, wanted: Any) -> Any:
        if isinstance(wanted, Call):
            return await tenacity.AsyncRetrying(**_retry_policy(wanted, self._retries))(self._send, wanted)
        if isinstance(wanted, Warn):
            return emit(wanted.notices, _CALLER)
        return await (
            asyncio.sleep(wanted.seconds) if isinstance(wanted, Pause) else asyncio.to_thread(wanted)
        )

    async def _send(self, call: Call) -> httpx.Response:
        try:
            return _checked(await self.http.send(_request(self.http, call, _async_chunks)))
        except httpx.RequestError as error:
            raise _unreachable(self.http, error) from error


def _retry_policy(call: Call, retries: int) -> dict[str, Any]:
    def is_safe(error: BaseException) -> bool:
        if isinstance(error, ServiceUnreachable):
            return call.repeatable or isinstance(error.__cause__, _NEVER_SENT)
        if not isinstance(error, ServiceError):
            return False
        if error.status == 429 or error.code == "request_in_flight":
            return True
        return call.repeatable and error.status in (502, 503, 504)

    def wait(state: tenacity.RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
        return _BACKOFF(state) if asked is None else min(float(asked), _LONGEST_WAIT_SECONDS)

    stop = tenacity.stop_after_attempt(retries + 1)
    return {"retry": tenacity.retry_if_exception(is_safe), "wait": wait, "stop": stop, "reraise": True}


def _request(http: httpx.Client | httpx.AsyncClient, call: Call, chunks: Any) -> httpx.Request:
    """Made anew for each attempt, since a streamed body can be read only once."""
    content: Any = call.body
    headers, timeout = dict(call.headers), http.timeout
    if not isinstance(call.body, bytes) or call.progress:
        content, headers["Content-Length"] = chunks(call), str(_size(call))
    if call.patient:
        timeout = httpx.Timeout(**{**timeout.as_dict(), "read": None})
    return http.build_request(
        call.method, call.path, params=call.params or None, headers=headers, content=content, timeout=timeout
    )


def _parts(call: Call) -> tuple[bytes | Path, ...]:
    return call.body if isinstance(call.body, tuple) else (call.body,)


def _size(call: Call) -> int:
    return sum(part.stat().st_size if isinstance(part, Path) else len(part) for part in _parts(call))


def _chunks(call: Call) -> Iterator[bytes]:
    size, sent = _size(call), 0
    for part in _parts(call):
        with part.open("rb") if isinstance(part, Path) else io.BytesIO(part) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
                sent += len(chunk)
                if call.progress:
                    call.progress(sent / size, "Uploading" if sent < size else "Reading")


async def _async_chunks(call: Call) -> AsyncIterator[bytes]:
    for chunk in _chunks(call):
        yield chunk


def _checked(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise refusal(response)
    return response


def _unreachable(http: httpx.Client | httpx.AsyncClient, error: httpx.RequestError) -> ServiceUnreachable:
    address = http.base_url.copy_with(userinfo=b"")
    if isinstance(error, httpx.TimeoutException):
        return ServiceUnreachable(f"{address} did not answer in time ({type(error).__name__}).")
    reason = str(error).rstrip(".") or type(error).__name__
    return ServiceUnreachable(f"No answer from {address}: {reason}. Is the service running there?")
