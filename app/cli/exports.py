"""`featurizers sql` and `featurizers onnx`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from featurizers import Featurizer, load
from featurizers.core.files import replacing

from . import sources
from .display import friendly, say

if TYPE_CHECKING:
    from featurizers.client import RemoteFeaturizer


@friendly
def sql(
    version: sources.VersionSource,
    dialect: Annotated[Literal["duckdb", "postgres", "sqlite", "spark"], typer.Option(help="The database.")],
    table: Annotated[str, typer.Option(help="The table or view that has the input columns.")] = "input",
    schema: Annotated[str | None, typer.Option(help="Its schema, or catalog.schema.")] = None,
    carry: Annotated[list[str] | None, typer.Option(help="Columns to put before the features.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Left out: standard output.")
    ] = None,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Write a version as one SELECT, which gives its features inside a database."""
    if output is not None:
        sources.check_output(output, version)
    with _opened(version, url, api_key) as featurizer:
        query = featurizer.to_sql(dialect, table, sources.comma_list(carry), schema=schema).encode()
    if output is None:
        sys.stdout.buffer.write(query)
    else:
        _write(version, query, output)


@friendly
def onnx(
    version: sources.VersionSource,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Write a version as an ONNX model, which gives its features in other languages."""
    sources.check_output(output, version)
    with _opened(version, url, api_key) as featurizer:
        _write(version, featurizer.to_onnx(), output)


@contextmanager
def _opened(version: str, url: str | None, api_key: str | None) -> Iterator["Featurizer | RemoteFeaturizer"]:
    if sources.is_file(version):
        yield load(version)
        return
    with sources.connect(url, api_key) as client:
        yield client.get(version)


def _write(version: str, content: bytes, output: Path) -> None:
    with replacing(output) as file:
        file.write(content)
    say(f"Wrote {version} to {output}")
