"""`featurizers evaluate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import featurizers
from featurizers.errors import InvalidSpec
from featurizers.formats.options import ReadOptions

from . import sources
from .display import friendly, print_items, print_json, print_warnings, progress_bar, say
from .flags import with_reading

_MEASURES = {"classification": ["accuracy", "macro_f1"], "regression": ["rmse", "mae", "r2"]}


@friendly
@with_reading(types=True)
def evaluate(
    reading: ReadOptions,
    context: typer.Context,
    data: sources.Data,
    target: sources.Target = None,
    spec: Annotated[
        list[Path] | None,
        typer.Option(
            "--spec",
            "-s",
            help="A candidate's fit spec, or a whole evaluation with `candidates`. May be repeated. "
            "Left out: the basic preset.",
        ),
    ] = None,
    preset: Annotated[
        list[str] | None, typer.Option(help="Presets to compare, such as linear,trees.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option("--model", "-m", help="Such as logistic,tree.")] = None,
    folds: Annotated[int | None, typer.Option(help="Left out: 10.")] = None,
    group_by: Annotated[
        str | None, typer.Option(help="Rows that share this column's value share a fold.")
    ] = None,
    time_by: Annotated[
        str | None,
        typer.Option(help="A date or number: each fold trains on the past and tests what follows."),
    ] = None,
    test: Annotated[str | None, typer.Option(help="Score once on this data, in place of folds.")] = None,
    ignore: sources.Ignore = None,
    seed: sources.Seed = None,
    table: sources.Tables = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Cross-validate pipelines: here, or on the server if --url is given."""
    flags = {"target": target, "models": sources.comma_list(model), "ignore": sources.comma_list(ignore)}
    request = sources.merged_spec(
        _request(spec or [], sources.comma_list(preset) or []),
        reading,
        **flags,
        folds=folds,
        seed=seed,
        group_by=group_by,
        time_by=time_by,
    )
    if request.get("target") is None:
        raise InvalidSpec("Name the label column with --target.")
    request = sources.as_keywords(request)
    with (
        sources.data_path(data) as path,
        nullcontext() if test is None else sources.data_path(test) as test_path,
        progress_bar() as progress,
    ):
        # FEATURIZERS_URL by itself does not send data anywhere.
        if not sources.was_typed(context, "url"):
            tables = sources.named_tables(table)
            reply = featurizers.evaluate(path, test=test_path, datasets=tables, progress=progress, **request)
        elif table:
            raise InvalidSpec("--table is for use without --url. On a server, a step names a dataset's id.")
        else:
            with sources.connect(url, api_key) as client:
                reply = client.evaluate(path, test=test_path, progress=progress, **request)
    print_warnings(reply["warnings"])
    print_json(reply) if as_json else _print_results(reply)
    if all(result.get("error") for result in reply["results"]):
        raise typer.Exit(1)


def _request(paths: list[Path], presets: list[str]) -> dict[str, Any]:
    """Each file is a candidate under its own name, unless it holds `candidates` itself."""
    request: dict[str, Any] = {}
    candidates: dict[str, Any] = {name: {"preset": name} for name in presets}
    for path in paths:
        written = sources.read_spec(path)
        if isinstance(written.get("candidates"), dict):
            request |= written
            candidates |= written["candidates"]
        else:
            request["target"] = request.get("target") or written.get("target")
            candidates[str(path) if path.stem in candidates else path.stem] = written
    return {**request, "candidates": candidates} if paths or presets else {}


def _print_results(reply: dict[str, Any]) -> None:
    keys = ["candidate", "model", "feature_count", *_MEASURES[reply["task"]]]
    print_items(keys, reply["results"])
    if reply["task"] == "classification":
        say(f"Always answering the commonest class has an accuracy of {reply['majority_accuracy']:.4g}.")
    for each in reply["results"]:
        if each.get("error"):
            say(f"{each['candidate']} with {each['model']} failed: {each['error']['detail']}")
