"""Aliases, and the record of their moves."""

from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select

from ..base.logs import timestamp
from ..base.problems import Problem
from .database import now
from .paging import Paging, page
from .tables import alias_moves, aliases
from .versions import Shelf, mark_changed, shelf


def set_alias(
    connection: Connection, name: str, alias: str, version: int, expected: int | None, by: str | None
) -> dict[str, Any]:
    """An `expected` version of 0 means that the alias must not exist yet."""
    found = shelf(connection, name)
    found.find(version)
    _check_expected(found, alias, expected)
    previous = found.aliases.get(alias)
    if previous != version:  # else a retry would leave a move for rollback to stop at
        _move(connection, found, alias, "set", version, by)
    return get_alias(connection, name, alias) | {"previous_version": previous}


def roll_back(connection: Connection, name: str, alias: str, expected: int, by: str | None) -> dict[str, Any]:
    found = shelf(connection, name)
    found.find(alias)
    _check_expected(found, alias, expected)
    trail: list[int] = []
    moves = select(alias_moves).where(_of(alias_moves, name, alias)).order_by(alias_moves.c.seq)
    for move in connection.execute(moves):
        if move.action == "set":
            trail.append(move.version)
        else:
            trail = trail[:-1] if move.action == "rollback" else []
    if len(trail) < 2:
        raise Problem("nothing_to_roll_back", f"{name}@{alias} has no earlier version to go back to.")
    if trail[-2] not in found.versions:
        detail = f"Before this, {name}@{alias} was version {trail[-2]}, which was deleted. Set it with PUT."
        raise Problem("nothing_to_roll_back", detail)
    _move(connection, found, alias, "rollback", trail[-2], by)
    return get_alias(connection, name, alias) | {"previous_version": expected}


def delete_alias(connection: Connection, name: str, alias: str, expected: int | None, by: str | None) -> None:
    found = shelf(connection, name)
    found.find(alias)
    _check_expected(found, alias, expected)
    _move(connection, found, alias, "delete", None, by)


def get_alias(connection: Connection, name: str, alias: str) -> dict[str, Any]:
    shelf(connection, name).find(alias)
    return _document(connection.execute(select(aliases).where(_of(aliases, name, alias))).one())


def list_aliases(connection: Connection, name: str, paging: Paging) -> dict[str, Any]:
    shelf(connection, name)
    return page(
        connection, select(aliases).where(aliases.c.featurizer == name), aliases.c.alias, paging, _document
    )


def history(connection: Connection, name: str, alias: str, paging: Paging) -> dict[str, Any]:
    """Oldest first. It outlives the alias."""

    def item(move: Any) -> dict[str, Any]:
        kept = {key: getattr(move, key) for key in ("action", "version", "previous_version", "moved_by")}
        return kept | {"moved_at": timestamp(move.moved_at)}

    moves = select(alias_moves).where(_of(alias_moves, name, alias))
    if connection.execute(moves.limit(1)).first() is None:
        shelf(connection, name).find(alias)
    return page(connection, moves, alias_moves.c.seq, paging, item)


def _of(table: Table, name: str, alias: str) -> ColumnElement[bool]:
    return (table.c.featurizer == name) & (table.c.alias == alias)


def _document(row: Any) -> dict[str, Any]:
    kept = {"featurizer": row.featurizer, "alias": row.alias, "version": row.version}
    return kept | {"updated_at": timestamp(row.updated_at)}


def _check_expected(found: Shelf, alias: str, expected: int | None) -> None:
    current = found.aliases.get(alias, 0)
    if expected is not None and expected != current:
        state = f"points at version {current}" if current else "does not exist"
        detail = (
            f"{found.name}@{alias} {state}, and `expected_version` is {expected}. Read it and decide again."
        )
        raise Problem("alias_conflict", detail)


def _move(
    connection: Connection,
    found: Shelf,
    alias: str,
    action: Literal["set", "rollback", "delete"],
    version: int | None,
    by: str | None,
) -> None:
    at, row = now(connection), {"featurizer": found.name, "alias": alias, "version": version}
    connection.execute(delete(aliases).where(_of(aliases, found.name, alias)))
    if version is not None:
        connection.execute(insert(aliases).values(**row, updated_at=at))
    move = {"action": action, "previous_version": found.aliases.get(alias), "moved_at": at, "moved_by": by}
    connection.execute(insert(alias_moves).values(**row, **move))
    mark_changed(connection, found.name)
