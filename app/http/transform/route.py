"""POST /v1/featurizers/{ref}/transform. A small request is answered without SQL, a thread or pydantic."""

from functools import partial
from time import thread_time

from starlette.responses import Response
from starlette.types import Receive

from featurizers.core.notices import Report
from featurizers.formats.rows.reader import DatasetReference, OpenRows
from featurizers.formats.writers import JSON, TEXT_CELLS, check_reply_cells, json_reply

from ...base.problems import Problem
from ...db.versions import StoredVersion
from ...state.loaded import Loaded
from ...state.service import Call
from ..bodies import SMALL_BYTES, content_type_of, is_multipart, read_file
from ..estimates import CountedRows, open_body
from ..replies import Reply
from .options import Options, parse_options
from .output import Output, cells_a_row
from .record import answer_record

# Work that may hold the event loop: a thread costs about as much as one row does.
INLINE_SECONDS = 0.005
INLINE_CELLS = 200_000
_INLINE_COLUMNS = 200  # of a reply that is a file, whose writer takes time for each


async def transform(call: Call, ref: str, query: bytes, receive: Receive) -> Response:
    service = call.service
    call.rows = 0
    version, loaded = await call.resolve(ref)
    options = parse_options(query, call.headers.get(b"accept", b""))
    check_expected(version, options)
    body, content_type = await read_file(call, receive, "max_transform_bytes")
    try:
        if _is_quick(body, loaded, options):
            return _timed_answer(call, loaded, options, body, content_type)
        return await service.compute(_timed_answer, call, loaded, options, body, content_type)
    except DatasetReference as reference:
        call.require("read")  # the reply can carry any of the dataset's columns
        table = await service.open_dataset(reference.dataset_id)
    opened = await service.compute(loaded.runtime.reader.open, table, options.rows, service.limits)
    return await service.compute(_output(call, loaded, options, opened).reply, check_first=False)


def transform_at_once(call: Call, ref: str, query: bytes, body: bytes) -> Reply | None:
    """What `transform` gives for a body that has arrived, or None if it would have to wait for anything."""
    service, version, size = call.service, call.find(ref), len(body)
    loaded = service.cache.peek(version)
    if loaded is None or size * loaded.seconds_per_byte > INLINE_SECONDS:
        return None
    if size > service.limits.max_transform_bytes or is_multipart(call):
        return None
    options = parse_options(query, call.headers.get(b"accept", b""))
    check_expected(version, options)
    began = thread_time()
    if answer := answer_record(loaded, options, body, service.limits):
        loaded.seconds_per_byte, call.rows = (thread_time() - began) / size, 1
        service.traffic.add_record(version, loaded, answer[0], size)
        return Reply(answer[1])
    if not _is_quick(body, loaded, options):
        return None
    call.rows = 0
    reply = _timed_answer(call, loaded, options, body, content_type_of(call))
    return reply if isinstance(reply, Reply) else None


def check_expected(version: StoredVersion, options: Options) -> None:
    if options.expect is not None and options.expect != version.fingerprint:
        detail = (
            f"The ref resolves to {version.ref}, whose fingerprint is {version.fingerprint} and not the one in "
            "`expect`. Name the version that the model was trained with."
        )
        raise Problem("fingerprint_mismatch", detail)


def _is_quick(body: bytes, loaded: Loaded, options: Options) -> bool:
    """Only JSON, since other formats can unpack to any size. Its brackets bound the number of rows."""
    return (
        0 < len(body) <= SMALL_BYTES
        and len(body) * loaded.seconds_per_byte <= INLINE_SECONDS
        and body[0] in b"{["
        and (options.media_type == JSON or loaded.runtime.plan.width <= _INLINE_COLUMNS)
        and (body.count(b"{") + body.count(b"[")) * loaded.runtime.plan.width <= INLINE_CELLS
    )


def _timed_answer(
    call: Call, loaded: Loaded, options: Options, body: bytes, content_type: str | None
) -> Response:
    began = thread_time()  # CPU time, so that a busy machine does not make a version look expensive
    reply = _answer(call, loaded, options, body, content_type)
    if 0 < len(body) <= SMALL_BYTES:
        loaded.seconds_per_byte = (thread_time() - began) / len(body)
    return reply


def _answer(call: Call, loaded: Loaded, options: Options, body: bytes, content_type: str | None) -> Response:
    runtime, limits = loaded.runtime, call.service.limits
    opened = open_body(call, runtime, body, options.rows, content_type)
    opened = call.service.traffic.watch(call, loaded, opened, len(body))
    rows, plan = opened.rows, runtime.plan
    if not options.plain or plan.sparse or rows is None or rows * plan.width > TEXT_CELLS:
        return _output(call, loaded, options, opened).reply(check_first=True)
    check_reply_cells(rows * plan.width, limits)
    report = Report()
    features = runtime.run(opened, report)
    call.transformed(rows, report.notices)
    return Reply(json_reply(features, options.names_of(loaded.names), loaded.head, call.notices))


def _output(call: Call, loaded: Loaded, options: Options, opened: OpenRows) -> Output:
    counted = CountedRows(opened, call.memory, cells_a_row(loaded.runtime, options))
    return Output(call, loaded, options, partial(loaded.runtime.stream, counted), opened.rows)
