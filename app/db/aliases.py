"""Aliases, the tags that they require, and the record of their moves."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, false, func, insert, select

from featurizers.errors import Fault

from ..base.logs import timestamp
from ..base.problems import Problem
from .database import now
from .paging import Paging, page
from .tables import alias_moves, aliases
from .versions import StoredVersion, find_version, mark_changed, shelf

Action = Literal["set", "rollback", "delete", "require_tags"]

_LAST_MOVE = (
    select(func.max(alias_moves.c.seq))
    .where(alias_moves.c.featurizer == aliases.c.featurizer, alias_moves.c.alias == aliases.c.alias)
    .scalar_subquery()
)
_ALIASES = select(aliases, _LAST_MOVE.label("move"))


class Seen(NamedTuple):
    """What a caller knows of an alias. 0 means that it does not exist, and None that any will do."""

    version: int | None = None
    move: int | None = None


def set_alias(
    connection: Connection,
    name: str,
    alias: str,
    version: int,
    seen: Seen,
    by: str | None,
    require_tags: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Without `require_tags`, the alias keeps those that it has."""
    target = find_version(connection, name, version)
    current = _as_seen(connection, name, alias, seen)
    previous, so_far = (current.version, current.require_tags or []) if current else (None, [])
    required = so_far if require_tags is None else sorted(set(require_tags))
    _check_tags(target, alias, required)
    if previous != version or required != so_far:  # else a retry would leave a move for rollback to stop at
        action: Action = "require_tags" if previous == version else "set"
        _move(connection, name, alias, action, previous, version, required, by)
    return get_alias(connection, name, alias) | {"previous_version": previous}


def roll_back(connection: Connection, name: str, alias: str, seen: Seen, by: str | None) -> dict[str, Any]:
    current = get_alias(connection, name, alias)
    _as_seen(connection, name, alias, seen)
    earlier = rollback_target(connection, name, alias)
    if earlier is None:
        raise Problem("nothing_to_roll_back", f"{name}@{alias} has no earlier version to go back to.")
    try:
        target = find_version(connection, name, earlier)
    except Problem:
        detail = f"Before this, {name}@{alias} was version {earlier}, which was deleted. Set it with PUT."
        raise Problem("nothing_to_roll_back", detail) from None
    previous, required = current["version"], current["require_tags"]
    _check_tags(target, alias, required)
    _move(connection, name, alias, "rollback", previous, target.number, required, by)
    return get_alias(connection, name, alias) | {"previous_version": previous}


def rollback_target(connection: Connection, name: str, alias: str) -> int | None:
    """The number of the version before the last move that is not undone yet. It may have been deleted."""
    trail: list[int] = []
    moves = select(*alias_moves.c["action", "version"]).where(_of(alias_moves, name, alias))
    for action, version in connection.execute(moves.order_by(alias_moves.c.seq)):
        if action == "set":
            trail.append(version)
        elif action != "require_tags":
            trail = trail[:-1] if action == "rollback" else []
    return trail[-2] if len(trail) > 1 else None


def delete_alias(connection: Connection, name: str, alias: str, seen: Seen, by: str | None) -> None:
    previous = get_alias(connection, name, alias)["version"]
    _as_seen(connection, name, alias, seen)
    _move(connection, name, alias, "delete", previous, None, [], by)


def get_alias(connection: Connection, name: str, alias: str) -> dict[str, Any]:
    row = connection.execute(_ALIASES.where(_of(aliases, name, alias))).first()
    if row is None:
        shelf(connection, name).find(alias)  # raises, with the choices
    return _document(row)


def list_aliases(connection: Connection, name: str, paging: Paging) -> dict[str, Any]:
    shelf(connection, name, false())
    return page(connection, _ALIASES.where(aliases.c.featurizer == name), aliases.c.alias, paging, _document)


def required_tags(connection: Connection, name: str, alias: str) -> list[str]:
    return connection.scalar(select(aliases.c.require_tags).where(_of(aliases, name, alias))) or []


def history(connection: Connection, name: str, alias: str, paging: Paging) -> dict[str, Any]:
    """Oldest first. It outlives the alias."""

    def item(move: Any) -> dict[str, Any]:
        kept = {key: getattr(move, key) for key in ("action", "version", "previous_version", "moved_by")}
        when = {"move": move.seq, "moved_at": timestamp(move.moved_at)}
        return kept | when | {"require_tags": move.require_tags or []}

    moves = select(alias_moves).where(_of(alias_moves, name, alias))
    if connection.execute(moves.limit(1)).first() is None:
        shelf(connection, name).find(alias)
    return page(connection, moves, alias_moves.c.seq, paging, item)


def _of(table: Table, name: str, alias: str) -> ColumnElement[bool]:
    return (table.c.featurizer == name) & (table.c.alias == alias)


def _document(row: Any) -> dict[str, Any]:
    kept = {"featurizer": row.featurizer, "alias": row.alias, "version": row.version, "move": row.move}
    return kept | {"require_tags": row.require_tags or [], "updated_at": timestamp(row.updated_at)}


def _as_seen(connection: Connection, name: str, alias: str, seen: Seen) -> Any:
    """The alias's row, or None. It must be what the caller saw."""
    row = connection.execute(_ALIASES.where(_of(aliases, name, alias))).first()
    current = Seen(row.version, row.move) if row else Seen(0, 0)
    for field, expected, actual in zip(Seen._fields, seen, current, strict=True):
        if expected not in (None, actual):
            state = f"points at version {row.version} since move {row.move}" if row else "does not exist"
            detail = f"{name}@{alias} {state}, and `expected_{field}` is {expected}."
            raise Problem("alias_conflict", f"{detail} Read it and decide again.")
    return row


def _check_tags(stored: StoredVersion, alias: str, required: list[str]) -> None:
    if absent := [key for key in required if key not in dict(stored.tags)]:
        detail = (
            f"{stored.name}@{alias} requires tags that version {stored.number} lacks: {', '.join(absent)}. "
            "Set them on the version, or change the alias's `require_tags`."
        )
        faults = [Fault(detail=f"{stored.ref} has no tag {key!r}.") for key in absent]
        raise Problem("missing_tags", detail, errors=faults)


def _move(
    connection: Connection,
    name: str,
    alias: str,
    action: Action,
    previous: int | None,
    version: int | None,
    required: list[str],
    by: str | None,
) -> None:
    at = now(connection)
    row = {"featurizer": name, "alias": alias, "version": version, "require_tags": required}
    connection.execute(delete(aliases).where(_of(aliases, name, alias)))
    if version is not None:
        connection.execute(insert(aliases).values(**row, updated_at=at))
    move = {"action": action, "previous_version": previous, "moved_at": at, "moved_by": by}
    connection.execute(insert(alias_moves).values(**row, **move))
    mark_changed(connection, name, only_aliases=True)
