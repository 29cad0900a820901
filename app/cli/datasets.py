"""`featurizers sources` and `featurizers datasets ...`."""

from typing import Annotated

import typer

from featurizers.formats.options import ReadOptions

from ..base.settings import Settings
from . import sources
from .display import friendly, print_items, print_json, progress_bar, say
from .flags import STORAGE, with_reading, with_settings

commands = typer.Typer(
    no_args_is_help=True, help="Take tables in from sources, and look after stored datasets."
)


@friendly
def list_sources(
    as_json: sources.AsJson = False, url: sources.Url = None, api_key: sources.ApiKey = None
) -> None:
    """List the databases and buckets that the server can take datasets from."""
    with sources.connect(url, api_key) as client:
        items = client.sources()
    print_json(items) if as_json else print_items(["name", "kind"], items)


@commands.command()
@friendly
@with_reading(types=True)
def snapshot(
    reading: ReadOptions,
    source: Annotated[str, typer.Argument(help="A name that `featurizers sources` lists.")],
    table: Annotated[str | None, typer.Option(help="A database's table or view, as schema.name.")] = None,
    path: Annotated[
        str | None, typer.Option(help="A file or a Parquet folder under a bucket's prefix.")
    ] = None,
    columns: Annotated[
        list[str] | None, typer.Option(help="The table's columns to take. Left out: all.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The dataset's name.")] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Store what a source holds now as a dataset, for `fit --dataset`."""
    options = {"columns": sources.comma_list(columns) or None, "name": name, **reading.given()}
    with sources.connect(url, api_key) as client, progress_bar() as progress:
        dataset = client.snapshot(source, table, path=path, progress=progress, **options)
    size = f"{dataset['rows']:,} rows, {len(dataset['columns']):,} columns"
    print_json(dataset) if as_json else say(f"Stored dataset {dataset['id']}: {size}")


@commands.command("list")
@friendly
def list_datasets(
    as_json: sources.AsJson = False, url: sources.Url = None, api_key: sources.ApiKey = None
) -> None:
    """List the server's datasets, newest first."""
    with sources.connect(url, api_key) as client:
        items = client.datasets()
    print_json(items) if as_json else print_items(["id", "name", "rows", "column_count", "created_at"], items)


@commands.command()
@friendly
def delete(
    dataset: Annotated[str, typer.Argument(help="A dataset's id.")],
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Delete a dataset. The versions that were fitted on it stay."""
    with sources.connect(url, api_key) as client:
        client.delete_dataset(dataset)
    say(f"Deleted dataset {dataset}")


@commands.command()
@with_settings([*STORAGE, "dataset_store"])
def move(settings: Settings) -> None:
    """Move the data folder's datasets to the dataset store. Give servers and workers the store first."""
    from ..base.problems import CannotStart
    from ..db.datasets import stored_ids
    from ..db.migrate import open_database
    from ..state.bucket_store import MANIFEST
    from ..state.folder import DataFolder

    if settings.dataset_store is None:
        raise CannotStart("Name the store to move to: --dataset-store s3://bucket/prefix.")
    if not (settings.data_dir / "datasets").is_dir():
        raise CannotStart(f"There are no datasets in {settings.data_dir}. Set --data-dir.")
    database = open_database(settings)
    folder = DataFolder(settings, database)
    found = sorted(path.parent.name for path in folder.datasets.glob(f"*/{MANIFEST}"))
    with database.reading() as connection:
        listed = stored_ids(connection, found)
    moved = 0
    for dataset_id in found:
        if dataset_id not in listed:
            typer.echo(f"skipped {dataset_id}: {database} does not list it")
        elif folder.move_to_store(dataset_id):
            moved += 1
            typer.echo(f"moved   {dataset_id}")
        else:
            typer.echo(f"copied  {dataset_id}: it is being read, so run this again to remove it here")
    typer.echo(f"{moved} of {len(found)} datasets were moved.")
    raise typer.Exit(0 if moved == len(found) else 1)
