"""Tags: what a team notes about a version, such as the model that was trained on it."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from ..base.logs import timestamp
from ..base.problems import Problem
from .aliases import required_tags
from .database import now
from .paging import Paging, page
from .tables import version_tags
from .versions import Entry, find_version, mark_changed

MAX_TAGS = 50  # of one version
MAX_TAG_CHARACTERS = 1000


def set_tag(
    connection: Connection, name: str, number: int, key: str, value: str, by: str | None
) -> dict[str, Any]:
    entry = find_version(connection, name, number)
    tags = dict(entry.tags)
    if key not in tags and len(tags) >= MAX_TAGS:
        detail = f"{entry.ref} has {MAX_TAGS} tags, the most that a version may have. Delete one first."
        raise Problem("limit_exceeded", detail, status=422)
    if tags.get(key) != value:  # else a retry would change who set it, and when
        connection.execute(delete(version_tags).where(_of(entry, key)))
        row = {"version_id": entry.id, "key": key, "value": value, "set_at": now(connection), "set_by": by}
        connection.execute(insert(version_tags).values(row))
        mark_changed(connection, name)
    return _document(entry, connection.execute(select(version_tags).where(_of(entry, key))).one())


def delete_tag(connection: Connection, name: str, number: int, key: str) -> None:
    entry = find_version(connection, name, number)
    if key not in dict(entry.tags):
        raise Problem("tag_not_found", f"{entry.ref} has no tag {key!r}.")
    if relying := [alias for alias in entry.aliases if key in required_tags(connection, name, alias)]:
        detail = (
            f"{entry.ref} is in use as {', '.join(relying)}, which requires the tag {key!r}. "
            "Move the alias, or change its `require_tags`, first."
        )
        raise Problem("tag_in_use", detail)
    connection.execute(delete(version_tags).where(_of(entry, key)))
    mark_changed(connection, name)


def list_tags(connection: Connection, entry: Entry, paging: Paging) -> dict[str, Any]:
    query = select(version_tags).where(version_tags.c.version_id == entry.id)
    return page(connection, query, version_tags.c.key, paging, lambda row: _document(entry, row))


def _of(entry: Entry, key: str) -> ColumnElement[bool]:
    return (version_tags.c.version_id == entry.id) & (version_tags.c.key == key)


def _document(entry: Entry, row: Any) -> dict[str, Any]:
    tag = {"key": row.key, "value": row.value, "set_at": timestamp(row.set_at), "set_by": row.set_by}
    return {"featurizer": entry.name, "version": entry.number} | tag
