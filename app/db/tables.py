"""The schema. A change here needs a revision in `migrations/`. Times are seconds since 1970."""

from typing import Any

import orjson
from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)


class Json(TypeDecorator[Any]):
    """JSON kept as text, so that both databases give back the same keys, order and digits."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else orjson.loads(value)


metadata = MetaData()

# One row. `revision` rises with each change to versions, aliases or keys; replicas watch it.
registry = Table(
    "registry",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
)

featurizers = Table(
    "featurizers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_number", Integer, nullable=False),  # a lower number without a row in `versions` was deleted
    Column("revision", BigInteger, nullable=False, index=True),  # of its last change
    Column("versions_revision", BigInteger, nullable=False, server_default="0"),  # aliases' moves aside
    Column("created_at", Double, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("featurizer", Text, ForeignKey("featurizers.name"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("dataset_id", Text),
    Column("created_at", Double, nullable=False),
    Column("created_by", Text),
    Column("summary", Json, nullable=False),
    Column("artifact", LargeBinary, nullable=False),
    UniqueConstraint("featurizer", "number", name="uq_versions_number"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("featurizer", Text, ForeignKey("featurizers.name"), primary_key=True),
    Column("alias", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("require_tags", Json),
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("featurizer", Text, ForeignKey("featurizers.name"), nullable=False),
    Column("alias", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("version", Integer),
    Column("previous_version", Integer),
    Column("moved_at", Double, nullable=False),
    Column("moved_by", Text),
    Column("require_tags", Json),
    Index("ix_alias_moves_alias", "featurizer", "alias"),
)

version_tags = Table(
    "version_tags",
    metadata,
    Column("version_id", Text, ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("set_at", Double, nullable=False),
    Column("set_by", Text),
)

traffic_windows = Table(
    "traffic_windows",
    metadata,
    Column("version_id", Text, ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("seconds", Integer, primary_key=True),  # the window's length
    Column("start", BigInteger, primary_key=True),
    Column("counts", LargeBinary, nullable=False),
    Index("ix_traffic_windows_age", "seconds", "start"),
)

# What each version's last hour of traffic showed, so that a scrape need load no version.
traffic_verdicts = Table(
    "traffic_verdicts",
    metadata,
    Column("version_id", Text, ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("judged_at", Double, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("drifted", Json, nullable=False),
)

# Each serving process numbers its writes, so that one whose commit went unanswered is not added twice.
traffic_writers = Table(
    "traffic_writers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("last_write", BigInteger, nullable=False),
    Column("written_at", Double, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("summary", Json, nullable=False),
    Column("document", Json, nullable=False),
)

bucket_claims = Table(
    "bucket_claims",
    metadata,
    Column("id", Text, primary_key=True),  # of a dataset
    Column("held_until", Double, nullable=False),
    Column("abandoned_at", Double),
)

jobs = Table(
    "jobs",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text),
    Column("status", Text, nullable=False, index=True),
    Column("attempt", Integer, nullable=False),
    Column("lost_attempts", Integer, nullable=False),
    Column("lease_until", Double),
    Column("progress", Double, nullable=False),
    Column("stage", Json),
    Column("created_at", Double, nullable=False),
    Column("created_by", Text),
    Column("request_id", Text),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("datasets", Json, nullable=False),  # ids of the datasets that it reads
    Column("error", Json),
    Column("brief_result", Json),
    Column("result", Json),
    Column("payload", Json),
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("request", Json, nullable=False),
    Column("result", Json, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key", Text, primary_key=True),  # a digest of the caller and the header
    Column("request_digest", Text, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
    Column("result", Json, nullable=False),
)
