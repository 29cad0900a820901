"""The `featurizers` command. Modules here import the server inside their commands, so that help is quick."""

import os
import sys

import typer

from . import alias, catalog, datasets, evaluate, exports, fit, insights, keys, service, tag, transform

app = typer.Typer(
    help="Fit feature pipelines once, keep them as versions, and get the same features everywhere.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(fit.fit)
app.command()(transform.transform)
app.command()(evaluate.evaluate)
app.command()(insights.diff)
app.command()(insights.drift)
app.command()(insights.traffic)
app.command("list")(catalog.list_featurizers)
app.command()(catalog.show)
app.command()(catalog.export)
app.command("import")(catalog.import_version)
app.command()(exports.sql)
app.command()(exports.onnx)
app.command()(catalog.steps)
app.command("sources")(datasets.list_sources)
app.add_typer(datasets.commands, name="datasets")
app.add_typer(alias.commands, name="alias")
app.add_typer(tag.commands, name="tag")
app.add_typer(service.commands)
app.add_typer(keys.commands, name="keys", rich_help_panel=service.PANEL)


def main() -> None:
    # In KiB. Arrow's allocator would reserve 1 GiB at once, which counts against `ulimit -v` and `-d`.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "65536")
    try:
        app(prog_name="featurizers")
    except Exception as error:
        message = _explained(error)
        if message is None:
            raise
        typer.echo(f"Error: {message}", err=True)
        sys.exit(1)


def _explained(error: Exception) -> str | None:
    """What a user can mend gets one message. A fault of ours keeps its traceback."""
    from sqlalchemy.exc import DBAPIError

    from featurizers.errors import FeaturizerError

    from ..base.problems import CannotStart, Problem

    if isinstance(error, DBAPIError):
        return f"The database failed: {error.orig}"
    return str(error) if isinstance(error, FeaturizerError | Problem | CannotStart | OSError) else None
