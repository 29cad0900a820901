"""Claims on objects in the dataset store."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "bucket_claims",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("abandoned_at", sa.Double),
    )
