"""The commands that look at versions and move them about: list, show, export, import and steps."""

from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
import typer
import yaml

from featurizers.errors import FeaturizerError, InvalidSpec, nearest_hint
from featurizers.steps import describe_kinds

from . import sources
from .display import friendly, print_items, print_json, print_table, print_warnings, say

_SHOWN_NAMES = 40


@friendly
def list_featurizers(
    name: Annotated[str | None, typer.Argument(help="List this featurizer's versions.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="KEY[=VALUE]", help="Only with this tag. Repeat it for more.")
    ] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """List the server's featurizers, or the versions of one."""
    with sources.connect(url, api_key) as client:
        items = client.featurizers(tag=tag) if name is None else client.versions(name, tag=tag)
    if as_json:
        return print_json(items)
    if name is not None:
        keys = ["version", "aliases", "rows", "feature_count", "fingerprint", "created_at", "description"]
        for each in items:
            each.update(fingerprint=each["fingerprint"][:12], tags=_tags(each))
        return print_items([*keys, "tags"], items)
    for each in items:
        each["aliases"] = [f"{alias}={number}" for alias, number in each["aliases"].items()]
    return print_items(["name", "latest_version", "version_count", "aliases", "updated_at"], items)


@friendly
def show(
    version: sources.VersionSource,
    part: Annotated[
        Literal["spec", "parameters", "schema", "sources"] | None,
        typer.Argument(
            help="Just the spec (as YAML), what the steps learned, the input's JSON Schema, or each feature's inputs."
        ),
    ] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Show a version: its inputs, steps and features."""
    if sources.is_file(version):
        runtime, _ = sources.load_runtime(version, url, api_key)
        document = runtime.version.parameters() if part == "parameters" else runtime.document()
    else:
        with sources.connect(url, api_key) as client:
            remote = client.get(version)
            document, version = remote.parameters() if part == "parameters" else remote.document, remote.ref
    if part == "spec":
        # Without the dataset's id, it can be edited and given to `fit --spec`.
        spec = {
            key: value for key, value in document["spec"].items() if key != "dataset" and value is not None
        }
        return print_json(spec) if as_json else typer.echo(yaml.safe_dump(spec, sort_keys=False), nl=False)
    if part == "sources":
        return _print_sources(document.get("feature_sources"), as_json)
    if part is not None or as_json:
        return print_json(document["input_schema"] if part == "schema" else document)
    return _print_summary(version, document)


@friendly
def export(
    ref: Annotated[str, typer.Argument(help="A ref on the server, such as wine@production.")],
    file: Annotated[Path | None, typer.Argument(help="Left out: NAME-VERSION.safetensors.")] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Write a version as one file, which works without the service."""
    with sources.connect(url, api_key) as client:
        remote = client.get(ref)
        file = file or Path(f"{remote.name}-{remote.version}.safetensors")
        remote.export(file)
    facts = {"featurizer": remote.name, "version": remote.version, "fingerprint": remote.fingerprint}
    print_json({**facts, "file": str(file)}) if as_json else say(f"Wrote {remote.ref} to {file}")


@friendly
def import_version(
    name: sources.Name,
    file: Annotated[Path, typer.Argument(help="A file from export, fit --output or Featurizer.save.")],
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """Store a file on the server as a featurizer's next version."""
    with sources.connect(url, api_key) as client:
        remote = client.import_version(name, file)
    print_json(remote.document) if as_json else say(f"Imported {file} as {remote.ref}")


@friendly
def steps(
    context: typer.Context,
    kind: Annotated[str | None, typer.Argument(help="Show this kind's parameters and an example.")] = None,
    as_json: sources.AsJson = False,
    url: sources.Url = None,
    api_key: sources.ApiKey = None,
) -> None:
    """List the kinds of step: those installed here, or the server's if --url is given."""
    if sources.was_typed(context, "url"):
        with sources.connect(url, api_key) as client:
            items = client.steps()
    else:
        items = describe_kinds()
    by_kind = {each["kind"]: each for each in items}
    if kind is None:
        rows = ([name, each["family"], each["summary"]] for name, each in by_kind.items())
        return print_json(items) if as_json else print_table(["kind", "family", "what it does"], rows)
    if kind not in by_kind:
        raise InvalidSpec(f"There is no step of kind {kind!r}.{nearest_hint(kind, by_kind)}")
    return print_json(by_kind[kind]) if as_json else _print_kind(by_kind[kind])


def _print_summary(label: str, document: dict[str, Any]) -> None:
    spec, features = document["spec"], document["features"]
    facts = {
        "Version": label,
        "Aliases": ", ".join(document.get("aliases", [])),
        "Tags": _tags(document),
        "Fingerprint": document["fingerprint"],
        "Created": document.get("created_at"),
        "Description": spec["description"],
        "Training rows": f"{document['rows']:,}",
        "Target": spec["target"] and f"{spec['target']} ({spec['task']})",
        f"Inputs ({len(document['inputs']):,})": _some(
            [f"{each['name']} ({each['type']})" for each in document["inputs"]]
        ),
        f"Features ({len(features):,}{', sparse' * document['sparse']})": _some(features),
        "Inputs that no feature depends on": _some(document.get("unused_inputs", [])),
        "Unused columns": _some(document["unused_columns"]),
    }
    for title, value in facts.items():
        if value:
            say(f"{title}: {value}")
    say("")
    print_table(
        ["step", "kind", "columns"],
        ([each["name"], each["kind"], _some(each["columns"])] for each in spec["steps"]),
    )
    print_warnings(document["warnings"])


def _print_sources(found: dict[str, list[str]] | None, as_json: bool) -> None:
    if found is None:
        raise FeaturizerError(
            "The version's document does not list its sources: they are too many, or the key lacks the read scope. "
            "In Python, read `feature_sources` of the exported file."
        )
    rows = ([name, _some(inputs)] for name, inputs in found.items())
    print_json(found) if as_json else print_table(["feature", "inputs"], rows)


def _tags(document: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in document.get("tags", {}).items())


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
    return ", ".join(names[:_SHOWN_NAMES]) + more


def _print_kind(item: dict[str, Any]) -> None:
    schema, rows = item["schema"], []
    for name, field in schema["properties"].items():
        default = "required" if name in schema.get("required", ()) else _compact(field.get("default"))
        choices = [choice for each in field.get("anyOf", [field]) for choice in each.get("enum", ())]
        if name != "kind":
            rows.append([name, default, choices, field.get("description")])
    say(f"{item['kind']}: {item['summary']}")
    say("")
    print_table(["parameter", "default", "choices", "meaning"], rows)
    say("")
    say(f"Example: {_compact(item['example'])}")


def _compact(value: Any) -> str:
    return orjson.dumps(value).decode()
