"""Featurizers and their numbered versions."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, LargeBinary, cast, delete, exists, insert, select, update

from featurizers.versions.runtime import Runtime

from ..base.logs import timestamp
from ..base.problems import Problem
from ..base.refs import LATEST, is_id, new_id
from .database import next_revision, now
from .paging import Paging, page
from .tables import aliases, featurizers, versions


class Entry(NamedTuple):
    """A stored version, without its artifact."""

    id: str
    name: str
    number: int
    fingerprint: str
    dataset: str | None
    created_at: float
    created_by: str | None
    aliases: tuple[str, ...] = ()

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
            "dataset": self.dataset,
        }


@dataclass
class Shelf:
    """One featurizer's versions and aliases."""

    name: str
    last_number: int
    created_at: float
    versions: dict[int, Entry] = field(default_factory=dict)
    aliases: dict[str, int] = field(default_factory=dict)

    def find(self, selector: int | str | None) -> Entry:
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


def shelves(connection: Connection, which: ColumnElement[bool]) -> dict[str, Shelf]:
    """The featurizers that meet a condition."""
    found = {
        row.name: Shelf(row.name, row.last_number, row.created_at)
        for row in connection.execute(select(featurizers).where(which))
    }
    pointing = defaultdict(list)
    for row in connection.execute(select(aliases).join(featurizers).where(which).order_by(aliases.c.alias)):
        found[row.featurizer].aliases[row.alias] = row.version
        pointing[row.featurizer, row.version].append(row.alias)
    columns = versions.c[
        "id", "featurizer", "number", "fingerprint", "dataset_id", "created_at", "created_by"
    ]
    for row in connection.execute(select(*columns).join(featurizers).where(which)):
        entry = Entry._make([*row, tuple(pointing[row.featurizer, row.number])])
        found[entry.name].versions[entry.number] = entry
    return found


def shelf(connection: Connection, name: str) -> Shelf:
    found = shelves(connection, featurizers.c.name == name)
    if not found:
        raise no_such_featurizer(name)
    return found[name]


def mark_changed(connection: Connection, name: str) -> None:
    changed = update(featurizers).where(featurizers.c.name == name)
    connection.execute(changed.values(revision=next_revision(connection)))


def add_version(connection: Connection, name: str, runtime: Runtime, by: str | None) -> Entry:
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
    entry = Entry(new_id(), name, number, runtime.fingerprint, dataset, created_at, by)
    summary = {
        "description": version.spec.description,
        "rows": version.rows,
        "feature_count": runtime.plan.width,
        "sparse": runtime.plan.sparse,
        "bytes": len(runtime.artifact),
    }
    connection.execute(
        insert(versions).values(
            id=entry.id,
            featurizer=name,
            number=number,
            fingerprint=entry.fingerprint,
            dataset_id=dataset,
            created_at=created_at,
            created_by=by,
            summary=summary,
            artifact=runtime.artifact,
        )
    )
    mark_changed(connection, name)
    return entry


def artifact_of(connection: Connection, entry: Entry) -> bytes:
    stored = cast(versions.c.artifact, LargeBinary)  # SQLite lets a damaged cell hold any type
    artifact = connection.scalar(select(stored).where(versions.c.id == entry.id))
    if artifact is None:
        raise Problem("version_deleted", f"{entry.ref} was deleted.")
    return bytes(artifact)


def delete_version(connection: Connection, name: str, number: int) -> None:
    entry = shelf(connection, name).find(number)
    if entry.aliases:
        detail = f"{entry.ref} is in use as {', '.join(entry.aliases)}. Move or delete each alias first."
        raise Problem("version_in_use", detail)
    connection.execute(delete(versions).where(versions.c.id == entry.id))
    mark_changed(connection, name)


def list_featurizers(connection: Connection, paging: Paging) -> dict[str, Any]:
    query = select(featurizers.c.name).where(exists().where(versions.c.featurizer == featurizers.c.name))
    listed = page(connection, query, featurizers.c.name, paging, lambda row: {"name": row.name})
    names = [item["name"] for item in listed["items"]]
    found = shelves(connection, featurizers.c.name.in_(names))
    return {**listed, "items": [found[name].document() for name in names]}


def list_versions(connection: Connection, name: str, paging: Paging) -> dict[str, Any]:
    entries = shelf(connection, name).versions
    query = select(versions.c.number, versions.c.summary).where(versions.c.featurizer == name)
    return page(
        connection, query, versions.c.number, paging, lambda row: entries[row.number].document() | row.summary
    )
