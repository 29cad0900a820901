"""`featurizers fit`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from featurizers import load
from featurizers.core.files import replacing
from featurizers.errors import InvalidSpec
from featurizers.featurizer import fit_table
from featurizers.fitting.refit import open_for_fit
from featurizers.formats.options import ReadOptions
from featurizers.spec import Preset

from . import sources
from .display import friendly, print_json, print_warnings, progress_bar, say
from .flags import with_reading


@friendly
@with_reading(types=True)
def fit(
    reading: ReadOptions,
    context: typer.Context,
    data: Annotated[str | None, typer.Argument(help=sources.DATA_HELP)] = None,
    dataset: Annotated[
        str | None,
        typer.Option(metavar="ID", help="With --name: fit on this stored dataset, in place of DATA."),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", "-n", help="Fit on the server, as this featurizer's next version.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the version here. Without --name, no server is used."),
    ] = None,
    target: sources.Target = None,
    spec: Annotated[
        Path | None,
        typer.Option("--spec", "-s", help="YAML or JSON. Left out, steps are chosen from the data."),
    ] = None,
    preset: Annotated[
        Preset | None, typer.Option(help="Choose the steps for this kind of model. Left out: basic.")
    ] = None,
    refit: Annotated[
        str | None, typer.Option("--from", help="A ref, or without --name a file, whose spec to fit again.")
    ] = None,
    ignore: sources.Ignore = None,
    seed: sources.Seed = None,
    description: Annotated[str | None, typer.Option(help="Kept with the version.")] = None,
    table: sources.Tables = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Fit a pipeline: on the server with --name, or here with --output."""
    flags = {"target": target, "ignore": sources.comma_list(ignore), "seed": seed, "from": refit}
    written = sources.merged_spec(
        sources.read_spec(spec), reading, **flags, preset=preset, description=description
    )
    from_server = "from" in written and not sources.is_file(str(written["from"]))
    if name is None and (output is None or from_server or sources.was_typed(context, "url")):
        raise InvalidSpec(
            "Give --name to fit on a server, as --url and --from REF need, or just --output to fit here."
        )
    if (data is None) == (dataset is None) or (dataset is not None and name is None):
        raise InvalidSpec("Give the data to fit on: either DATA, or --dataset with --name.")
    if name is not None and table:
        raise InvalidSpec("--table is for a fit without --name. On a server, a step names a dataset's id.")
    if output is not None:
        sources.check_output(output, *filter(None, [data]))
    with nullcontext() if data is None else sources.data_path(data) as path, progress_bar() as progress:
        if name is not None:
            with sources.connect(url, api_key) as client:
                stored: dict[str, Any] = {} if dataset is None else {"dataset": dataset}
                remote = client.fit(name, path, progress=progress, **sources.as_keywords(written), **stored)
                if output is not None:
                    remote.export(output)
            document, label = remote.document, remote.ref
        else:
            assert output is not None and path is not None
            document = _fit_here(path, written, sources.named_tables(table), output, progress)
            label = str(output)
    print_warnings(document["warnings"])
    if as_json:
        return print_json(document)
    size = f"{len(document['inputs']):,} inputs, {len(document['features']):,} features"
    return say(
        f"Fitted {label} on {document['rows']:,} rows: {size}, fingerprint {document['fingerprint'][:12]}"
    )


def _fit_here(
    path: Path, written: dict[str, Any], tables: dict[str, str], output: Path, progress: Any
) -> dict[str, Any]:
    base = load(str(written.pop("from")))._version if "from" in written else None
    with (
        replacing(output) as file,
        open_for_fit(path, written, base, lambda share: progress(share, "Reading")) as (table, spec),
    ):
        featurizer = fit_table(table, spec, tables, progress)
        file.write(featurizer.to_bytes())
    return featurizer._runtime.document()
