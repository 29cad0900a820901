"""The calls that send a whole table."""

import os
import re
import uuid
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InvalidSpec, nearest_hint
from ..formats.options import ReadOptions
from ..formats.sources.elsewhere import is_url
from .flow import Call, Flow, Json, Progress, Warn, fetch, given, idempotency, job_call, job_result, route
from .tables import Body, dump_json, upload_body

_UNQUOTABLE = re.compile(r'["\\\x00-\x1f]')


def send_dataset(
    table: Any, name: str | None, options: Json, progress: Progress | None, key: str | None
) -> Flow[Json]:
    for option in options.keys() - ReadOptions.model_fields.keys():
        raise InvalidSpec(
            f"The reader has no option {option!r}.{nearest_hint(option, ReadOptions.model_fields)}"
        )
    params = {
        option: value if isinstance(value, str) else dump_json(value).decode()
        for option, value in given(**options, name=name or _file_name(table)).items()
    }
    with ExitStack() as stack:
        body: Body = yield partial(stack.enter_context, upload_body(table))
        headers = {"Content-Type": body.content_type, **idempotency(key)}
        call = Call("POST", route("datasets"), params, headers, body.content, progress=progress, patient=True)
        return (yield from fetch(call))


def send_snapshot(source: str, request: Json, progress: Progress | None, key: str | None) -> Flow[Json]:
    job = yield from fetch(job_call(route("sources", source, "datasets"), request, key))
    dataset = yield from job_result(job, progress)
    yield Warn(dataset["warnings"])
    return dataset


def send_fit(name: str, table: Any, spec: Json, progress: Progress | None, key: str | None) -> Flow[Json]:
    """Gives the job. Table and spec go as one form, so the spec says how to read it and a failure leaves nothing."""
    _check_one_source(table, spec, "dataset")
    call = job_call(route("featurizers", name, "fit"), spec, key)
    if table is None:
        return (yield from fetch(call))
    with ExitStack() as stack:
        body: Body = yield partial(stack.enter_context, upload_body(table))
        # httpx's own forms report no progress.
        boundary, file_name = uuid.uuid4().hex, _UNQUOTABLE.sub("_", _file_name(table) or "")
        field = f"--{boundary}\r\nContent-Disposition: form-data; name="
        head = (
            f'{field}"spec"\r\n\r\n{dump_json(spec).decode()}\r\n'
            f'{field}"file"; filename="{file_name}"\r\nContent-Type: {body.content_type}\r\n\r\n'
        )
        parts = head.encode(), body.content, f"\r\n--{boundary}--\r\n".encode()
        headers = {**call.headers, "Content-Type": f"multipart/form-data; boundary={boundary}"}
        return (yield from fetch(replace(call, headers=headers, body=parts, progress=progress, patient=True)))


def send_evaluation(
    table: Any, test: Any, request: Json, progress: Progress | None, key: str | None
) -> Flow[Json]:
    """Gives the job."""
    reading = {option: value for option, value in request.items() if option in ReadOptions.model_fields}
    for field, source in (("dataset", table), ("test_dataset", test)):
        _check_one_source(source, request, field)
        if source is not None:
            dataset = yield from send_dataset(source, None, reading, progress, key and f"{key}-{field}")
            request = {**request, field: dataset["id"]}
    return (yield from fetch(job_call(route("evaluations"), request, key)))


def _check_one_source(table: Any, request: Json, field: str) -> None:
    if table is not None and request.get(field) is not None:
        raise InvalidSpec(f"Give a table or `{field}`, not both.")


def _file_name(table: Any) -> str | None:
    if not isinstance(table, str | os.PathLike):
        return None
    # An address may hold credentials before its bucket, and options after its path.
    path = str(table).partition("?")[0].rpartition("@")[2] if is_url(table) else table
    return Path(path).name.encode(errors="replace").decode()
