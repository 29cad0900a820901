"""The service's routes as methods."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import httpx

from ..featurizer import Featurizer
from .drivers import AsyncDriver, Driver, http_options
from .errors import ServiceError
from .flow import (
    Call,
    Flow,
    Json,
    Progress,
    R,
    Warn,
    change,
    every_item,
    fetch,
    given,
    idempotency,
    job_result,
    operation,
    route,
)
from .remote import AsyncRemoteFeaturizer, RemoteFeaturizer, traffic_call
from .uploads import send_dataset, send_evaluation, send_fit, send_snapshot

Pinned = TypeVar("Pinned", RemoteFeaturizer, AsyncRemoteFeaturizer)
Steps = Sequence[Mapping[str, Any]]

DEFAULT_TIMEOUT = httpx.Timeout(60.0, connect=5.0)


class _Routes(Generic[Pinned]):
    def _pinned(self, document: Json) -> Pinned:
        raise NotImplementedError

    @operation
    def get(self, ref: str, *, expect: str | None = None) -> Flow[Pinned]:
        """Pin the version that `ref` names now. With `expect`, refuse one of any other fingerprint."""
        if "@" not in ref:
            detail = f"Name a version: {ref}@1, {ref}@latest, or an alias such as {ref}@production."
            raise ServiceError({"status": 422, "code": "version_required", "detail": detail})
        try:
            document = yield from fetch(Call("GET", route("featurizers", ref)))
        except ServiceError as error:
            if error.code != "insufficient_scope":
                raise
            document = yield from fetch(Call("GET", route("featurizers", ref, "signature")))
        if expect not in (None, document["fingerprint"]):
            detail = f"{ref} has the fingerprint {document['fingerprint']}, and not {expect}."
            raise ServiceError({"status": 409, "code": "fingerprint_mismatch", "detail": detail})
        return self._pinned(document)

    @operation
    def upload(
        self,
        /,
        table: Any,
        *,
        name: str | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Json]:
        """Store a table or a file as a dataset. `options` are the reader's, such as `types`."""
        dataset = yield from send_dataset(table, name, options, progress, idempotency_key)
        yield Warn(dataset["warnings"])
        return dataset

    @operation
    def sources(self) -> Flow[list[Json]]:
        """The databases and buckets that the service can take datasets from."""
        return every_item(route("sources"))

    @operation
    def snapshot(
        self,
        /,
        source: str,
        table: str | None = None,
        *,
        path: str | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Json]:
        """Store a source's `table` or `path` as a dataset. `options` are `columns`, `name` and the reader's."""
        return send_snapshot(source, given(table=table, path=path, **options), progress, idempotency_key)

    @operation
    def fit(
        self,
        /,
        name: str,
        table: Any = None,
        steps: Steps | None = None,
        target: str | None = None,
        *,
        refit: str | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Pinned]:
        """Fit the next version of `name` on `table`, or on a stored `dataset`, and wait for it.

        `refit` is the ref of a version whose spec to start from. `options` are the other keys of a fit spec.
        """
        spec = {**options, **given(steps=steps, target=target, **{"from": refit})}
        job = yield from send_fit(name, table, spec, progress, idempotency_key)
        document = yield from job_result(job, progress)
        yield Warn(document["warnings"])
        return self._pinned(document)

    @operation
    def start_fit(
        self,
        /,
        name: str,
        table: Any = None,
        steps: Steps | None = None,
        target: str | None = None,
        *,
        refit: str | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Json]:
        """As `fit`, but gives the job at once."""
        spec = {**options, **given(steps=steps, target=target, **{"from": refit})}
        return send_fit(name, table, spec, progress, idempotency_key)

    @operation
    def evaluate(
        self,
        /,
        table: Any = None,
        target: str | None = None,
        *,
        test: Any = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Json]:
        """Cross-validate pipelines. `options` are `candidates`, `models`, `folds`, `dataset` and the like."""
        request = {**options, **given(target=target)}
        job = yield from send_evaluation(table, test, request, progress, idempotency_key)
        return (yield from job_result(job, progress))

    @operation
    def import_version(
        self,
        name: str,
        source: Featurizer | str | os.PathLike[str] | bytes,
        *,
        idempotency_key: str | None = None,
    ) -> Flow[Pinned]:
        """Store a local featurizer or an exported file as the next version of `name`."""
        content = source.to_bytes() if isinstance(source, Featurizer) else source
        body = content if isinstance(content, bytes) else Path(content)
        headers = {"Content-Type": "application/octet-stream", **idempotency(idempotency_key)}
        call = Call("POST", route("featurizers", name, "import"), headers=headers, body=body)
        return self._pinned((yield from fetch(call)))

    @operation
    def featurizers(self, *, tag: str | Sequence[str] | None = None) -> Flow[list[Json]]:
        """With `tag`, those that have a version which `versions` would list."""
        return every_item(route("featurizers"), tag=tag)

    @operation
    def versions(self, name: str, *, tag: str | Sequence[str] | None = None) -> Flow[list[Json]]:
        """`tag` is "key" or "key=value", or a list of those that must all hold."""
        return every_item(route("featurizers", name, "versions"), tag=tag)

    @operation
    def tags(self, ref: str) -> Flow[list[Json]]:
        """A version's tags, each with who set it and when."""
        return every_item(route("featurizers", ref, "tags"))

    @operation
    def set_tag(self, ref: str, key: str, value: str) -> Flow[Json]:
        """`ref` names the version by its number."""
        return change("PUT", route("featurizers", ref, "tags", key), {"value": value})

    @operation
    def delete_tag(self, ref: str, key: str) -> Flow[None]:
        yield Call("DELETE", route("featurizers", ref, "tags", key), repeatable=False)

    @operation
    def traffic(self, ref: str, since: str = "1h", *, ignore: Sequence[str] = ()) -> Flow[Json]:
        """The drift report for the rows that a version has served, `since` a time or for such as "7d"."""
        return fetch(traffic_call(ref, since, ignore))

    @operation
    def delete_version(self, ref: str) -> Flow[None]:
        yield Call("DELETE", route("featurizers", ref), repeatable=False)

    @operation
    def aliases(self, name: str) -> Flow[list[Json]]:
        return every_item(route("featurizers", name, "aliases"))

    @operation
    def set_alias(
        self,
        name: str,
        alias: str,
        version: int,
        *,
        expected_version: int | None = None,
        expected_move: int | None = None,
        require_tags: Sequence[str] | None = None,
    ) -> Flow[Json]:
        """Point an alias at a version, if it is still at `expected_version` and `expected_move`.

        From now on the alias takes only versions that have the tags `require_tags`. None keeps those it has.
        """
        seen = given(expected_version=expected_version, expected_move=expected_move)
        move = given(version=version, require_tags=require_tags) | seen
        return change("PUT", route("featurizers", name, "aliases", alias), move)

    @operation
    def rollback(
        self, name: str, alias: str, *, expected_version: int | None = None, expected_move: int | None = None
    ) -> Flow[Json]:
        """Undo the alias's last move. Say which you saw: its `move`, its version, or both."""
        seen = given(expected_version=expected_version, expected_move=expected_move)
        return change("POST", route("featurizers", name, "aliases", alias, "rollback"), seen)

    @operation
    def alias_history(self, name: str, alias: str) -> Flow[list[Json]]:
        return every_item(route("featurizers", name, "aliases", alias, "history"))

    @operation
    def delete_alias(self, name: str, alias: str) -> Flow[None]:
        yield Call("DELETE", route("featurizers", name, "aliases", alias), repeatable=False)

    @operation
    def datasets(self) -> Flow[list[Json]]:
        return every_item(route("datasets"))

    @operation
    def dataset(self, dataset_id: str) -> Flow[Json]:
        return fetch(Call("GET", route("datasets", dataset_id)))

    @operation
    def delete_dataset(self, dataset_id: str) -> Flow[None]:
        yield Call("DELETE", route("datasets", dataset_id), repeatable=False)

    @operation
    def jobs(self) -> Flow[list[Json]]:
        return every_item(route("jobs"))

    @operation
    def job(self, job_id: str) -> Flow[Json]:
        return fetch(Call("GET", route("jobs", job_id)))

    @operation
    def wait(self, job_id: str, *, progress: Progress | None = None) -> Flow[Json]:
        """The job's result, once it has one. A job that fails or is cancelled raises `ServiceError`."""
        job = yield from fetch(Call("GET", route("jobs", job_id)))
        return (yield from job_result(job, progress))

    @operation
    def cancel(self, job_id: str) -> Flow[Json]:
        return fetch(Call("POST", route("jobs", job_id, "cancel"), repeatable=False))

    @operation
    def steps(self) -> Flow[list[Json]]:
        """The kinds of step that the service has, each with its schema and an example."""
        return every_item(route("steps"))


