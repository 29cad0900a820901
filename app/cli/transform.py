"""`featurizers transform`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from featurizers.core.files import replacing
from featurizers.core.limits import LIBRARY_LIMITS
from featurizers.core.notices import Report
from featurizers.errors import InvalidSpec
from featurizers.formats.options import ReadOptions
from featurizers.formats.rows.reader import OpenRows, RowOptions
from featurizers.formats.writers import Chunk, Names, write_arrow, write_csv, write_json, write_parquet
from featurizers.versions.runtime import Batches

from . import sources
from .display import friendly, print_warnings, progress_bar
from .flags import with_reading

Format = Literal["csv", "json", "parquet", "arrow"]
_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".arrows": "arrow",
}
_STREAMED = LIBRARY_LIMITS.model_copy(update={"max_reply_cells": 1 << 62})


@friendly
@with_reading(types=False)
def transform(
    reading: ReadOptions,
    version: sources.VersionSource,
    data: sources.Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Left out: standard output.")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="Left out: by the output's suffix, or csv.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    sparse: Annotated[bool, typer.Option("--sparse", help="Write only the non-zero features.")] = False,
    carry: Annotated[list[str] | None, typer.Option(help="Input columns to copy to the output.")] = None,
    safe_names: Annotated[
        bool, typer.Option("--safe-names", help="Name features in letters, digits and _ only.")
    ] = False,
    escape: Annotated[bool, typer.Option(help="In CSV, put ' before text that looks like a formula.")] = True,
    absent: sources.Absent = "error",
    invalid: sources.Invalid = "error",
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Write the features of data of any size. A ref is downloaded, so the data stays on this machine."""
    format = "json" if as_json else format or _format_of(output)
    if sparse and format == "csv":
        raise InvalidSpec("CSV has no sparse form. Write json, parquet or arrow, or leave out --sparse.")
    if output is not None:
        sources.check_output(output, data, version)
    elif format in ("parquet", "arrow") and sys.stdout.isatty():
        raise InvalidSpec(f"{format.title()} is binary. Give --output, or a pipe.")
    runtime, head = sources.load_runtime(version, url, api_key)
    options = RowOptions(absent, invalid, tuple(dict.fromkeys(sources.comma_list(carry))), reading)
    names, report = Names(runtime.feature_names), Report()
    names = names.safe if safe_names else names
    with (
        sources.data_path(data) as path,
        nullcontext(sys.stdout.buffer) if output is None else replacing(output) as file,
        progress_bar(shown=not file.isatty()) as progress,
    ):
        opened = runtime.reader.open(path, options, LIBRARY_LIMITS)
        batches = _counted(runtime.stream(opened, report), opened, progress)
        chunks: Iterator[Chunk]
        if format == "csv":
            chunks = write_csv(batches, names, escape=escape)
        elif format == "json":
            layout: Any = "sparse" if sparse else "split"
            chunks = write_json(batches, names, layout=layout, head=head, report=report, limits=_STREAMED)
        else:
            chunks = (write_parquet if format == "parquet" else write_arrow)(batches, names, sparse=sparse)
        file.writelines(chunks)
        file.write(b"\n" if format == "json" else b"")
        file.flush()
    print_warnings(report.notices)


def _format_of(output: Path | None) -> Format:
    if output is None or not output.suffix:
        return "csv"
    if output.suffix.lower() not in _FORMAT_OF_SUFFIX:
        raise InvalidSpec(f"End the output's name in {', '.join(_FORMAT_OF_SUFFIX)}, or give --format.")
    return _FORMAT_OF_SUFFIX[output.suffix.lower()]


def _counted(batches: Batches, opened: OpenRows, progress: Callable[[float, str], None]) -> Iterator[Any]:
    rows = 0
    for batch in batches:
        yield batch
        rows += batch[0].shape[0]
        progress(rows / opened.rows if opened.rows else opened.share_read, f"{rows:,} rows")
