"""Featurizers and their numbered versions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    LargeBinary,
    cast,
    delete,
    exists,
    false,
    func,
    insert,
    select,
    true,
    update,
)

from featurizers.versions.runtime import Runtime

from ..base.logs import timestamp
from ..base.problems import Problem
from ..base.refs import LATEST, is_id, new_id
from .database import allow_for_bytes, next_revision, now
from .paging import Paging, page
from .tables import aliases, featurizers, version_tags, versions

TagFilter = Sequence[tuple[str, str | None]]  # keys, each with the value that it must have, if any
_EVERY = true()


class StoredVersion(NamedTuple):
    """A stored version, without its artifact."""

    id: str
    name: str
    number: int
    fingerprint: str
    dataset: str | None
    created_at: float
    created_by: str | None
    aliases: tuple[str, ...] = ()
    tags: tuple[tuple[str, str], ...] = ()

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.number}"

    def document(self) -> dict[str, Any]:
        return {
            "featurizer": self.name,
            "version": self.number,
            "fingerprint": self.fingerprint,
            "created_at": timestamp(self.created_at),
            "created_by": self.created_by,
            "aliases": list(self.aliases),
            "tags": dict(self.tags),
            "dataset": self.dataset,
        }


@dataclass
class Shelf:
    """One featurizer's versions and aliases."""

    name: str
    last_number: int
    created_at: float
    versions: dict[int, StoredVersion] = field(default_factory=dict)
    aliases: dict[str, int] = field(default_factory=dict)

    def find(self, selector: int | str | None) -> StoredVersion:
        if isinstance(selector, int):
            if selector in self.versions:
                return self.versions[selector]
            if 0 < selector <= self.last_number:
                raise Problem("version_deleted", f"{self.name}@{selector} was deleted. {self._choices()}")
            raise Problem("version_not_found", f"{self.name} has no version {selector}. {self._choices()}")
        if not self.versions:
            raise Problem("featurizer_not_found", f"Every version of {self.name} was deleted. Fit a new one.")
        if selector is None:
            detail = f"Say which version of {self.name} to use: a refit can change what features mean."
            raise Problem("version_required", f"{detail} {self._choices()}")
        if selector != LATEST and selector not in self.aliases:
            raise Problem("alias_not_found", f"{self.name} has no alias {selector!r}. {self._choices()}")
        return self.versions[max(self.versions) if selector == LATEST else self.aliases[selector]]

    def with_aliases(self, pointing: dict[str, int]) -> "Shelf":
        by_number = self.versions.copy()
        for number in {*self.aliases.values(), *pointing.values()}:
            names = tuple(alias for alias, target in pointing.items() if target == number)
            by_number[number] = by_number[number]._replace(aliases=names)
        return replace(self, versions=by_number, aliases=pointing)

    def document(self) -> dict[str, Any]:
        latest = self.find(LATEST)
        return {
            "name": self.name,
            "latest_version": latest.number,
            "version_count": len(self.versions),
            "aliases": self.aliases,
            "created_at": timestamp(self.created_at),
            "updated_at": timestamp(latest.created_at),
        }

    def _choices(self) -> str:
        if not self.versions:
            return "No version is left."
        selectors = [*sorted(self.versions)[-10:], *list(self.aliases)[:10], LATEST]
        return f"Choose from: {', '.join(f'{self.name}@{each}' for each in selectors)}."


def no_such_featurizer(name: str, hint: str = "") -> Problem:
    advice = hint or " GET /v1/featurizers lists them."
    return Problem("featurizer_not_found", f"There is no featurizer named {name!r}.{advice}")


def shelves(
    connection: Connection, which: ColumnElement[bool], only: ColumnElement[bool] = _EVERY
) -> dict[str, Shelf]:
    """The featurizers that meet a condition, with those of their versions that meet `only`."""
    found = {
        row.name: Shelf(row.name, row.last_number, row.created_at)
        for row in connection.execute(select(featurizers).where(which))
    }
    pointing = defaultdict(list)
    for row in connection.execute(select(aliases).join(featurizers).where(which).order_by(aliases.c.alias)):
        found[row.featurizer].aliases[row.alias] = row.version
        pointing[row.featurizer, row.version].append(row.alias)
    tags = defaultdict(list)
    tagged = (
        select(version_tags).select_from(version_tags.join(versions).join(featurizers)).where(which, only)
    )
    for row in connection.execute(tagged.order_by(version_tags.c.key)):
        tags[row.version_id].append((row.key, row.value))
    columns = versions.c[
        "id", "featurizer", "number", "fingerprint", "dataset_id", "created_at", "created_by"
    ]
    for row in connection.execute(select(*columns).join(featurizers).where(which, only)):
        stored = StoredVersion._make([*row, tuple(pointing[row.featurizer, row.number]), tuple(tags[row.id])])
        found[stored.name].versions[stored.number] = stored
    return found


