"""Features and warnings, read back from replies."""

from collections.abc import Iterable
from typing import Any

import httpx
import numpy as np
import orjson

from ..core.blocks import Block, csr
from ..core.notices import LISTED_ROWS, Notice, notice


def read_features(response: httpx.Response, width: int, sparse: bool) -> tuple[Block, list[Notice]]:
    if "json" not in response.headers["content-type"]:
        return arrow_features(arrow_table(response), width, sparse), _counted_warnings(response)
    reply = orjson.loads(response.content)
    if not sparse:
        return np.array(reply["data"], dtype=np.float64).reshape(-1, width), reply["warnings"]
    indices, indptr = (np.array(reply[key], dtype=np.int64) for key in ("indices", "indptr"))
    return csr(np.array(reply["values"], dtype=np.float64), indices, indptr, width), reply["warnings"]


def arrow_table(response: httpx.Response) -> Any:
    import pyarrow as pa

    return pa.ipc.open_stream(response.content).read_all()


def arrow_features(table: Any, width: int, sparse: bool) -> Block:
    """Features are the last columns, after any that were carried."""
    if sparse:
        indices, values = (column.combine_chunks() for column in table.columns[-2:])
        data, places = (np.array(each.flatten()) for each in (values, indices))
        return csr(data, places, np.array(indices.offsets), width)
    features = np.empty((width, table.num_rows))
    for out, column in zip(features, table.columns[-width:], strict=True):
        out[:] = column.to_numpy()
    return np.ascontiguousarray(features.T)


def _counted_warnings(response: httpx.Response) -> list[Notice]:
    pairs = (
        each.strip().partition("=") for each in response.headers.get("featurizer-warnings", "").split(",")
    )
    detail = "Large replies only count their warnings. Send fewer rows to see the columns and rows."
    return [notice(code, detail, count=int(count)) for code, _, count in pairs if code]


def merge_warnings(merged: dict[Any, Notice], more: Iterable[Notice], first_row: int) -> None:
    """Add a batch's warnings, with its rows numbered as in the whole table."""
    for each in more:
        entry = merged.setdefault((each["code"], each["column"]), {**each, "count": 0, "rows": []})
        entry["count"] += each["count"]
        entry["rows"] = [*entry["rows"], *(row + first_row for row in each["rows"])][:LISTED_ROWS]
