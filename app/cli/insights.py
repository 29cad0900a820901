"""`featurizers diff`, `drift` and `traffic`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from featurizers.core.limits import LIBRARY_LIMITS
from featurizers.formats.options import ReadOptions
from featurizers.formats.rows.reader import RowOptions

from ..base.figures import counted, figure, figures_apart, percent
from . import sources
from .display import friendly, print_items, print_json, print_table, print_warnings, say
from .flags import with_reading

FOUND = 3  # 1 is a failure, and 2 a wrong use of the command
_SHOWN_LINES = 50

Earlier = Annotated[str, typer.Argument(metavar="OLD", help="An exported file, or a ref such as wine@1.")]
Later = Annotated[str, typer.Argument(metavar="NEW", help="The same, for the version to compare with it.")]
CheckDrift = Annotated[bool, typer.Option("--check", help=f"Exit with {FOUND} if any column drifted.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Columns that never count as drifted.")]


@friendly
def diff(
    old: Earlier,
    new: Later,
    check: Annotated[
        bool, typer.Option("--check", help=f"Exit with {FOUND} if any feature differs.")
    ] = False,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Show what changed from one version to another, and which features change their meaning."""
    from featurizers.compare.diff import diff_versions

    found = diff_versions(*(sources.load_runtime(each, url, api_key)[0] for each in (old, new)))
    if as_json:
        print_json(found)
    else:
        _print_diff(found, old, new)
    if check and not found["same_outputs"]:
        raise typer.Exit(FOUND)


@friendly
@with_reading(types=False)
def drift(
    reading: ReadOptions,
    version: sources.VersionSource,
    data: sources.Data,
    check: CheckDrift = False,
    ignore: Ignore = None,
    as_json: sources.AsJson = False,
    absent: sources.Absent = "error",
    invalid: sources.Invalid = "error",
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Compare data of any size with a version's training data. The data stays on this machine."""
    from featurizers.compare.drift import find_drift

    runtime, head = sources.load_runtime(version, url, api_key)
    options = RowOptions(absent, invalid, read=reading)
    with sources.data_path(data) as path:
        opened = runtime.reader.open(path, options, LIBRARY_LIMITS)
        report = find_drift(runtime.version, opened, ignore=ignore or ())
    _conclude(head | report, as_json, check)


@friendly
def traffic(
    ref: Annotated[str, typer.Argument(help="A ref on the server, such as wine@production.")],
    since: Annotated[str, typer.Option(help="Such as 15m, 1h or 7d, or an ISO 8601 time.")] = "1h",
    check: CheckDrift = False,
    ignore: Ignore = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Compare the rows that a version has served with its training data."""
    with sources.connect(url, api_key) as client:
        _conclude(client.traffic(ref, since, ignore=ignore or ()), as_json, check)


def _conclude(report: dict[str, Any], as_json: bool, check: bool) -> None:
    if as_json:
        print_json(report)
    else:
        _print_drift(report) if report["rows"] else say(f"No rows were served since {report['since']}.")
        if len(report.get("series", ())) > 1:
            say("")
            print_items(["start", "rows", "drifted"], report["series"])
        print_warnings(report["warnings"])
    if check and report["drifted"]:
        raise typer.Exit(FOUND)


def _print_diff(found: dict[str, Any], old: str, new: str) -> None:
    from featurizers.compare.diff import each_change

    if found["same_outputs"]:
        say("The versions are identical." if found["identical"] else "The versions give the same features.")
    for part, noun in (("inputs", "Inputs"), ("steps", "Steps"), ("outputs", "Features")):
        for verb in ("added", "removed"):
            if names := found[part][verb]:
                say(f"{noun} {verb} ({len(names):,}): {figure(names, most=20)}")
        if found[part]["reordered"]:
            say(f"{noun} come in another order.")
    if names := found["outputs"]["changed"]:
        say(f"Features with the same name and another meaning ({len(names):,}): {figure(names, most=20)}")
    if changes := [*each_change(found, learned=False), *each_change(found, learned=True)]:
        say("")
        rows = ([owner, change["key"], *figures_apart(change)] for owner, change in changes[:_SHOWN_LINES])
        print_table(["of", "what", old, new], rows)
        _say_cut(len(changes))


def _print_drift(report: dict[str, Any]) -> None:
    columns, drifted = report["columns"], report["drifted"]
    verdict = "Too few rows to tell" if report["too_few_rows"] else "No column drifted"
    if drifted:
        verdict = f"{len(drifted):,} of {counted(len(columns), 'column')} drifted"
    say(f"{verdict}, in {counted(report['rows'], 'row')} against {report['training_rows']:,} in training.")
    say("")
    header = ["column", "drifted", "psi", "missing", "in training", "out of range", "unseen"]
    print_table(header, _drift_rows(report))
    _say_cut(len(columns))


def _drift_rows(report: dict[str, Any]) -> Iterator[list[Any]]:
    from featurizers.compare.drift import rates, worst_first

    for name, column in worst_first(report["columns"])[:_SHOWN_LINES]:
        psi = None if column["psi"] is None else f"{column['psi']:.3f}"
        yield [
            name,
            "ignored" if column["ignored"] else column["reasons"] or "no",
            psi,
            *map(percent, rates(column)),
        ]


def _say_cut(lines: int) -> None:
    if lines > _SHOWN_LINES:
        say(f"And {lines - _SHOWN_LINES:,} more, which --json lists.")