def changed_shelves(connection: Connection, known: Mapping[str, Shelf], revision: int) -> dict[str, Shelf]:
    """Those that changed since `known` was read. Where only aliases moved, no version is read again."""
    changed = featurizers.c.revision > revision
    # During an upgrade, an earlier release can add versions without raising `versions_revision`.
    moved = [
        row.name
        for row in connection.execute(select(featurizers).where(changed))
        if row.versions_revision <= revision
        and row.name in known
        and row.last_number == known[row.name].last_number
    ]
    found = shelves(connection, changed & featurizers.c.name.not_in(moved))
    for name, shelf in shelves(connection, featurizers.c.name.in_(moved), false()).items():
        found[name] = known[name].with_aliases(shelf.aliases)
    return found


def shelf(connection: Connection, name: str, only: ColumnElement[bool] = _EVERY) -> Shelf:
    found = shelves(connection, featurizers.c.name == name, only)
    if not found:
        raise no_such_featurizer(name)
    return found[name]


def find_version(connection: Connection, name: str, number: int) -> StoredVersion:
    """The other versions are read only to word an error."""
    found = shelf(connection, name, versions.c.number == number).versions
    return found.get(number) or shelf(connection, name).find(number)


def mark_changed(connection: Connection, name: str, *, only_aliases: bool = False) -> None:
    revision = next_revision(connection)
    changed = update(featurizers).where(featurizers.c.name == name).values(revision=revision)
    connection.execute(changed if only_aliases else changed.values(versions_revision=revision))


def add_version(connection: Connection, name: str, runtime: Runtime, by: str | None) -> StoredVersion:
    created_at, version = now(connection), runtime.version
    raised = update(featurizers).where(featurizers.c.name == name)
    number = connection.scalar(
        raised.values(last_number=featurizers.c.last_number + 1).returning(featurizers.c.last_number)
    )
    if number is None:
        number = 1
        connection.execute(
            insert(featurizers).values(name=name, last_number=1, revision=0, created_at=created_at)
        )
    # An imported file can name any dataset at all.
    dataset = version.spec.dataset if is_id(version.spec.dataset or "") else None
    stored = StoredVersion(new_id(), name, number, runtime.fingerprint, dataset, created_at, by)
    summary = {
        "description": version.spec.description,
        "rows": version.rows,
        "feature_count": runtime.plan.width,
        "sparse": runtime.plan.sparse,
        "bytes": len(runtime.artifact),
    }
    allow_for_bytes(connection, len(runtime.artifact))
    connection.execute(
        insert(versions).values(
            id=stored.id,
            featurizer=name,
            number=number,
            fingerprint=stored.fingerprint,
            dataset_id=dataset,
            created_at=created_at,
            created_by=by,
            summary=summary,
            artifact=runtime.artifact,
        )
    )
    mark_changed(connection, name)
    return stored


def artifact_of(connection: Connection, stored: StoredVersion) -> bytes:
    column = cast(versions.c.artifact, LargeBinary)  # SQLite lets a damaged cell hold any type
    allow_for_bytes(
        connection, connection.scalar(select(func.length(column)).where(versions.c.id == stored.id)) or 0
    )
    artifact = connection.scalar(select(column).where(versions.c.id == stored.id))
    if artifact is None:
        raise Problem("version_deleted", f"{stored.ref} was deleted.")
    return bytes(artifact)


def delete_version(connection: Connection, name: str, number: int) -> None:
    stored = find_version(connection, name, number)
    if stored.aliases:
        detail = f"{stored.ref} is in use as {', '.join(stored.aliases)}. Move or delete each alias first."
        raise Problem("version_in_use", detail)
    connection.execute(delete(versions).where(versions.c.id == stored.id))
    mark_changed(connection, name)


def _having(tags: TagFilter) -> Iterator[ColumnElement[bool]]:
    for key, value in tags:
        tagged = exists().where(version_tags.c.version_id == versions.c.id, version_tags.c.key == key)
        yield tagged if value is None else tagged.where(version_tags.c.value == value)


def list_featurizers(connection: Connection, paging: Paging, tags: TagFilter = ()) -> dict[str, Any]:
    has_version = exists().where(versions.c.featurizer == featurizers.c.name, *_having(tags))
    query = select(featurizers.c.name).where(has_version)
    listed = page(connection, query, featurizers.c.name, paging, lambda row: {"name": row.name})
    names = [item["name"] for item in listed["items"]]
    found = shelves(connection, featurizers.c.name.in_(names))
    return {**listed, "items": [found[name].document() for name in names]}


def list_versions(connection: Connection, name: str, paging: Paging, tags: TagFilter = ()) -> dict[str, Any]:
    by_number = shelf(connection, name).versions
    query = select(versions.c.number, versions.c.summary).where(versions.c.featurizer == name, *_having(tags))
    return page(
        connection,
        query,
        versions.c.number,
        paging,
        lambda row: by_number[row.number].document() | row.summary,
    )
