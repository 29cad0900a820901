"""Tags: what a team notes about a version, such as the model that was trained on it."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from ..base.logs import timestamp
from ..base.problems import Problem
from .aliases import required_tags
from .database import now
from .paging import Paging, page
from .tables import version_tags
from .versions import StoredVersion, find_version, mark_changed

MAX_TAGS = 50  # of one version
MAX_TAG_CHARACTERS = 1000


def set_tag(
    connection: Connection, name: str, number: int, key: str, value: str, by: str | None
) -> dict[str, Any]:
    stored = find_version(connection, name, number)
    tags = dict(stored.tags)
    if key not in tags and len(tags) >= MAX_TAGS:
        detail = f"{stored.ref} has {MAX_TAGS} tags, the most that a version may have. Delete one first."
        raise Problem("limit_exceeded", detail, status=422)
    if tags.get(key) != value:  # else a retry would change who set it, and when
        connection.execute(delete(version_tags).where(_of(stored, key)))
        row = {"version_id": stored.id, "key": key, "value": value, "set_at": now(connection), "set_by": by}
        connection.execute(insert(version_tags).values(row))
        mark_changed(connection, name)
    return _document(stored, connection.execute(select(version_tags).where(_of(stored, key))).one())


def delete_tag(connection: Connection, name: str, number: int, key: str) -> None:
    stored = find_version(connection, name, number)
    if key not in dict(stored.tags):
        raise Problem("tag_not_found", f"{stored.ref} has no tag {key!r}.")
    if relying := [alias for alias in stored.aliases if key in required_tags(connection, name, alias)]:
        detail = (
            f"{stored.ref} is in use as {', '.join(relying)}, which requires the tag {key!r}. "
            "Move the alias, or change its `require_tags`, first."
        )
        raise Problem("tag_in_use", detail)
    connection.execute(delete(version_tags).where(_of(stored, key)))
    mark_changed(connection, name)


def list_tags(connection: Connection, stored: StoredVersion, paging: Paging) -> dict[str, Any]:
    query = select(version_tags).where(version_tags.c.version_id == stored.id)
    return page(connection, query, version_tags.c.key, paging, lambda row: _document(stored, row))


def _of(stored: StoredVersion, key: str) -> ColumnElement[bool]:
    return (version_tags.c.version_id == stored.id) & (version_tags.c.key == key)


def _document(stored: StoredVersion, row: Any) -> dict[str, Any]:
    tag = {"key": row.key, "value": row.value, "set_at": timestamp(row.set_at), "set_by": row.set_by}
    return {"featurizer": stored.name, "version": stored.number} | tag
