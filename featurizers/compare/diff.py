"""What changed from one version to another."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..versions.runtime import Runtime
from .changed_features import changed_features

_SHOWN_VALUES = 200  # a parameter with more values is reported by its size
_NOT_OPTIONS = {"steps", "dataset", "description"}
_NOT_LEARNED = {"name", "kind", "rows", "sampled", "sample_size", "columns"}


def diff_versions(before: Runtime, after: Runtime) -> dict[str, Any]:
    """The differences as plain JSON. Whatever is the same is left out."""
    old, new = before.version, after.version
    specs = old.resolved_spec(), new.resolved_spec()
    outputs = {
        **_names(before.feature_names, after.feature_names),
        "changed": changed_features(old, new),
    }
    inputs = [[column.model_dump(mode="json") for column in each.inputs] for each in (old, new)]
    return {
        "identical": before.fingerprint == after.fingerprint,
        "same_outputs": not any(outputs.values()),
        "inputs": _named_items(*inputs),
        "outputs": outputs,
        "steps": _named_items(specs[0]["steps"], specs[1]["steps"]),
        "options": list(_changes(_without(specs[0], _NOT_OPTIONS), _without(specs[1], _NOT_OPTIONS))),
        "parameters": list(_learned(old.parameters()["steps"], new.parameters()["steps"])),
    }


def each_change(diff: Mapping[str, Any], *, learned: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """A diff's changes of what was learned, or else of what was set, each with what it belongs to."""
    if learned:
        for change in diff["parameters"]:
            yield change["step"] + ("" if change["column"] is None else f": {change['column']}"), change
        return
    yield from (("the spec", change) for change in diff["options"])
    for part, noun in (("inputs", "input"), ("steps", "step")):
        yield from ((f"{noun} {change['name']}", change) for change in diff[part]["changed"])


def _names(before: Sequence[str], after: Sequence[str]) -> dict[str, Any]:
    old, new = set(before), set(after)
    return {
        "added": [name for name in after if name not in old],
        "removed": [name for name in before if name not in new],
        "reordered": [name for name in before if name in new] != [name for name in after if name in old],
    }


def _named_items(before: Sequence[dict[str, Any]], after: Sequence[dict[str, Any]]) -> dict[str, Any]:
    old, new = _by_name(before), _by_name(after)
    changed = [
        {"name": name, **change} for name in new if name in old for change in _changes(old[name], new[name])
    ]
    return {**_names(list(old), list(new)), "changed": changed}


def _learned(before: Sequence[dict[str, Any]], after: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Changes in what the steps of the same name and kind learned, about the columns that both have."""
    earlier = _by_name(before)
    for new in after:
        old = earlier.get(new["name"])
        if old is None or old["kind"] != new["kind"]:
            continue
        pairs = [(None, _without(old, _NOT_LEARNED), _without(new, _NOT_LEARNED))]
        pairs += [(name, old["columns"].get(name, each), each) for name, each in new["columns"].items()]
        for column, was, now in pairs:
            yield from ({"step": new["name"], "column": column, **change} for change in _changes(was, now))


def _changes(before: Any, after: Any, key: str | None = None) -> Iterator[dict[str, Any]]:
    """One entry for each value that differs. The keys of nested objects are joined by a slash."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for name in {**after, **before}:
            yield from _changes(before.get(name), after.get(name), name if key is None else f"{key}/{name}")
        return
    change: dict[str, Any] = {"key": key}
    if max(_size(before), _size(after)) <= _SHOWN_VALUES:
        change.update(before=before, after=after)
    else:
        change.update(values_before=_size(before), values_after=_size(after))
    names = _names_in(before), _names_in(after)
    if names[0] is not None and names[1] is not None and any(names):
        change.update(_names(names[0], names[1]))
    yield change


def _names_in(value: Any) -> list[str] | None:
    """The entries of a list of names, or of a list of records about features."""
    if not isinstance(value, list):
        return None
    names = [each.get("feature") if isinstance(each, dict) else each for each in value]
    strings = [name for name in names if isinstance(name, str)]
    return strings if len(strings) == len(names) else None


def _size(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(_size, value)) if isinstance(value, list) else 1


def _by_name(items: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {item["name"]: item for item in items}


def _without(mapping: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
