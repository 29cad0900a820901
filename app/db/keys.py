"""API keys. Only a digest is stored; a key is random and long, so a plain SHA-256 cannot be searched."""

import secrets
from hashlib import sha256
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, insert, select, update

from ..base.problems import Problem
from ..base.refs import check_name
from .database import next_revision, now
from .tables import api_keys

Scope: TypeAlias = Literal["transform", "read", "write"]  # each allows what those before it do


class Caller(NamedTuple):
    name: str | None  # None where the service has no keys
    scope: Scope


def digest_of(key: bytes) -> str:
    return sha256(key).hexdigest()


def create_key(connection: Connection, name: str, scope: Scope) -> str:
    check_name(name, "key")
    if any(each.name == name and each.revoked_at is None for each in list_keys(connection)):
        raise Problem("invalid_name", f"A key named {name!r} exists. Revoke it, or choose another name.")
    key = f"fz_{secrets.token_urlsafe(32)}"
    connection.execute(
        insert(api_keys).values(
            digest=digest_of(key.encode()), name=name, scope=scope, created_at=now(connection)
        )
    )
    next_revision(connection)
    return key


def revoke_key(connection: Connection, name: str) -> None:
    live = update(api_keys).where(api_keys.c.name == check_name(name, "key"), api_keys.c.revoked_at.is_(None))
    if not connection.execute(live.values(revoked_at=now(connection))).rowcount:
        raise Problem("not_found", f"No key in use is named {name!r}. `featurizers keys list` shows them.")
    next_revision(connection)


def list_keys(connection: Connection) -> list[Any]:
    """Revoked keys too: revoking the last one must not open the service to all."""
    return list(connection.execute(select(api_keys).order_by(api_keys.c.created_at)))
