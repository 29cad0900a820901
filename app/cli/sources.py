"""The arguments that the client-side commands share, and what they name: a server, a version, data, a spec."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from featurizers.core.limits import LIBRARY_LIMITS
from featurizers.errors import InvalidSpec
from featurizers.formats.options import ReadOptions
from featurizers.formats.sources.elsewhere import is_url, local_copy
from featurizers.versions.runtime import Runtime

if TYPE_CHECKING:
    from featurizers.client import Client

DATA_HELP = "A file or a folder of Parquet files, here or at an s3:// path; or - for standard input."
_CALL_ARGUMENTS = {"name", "table", "test", "refit", "datasets", "jobs", "progress", "idempotency_key"}


def _server_option(*names: str, envvar: str, help: str) -> Any:
    return typer.Option(*names, envvar=envvar, help=help, rich_help_panel="Server")


Url = Annotated[
    str | None,
    _server_option("--url", envvar="FEATURIZERS_URL", help="The service. Left out: http://localhost:8000."),
]
ApiKey = Annotated[
    str | None, _server_option("--api-key", envvar="FEATURIZERS_API_KEY", help="A key for it.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Name = Annotated[str, typer.Argument(help="A featurizer's name.")]
VersionSource = Annotated[
    str, typer.Argument(metavar="VERSION", help="An exported file, or a ref on the server such as wine@3.")
]
Data = Annotated[str, typer.Argument(help=DATA_HELP)]
Target = Annotated[str | None, typer.Option("--target", "-t", help="The label column.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Columns that no step may take.")]
Seed = Annotated[int | None, typer.Option(help="The source of all randomness. Left out: 0.")]
Tables = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=FILE", help="Without a server: a table that a step names, as idf_dataset does."
    ),
]
Policy = Literal["error", "missing"]
Absent = Annotated[Policy, typer.Option(help="What a column that the data lacks is.")]
Invalid = Annotated[Policy, typer.Option(help="What a cell that cannot be read is.")]


def was_typed(context: typer.Context, parameter: str) -> bool:
    """Whether the option is on the command line, and not just in the environment."""
    source = context.get_parameter_source(parameter)
    return source is not None and source.name == "COMMANDLINE"


def connect(url: str | None, api_key: str | None) -> "Client":
    from featurizers.client import Client

    return Client(url, api_key)


def is_file(version: str) -> bool:
    """A ref has an `@` and no `/`. A file named like one, such as wine@3.safetensors, is still a file."""
    return (
        version.endswith(".safetensors") or "/" in version or ("@" not in version and Path(version).is_file())
    )


def load_runtime(version: str, url: str | None, api_key: str | None) -> tuple[Runtime, dict[str, Any]]:
    """The version from its file or downloaded, and its `featurizer` and `version` if it has them."""
    if is_file(version):
        return Runtime(Path(version).read_bytes(), LIBRARY_LIMITS), {}
    with connect(url, api_key) as client:
        remote = client.get(version)
        return remote.download()._runtime, {"featurizer": remote.name, "version": remote.version}


@contextmanager
def data_path(data: str) -> Iterator[Path]:
    """The reader goes over a file more than once, so what comes through a pipe is kept in a temporary one."""
    if is_url(data):
        with local_copy(data) as copy:
            yield copy
        return
    path = Path(data)
    if data != "-" and (path.is_file() or path.is_dir()):
        yield path
        return
    with NamedTemporaryFile(prefix="featurizers-") as kept:
        with nullcontext(sys.stdin.buffer) if data == "-" else path.open("rb") as pipe:
            shutil.copyfileobj(pipe, kept)
        kept.flush()
        yield Path(kept.name)


def check_output(output: Path, *inputs: str) -> None:
    """Refuse before the work what would fail after it, or would cost the user an input."""
    if output.is_dir() or not output.parent.is_dir():
        raise InvalidSpec(f"The output {output} must be a file in a folder that exists.")
    for path in map(Path, inputs):
        if path.exists() and output.resolve().is_relative_to(path.resolve()):
            raise InvalidSpec(f"The output {output} would change the input {path}. Write it elsewhere.")


def named_tables(pairs: list[str] | None) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or []):
        raise InvalidSpec("--table takes a name and a file, as in --table corpus=all.csv.")
    return {name: file for name, _, file in (pair.partition("=") for pair in pairs or [])}


def read_spec(path: Path | None) -> dict[str, Any]:
    """A spec from a YAML or JSON file. A bare list is its steps."""
    from ..base.documents import parse_document
    from ..base.settings import Settings

    written = {} if path is None else parse_document(path.read_bytes(), Settings.model_construct(), str(path))
    if not isinstance(written, dict | list):
        raise InvalidSpec(f"{path} must hold a spec, or a list of steps.")
    return {"steps": written} if isinstance(written, list) else written


def merged_spec(written: dict[str, Any], reading: ReadOptions, **flags: Any) -> dict[str, Any]:
    """Flags override the file's keys, and `types` does so column by column."""
    spec = {
        **written,
        **reading.given(),
        **{key: value for key, value in flags.items() if value not in (None, [])},
    }
    if reading.types and isinstance(written.get("types"), dict):
        spec["types"] = {**written["types"], **reading.types}
    return spec


def as_keywords(written: dict[str, Any]) -> dict[str, Any]:
    """A document's keys as arguments of a call, none of which may be taken for one of the call's own."""
    for key in written:
        if not isinstance(key, str) or key in _CALL_ARGUMENTS:
            raise InvalidSpec(f"Unknown key {key!r} in the spec.")
    return {key: value for key, value in written.items() if key != "dataset"}  # the data is an argument


def comma_list(values: list[str] | None) -> list[str]:
    """For an option that may be repeated, or given once with commas."""
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]
