"""Tags of versions, the tags that an alias requires, and counts of served rows."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("aliases", "alias_moves"):
        op.add_column(table, sa.Column("require_tags", sa.Text))
    op.add_column(
        "featurizers", sa.Column("versions_revision", sa.BigInteger, nullable=False, server_default="0")
    )
    op.create_table(
        "version_tags",
        _version(),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("set_at", sa.Double, nullable=False),
        sa.Column("set_by", sa.Text),
    )
    op.create_table(
        "traffic_windows",
        _version(),
        sa.Column("seconds", sa.Integer, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.Index("ix_traffic_windows_age", "seconds", "start"),
    )
    op.create_table(
        "traffic_verdicts",
        _version(),
        sa.Column("judged_at", sa.Double, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("drifted", sa.Text, nullable=False),
    )
    op.create_table(
        "traffic_writers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("last_write", sa.BigInteger, nullable=False),
        sa.Column("written_at", sa.Double, nullable=False),
    )


def _version() -> sa.Column[Any]:
    return sa.Column(
        "version_id", sa.Text, sa.ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True
    )
