"""The commonest request: one clean JSON record in, and its features out as JSON, with no frame between."""

from typing import Any

import msgspec

from featurizers.core.limits import Limits
from featurizers.formats.writers import json_reply
from featurizers.versions.record import Cells

from ...state.loaded import Loaded
from .options import Options

Record = dict[str, str | int | float | bool | None]


class _Wrapped(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    rows: tuple[Record]


_decode = msgspec.json.Decoder(tuple[Record] | _Wrapped).decode
_DEPTH = 3  # of a wrapped record


def answer_record(
    loaded: Loaded, options: Options, body: bytes, limits: Limits
) -> tuple[Cells, bytes] | None:
    """The record's cells, and the reply that the general path would give. None if there is more to it than that."""
    plan = loaded.runtime.plan
    if (
        not options.plain
        or plan.sparse
        or len(body) > limits.max_row_bytes
        or plan.width > limits.max_reply_cells
        or limits.max_json_depth < _DEPTH
    ):
        return None
    try:
        decoded = _decode(body)
    except (msgspec.MsgspecError, UnicodeError):
        return None
    (record,) = decoded.rows if isinstance(decoded, _Wrapped) else decoded
    cells = loaded.runtime.read_record(record)
    features: Any = loaded.runtime.transform_cells(cells)
    if cells is None or features is None:
        return None
    return cells, json_reply(features, options.names_of(loaded.names), loaded.head, ())
