"""`Idempotency-Key`. A key is stored in the transaction that does its work, so no crash parts the two."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select

from ..base.problems import Problem
from .database import now
from .tables import idempotency_keys


class Once(NamedTuple):
    key: str
    request_digest: str


def earlier_result(connection: Connection, once: Once | None) -> dict[str, Any] | None:
    if once is None:
        return None
    row = connection.execute(select(idempotency_keys).where(idempotency_keys.c.key == once.key)).first()
    if row is not None and row.request_digest != once.request_digest:
        detail = "This Idempotency-Key was used for a different request. Send a new key with a new request."
        raise Problem("idempotency_mismatch", detail)
    return None if row is None else dict(row.result)


def create_once(
    connection: Connection, once: Once | None, create: Callable[[Connection], dict[str, Any]]
) -> tuple[dict[str, Any], bool]:
    """The result, and whether it is that of an earlier request."""
    if (earlier := earlier_result(connection, once)) is not None:
        return earlier, True
    result = create(connection)
    if once is not None:
        connection.execute(
            insert(idempotency_keys).values(**once._asdict(), created_at=now(connection), result=result)
        )
    return result, False
