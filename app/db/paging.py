"""Lists that stay right while rows come and go: the cursor is the last key that was given."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Select

from ..base.problems import Problem

_CURSORS = {int: re.compile(r"[0-9]{1,9}"), str: re.compile(r"[A-Za-z0-9._-]{1,64}")}


class Paging(NamedTuple):
    limit: int
    cursor: str | None


def page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    key: Column[Any],
    paging: Paging,
    item: Callable[[Any], dict[str, Any]],
    *,
    descending: bool = False,
) -> dict[str, Any]:
    """`query` must select `key`, which is unique among its rows. `item` makes a document of a row."""
    if paging.cursor:
        kind = key.type.python_type
        if not _CURSORS[kind].fullmatch(paging.cursor):
            raise Problem("invalid_request", "`cursor` must be the `next` of an earlier page of this list.")
        query = query.where(key < kind(paging.cursor) if descending else key > kind(paging.cursor))
    rows = connection.execute(query.order_by(key.desc() if descending else key).limit(paging.limit + 1)).all()
    shown = rows[: paging.limit]
    following = str(shown[-1]._mapping[key]) if len(rows) > len(shown) else None
    return {"items": [item(row) for row in shown], "next": following}