class Client(_Routes[RemoteFeaturizer]):
    """A connection to the service, which threads may share.

    `url` and `api_key` default to FEATURIZERS_URL and FEATURIZERS_API_KEY. `timeout` is in seconds, for each
    wait on the network. `retries` counts further attempts, made only where repeating a call is safe. `options`
    go to `httpx.Client`: `verify`, `proxy`, `headers`, ...
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | httpx.Timeout | None = DEFAULT_TIMEOUT,
        retries: int = 3,
        **options: Any,
    ) -> None:
        self._driver = Driver(httpx.Client(**http_options(url, api_key, timeout, options)), retries)

    def _run(self, flow: Flow[R]) -> R:
        return self._driver.run(flow)

    def _pinned(self, document: Json) -> RemoteFeaturizer:
        return RemoteFeaturizer(document, self._driver)

    def close(self) -> None:
        self._driver.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


class AsyncClient(_Routes[AsyncRemoteFeaturizer]):
    """`Client` for asyncio: the same arguments, and the same methods as coroutines."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | httpx.Timeout | None = DEFAULT_TIMEOUT,
        retries: int = 3,
        **options: Any,
    ) -> None:
        self._driver = AsyncDriver(httpx.AsyncClient(**http_options(url, api_key, timeout, options)), retries)

    async def _run_async(self, flow: Flow[R]) -> R:
        return await self._driver.run(flow)

    def _pinned(self, document: Json) -> AsyncRemoteFeaturizer:
        return AsyncRemoteFeaturizer(document, self._driver)

    async def aclose(self) -> None:
        await self._driver.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        await self.aclose()
