"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_registry()
    _create_work()
    op.create_table(
        "api_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        _required("name", sa.Text),
        _required("scope", sa.Text),
        _required("created_at", sa.Double),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("key", sa.Text, primary_key=True),
        _required("request_digest", sa.Text),
        _required("created_at", sa.Double, index=True),
        _required("result", sa.Text),
    )


def _create_registry() -> None:
    registry = op.create_table(
        "registry",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        _required("revision", sa.BigInteger),
    )
    op.bulk_insert(registry, [{"id": 1, "revision": 0}])
    op.create_table(
        "featurizers",
        sa.Column("name", sa.Text, primary_key=True),
        _required("last_number", sa.Integer),
        _required("revision", sa.BigInteger, index=True),
        _required("created_at", sa.Double),
    )
    op.create_table(
        "versions",
        sa.Column("id", sa.Text, primary_key=True),
        _featurizer(),
        _required("number", sa.Integer),
        _required("fingerprint", sa.Text),
        sa.Column("dataset_id", sa.Text),
        _required("created_at", sa.Double),
        sa.Column("created_by", sa.Text),
        _required("summary", sa.Text),
        _required("artifact", sa.LargeBinary),
        sa.UniqueConstraint("featurizer", "number", name="uq_versions_number"),
    )
    op.create_table(
        "aliases",
        _featurizer(primary_key=True),
        sa.Column("alias", sa.Text, primary_key=True),
        _required("version", sa.Integer),
        _required("updated_at", sa.Double),
    )
    op.create_table(
        "alias_moves",
        sa.Column("seq", sa.Integer, primary_key=True),
        _featurizer(),
        _required("alias", sa.Text),
        _required("action", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("previous_version", sa.Integer),
        _required("moved_at", sa.Double),
        sa.Column("moved_by", sa.Text),
        sa.Index("ix_alias_moves_alias", "featurizer", "alias"),
    )


def _create_work() -> None:
    op.create_table("datasets", *_listed(), _required("summary", sa.Text), _required("document", sa.Text))
    op.create_table("evaluations", *_listed(), _required("request", sa.Text), _required("result", sa.Text))
    op.create_table(
        "jobs",
        *_listed(),
        _required("kind", sa.Text),
        _required("status", sa.Text, index=True),
        _required("attempt", sa.Integer),
        _required("lost_attempts", sa.Integer),
        _required("progress", sa.Double),
        *(sa.Column(name, sa.Double) for name in ("lease_until", "started_at", "finished_at")),
        *(sa.Column(name, sa.Text) for name in ("subject", "stage", "created_by", "request_id")),
        _required("datasets", sa.Text),
        *(sa.Column(name, sa.Text) for name in ("error", "brief_result", "result", "payload")),
    )


def _required(name: str, *details: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *details, nullable=False, **options)


def _featurizer(**options: Any) -> sa.Column[Any]:
    return _required("featurizer", sa.Text, sa.ForeignKey("featurizers.name"), **options)


def _listed() -> list[sa.Column[Any]]:
    return [
        sa.Column("seq", sa.Integer, primary_key=True),
        _required("id", sa.Text, unique=True),
        _required("created_at", sa.Double),
    ]
