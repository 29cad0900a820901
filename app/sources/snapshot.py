"""What a caller may ask of a source, and how that becomes a dataset."""

import re
from collections.abc import Callable
from time import time
from typing import Annotated, Any

from pydantic import Field

from featurizers.errors import InvalidSpec, nearest_hint
from featurizers.formats.datasets.dataset import store_dataset
from featurizers.formats.options import ReadOptions
from featurizers.formats.sources.s3 import Bucket

from ..base.logs import timestamp
from ..base.problems import Problem
from ..base.settings import Settings
from ..base.source_settings import NamedSource
from ..state.folder import Claim
from .postgres import copy_table

Progress = Callable[[float, str], None]

_LONGEST_KEY_BYTES = 1024
_LEAVES_THE_PREFIX = re.compile(r"^/|//|\\|[\x00-\x1f\x7f]|(^|/)\s*\.\.?\s*(/|$)")


class NewSnapshot(ReadOptions):
    """`table` for a database, or `path` for a bucket."""

    table: str | None = Field(default=None, max_length=300, description="A table or view, as `schema.name`.")
    columns: Annotated[list[str], Field(min_length=1)] | None = Field(
        default=None, description="The table's columns to take. Left out: all."
    )
    path: str | None = Field(
        default=None, description="A file or a Parquet folder under the source's prefix."
    )
    name: str | None = Field(default=None, description="The dataset's name. Left out: the table or the path.")

    @property
    def dataset_name(self) -> str | None:
        return (self.name or self.table or self.path or "")[:200] or None


def find_source(settings: Settings, name: str) -> NamedSource:
    by_name = {source.name: source for source in settings.source}
    if name not in by_name:
        detail = (
            f"There is no source named {name[:80]!r}.{nearest_hint(name, by_name)} GET /v1/sources lists them. "
            "The operator names each with --source, on servers and on workers."
        )
        raise Problem("source_not_found", detail)
    return by_name[name]


def check_request(source: NamedSource, wanted: NewSnapshot) -> None:
    """Refuse what is wrong whatever the source holds."""
    if source.kind == "postgresql":
        if wanted.table is None or wanted.path is not None:
            raise InvalidSpec.at(
                "/table", f"The source {source.name!r} is a database: give `table`, and no `path`."
            )
        if wanted.columns and len(set(wanted.columns)) < len(wanted.columns):
            raise InvalidSpec.at("/columns", "`columns` names a column twice.")
    elif wanted.path is None or wanted.table is not None or wanted.columns is not None:
        detail = f"The source {source.name!r} is a bucket: give `path`, and no `table` or `columns`."
        raise InvalidSpec.at("/path", detail)
    elif _LEAVES_THE_PREFIX.search(wanted.path):
        detail = (
            "`path` is under the source's prefix, as in flights/2025/: no URL, leading /, `.`, `..` or \\."
        )
        raise InvalidSpec.at("/path", detail)
    elif len(wanted.path.encode()) > _LONGEST_KEY_BYTES:
        raise InvalidSpec.at("/path", f"`path` is longer than the {_LONGEST_KEY_BYTES:,} bytes of an S3 key.")


def take_snapshot(
    source: NamedSource, wanted: NewSnapshot, claim: Claim, settings: Settings, progress: Progress
) -> dict[str, Any]:
    """Store the rows under the claim. Gives the table's document, with where and when it was taken."""
    origin = {
        "name": source.name,
        "kind": source.kind,
        **wanted.model_dump(include={"table", "path"}, exclude_none=True),
        "taken_at": timestamp(time()),
    }
    limits, url, label = settings.limits, source.url.get_secret_value(), f"The source {source.name!r}"

    def copied(share: float) -> None:
        progress(0.6 * share, "Copying from the source")

    copied(0.0)
    if wanted.table is not None:
        copy_table(url, label, wanted.table, wanted.columns, claim.body, settings, copied)
    else:
        bucket = Bucket(url, label)
        bucket.download_table(f"{bucket.prefix}{wanted.path}", claim.body, limits, copied)
    table = store_dataset(
        claim.body,
        claim.folder,
        wanted,
        limits,
        progress=lambda share: progress(0.6 + 0.3 * share, "Reading the rows"),
        move=True,
    )
    progress(0.9, "Storing the dataset")
    claim.flush()
    return table.document() | {"source": origin}
