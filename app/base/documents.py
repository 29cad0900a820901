"""Specs and other small documents, written as JSON or YAML."""

import json
import re
from typing import Any

import msgspec
import orjson
import yaml

from featurizers.errors import FeaturizerError, InvalidSpec, UnreadableInput

from .settings import Settings

_MOST_YAML_NODES = 200_000  # with aliases written out
_JSON_START = re.compile(rb'[\s[]*(\{\s*("|$)|$)')
_YAML = "tag:yaml.org,2002:"
_NEVER_BLANK = ("steps", "columns")  # a blank would silently stand for "choose them for me"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Only what JSON has is typed, so that a column named `no`, `010` or `2024-01-01` stays that name."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def flatten_mapping(self, node: Any) -> None:
        if not hasattr(node, "checked"):  # once merged, it holds overridden keys twice by right
            node.checked = True
            _check_yaml_keys(node)
        super().flatten_mapping(node)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Also quotes the names that only `_Loader` would take for numbers, such as `1e3`."""


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    for _each in (_Loader, _Dumper):
        _each.add_implicit_resolver(_YAML + _tag, re.compile(f"({_pattern})$"), None)


def write_yaml(document: Any) -> str:
    """YAML that `parse_document` reads back as it was.

    >>> print(write_yaml({"ignore": ["no", "1e3", "größe"]}), end="")
    ignore: ['no', '1e3', größe]
    """
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def parse_document(text: bytes | str, settings: Settings, what: str = "The body") -> Any:
    """Plain JSON values, from JSON or YAML, within the limits on size and depth."""
    data = text.encode() if isinstance(text, str) else text.removeprefix(b"\xef\xbb\xbf")
    settings.check("max_spec_bytes", len(data), what)
    try:
        document, is_json = orjson.loads(data), True
    except orjson.JSONDecodeError as error:
        if re.search("recursion|depth", error.msg):
            settings.check("max_json_depth", len(data), f"The nesting of {what.lower()}")
        _refuse_broken_json(data, error, what)
        document, is_json = _parse_yaml(data, settings, what), False
    level, depth = [document], 0
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        settings.check("max_json_depth", depth, f"The nesting of {what.lower()}")
        level = [child for each in level for child in (each.values() if isinstance(each, dict) else each)]
    if is_json:  # orjson keeps the last of two equal keys, and has no hook
        json.loads(data, object_pairs_hook=_check_json_keys, parse_int=str)
    return document


def parse_object(text: bytes | str, settings: Settings, what: str = "The body") -> dict[str, Any]:
    document = parse_document(text, settings, what)
    if not isinstance(document, dict):
        raise InvalidSpec(
            f"{what} must be a JSON or YAML object. With curl, put @ before a file's name; "
            "a table goes in -F file=@data.csv."
        )
    return document


def split_rows(body: bytes, settings: Settings) -> tuple[dict[str, Any], bytes | None]:
    """A fit request's spec, and its `rows` as JSON: there can be many, and they are the reader's to judge."""
    members: Any = None
    try:
        members = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        try:
            loose = json.loads(body)  # only the standard library reads a bare NaN
        except RecursionError:
            loose = None
        except ValueError as error:
            _refuse_broken_json(body, error, "The body")
            loose = None
        if isinstance(loose, dict) and "rows" in loose:
            rows = json.dumps(loose.pop("rows")).encode()
            return parse_object(json.dumps(loose), settings), rows
    if members is not None and "rows" in members:
        rows = bytes(members.pop("rows"))
        return parse_object(msgspec.json.encode(members), settings), None if rows == b"null" else rows
    spec = parse_object(body, settings)
    written = spec.pop("rows", None)
    return spec, None if written is None else orjson.dumps(written)


def _refuse_broken_json(data: bytes, error: ValueError, what: str) -> None:
    """YAML would make something of most broken JSON, and not what was meant."""
    if _JSON_START.match(data[:2000]):
        raise UnreadableInput(f"{what} is not valid JSON: {error}.") from None


def _given_twice(key: str, where: str = "") -> InvalidSpec:
    return InvalidSpec(f"{where}The key {key[:80]!r} is given twice. Keep one of the two.")


def _check_json_keys(members: list[tuple[str, Any]]) -> None:
    seen = set()
    for key, _ in members:
        if key in seen:
            raise _given_twice(key)
        seen.add(key)


def _check_yaml_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, value in mapping.value:
        if not isinstance(key, yaml.ScalarNode) or key.tag == f"{_YAML}merge":
            continue
        where = f"Line {key.start_mark.line + 1}: "
        if key.value in seen:
            raise _given_twice(key.value, where)
        seen.add(key.value)
        if key.value in _NEVER_BLANK and value.tag == f"{_YAML}null" and not value.value:
            advice = "List them, or remove the key to have them chosen from the data."
            raise InvalidSpec(f"{where}`{key.value}:` is empty. {advice}")


def _parse_yaml(data: bytes, settings: Settings, what: str) -> Any:
    try:
        _check_yaml_size(data, settings, what)
        loaded = yaml.load(data, _Loader)
        return orjson.loads(orjson.dumps(loaded, option=orjson.OPT_NON_STR_KEYS))
    except (yaml.YAMLError, orjson.JSONEncodeError, RecursionError) as error:
        reason = " ".join(str(error).split())[:300]
        if "nesting depth" in reason:  # the parser's own, far higher limit
            settings.check("max_json_depth", len(data), f"The nesting of {what.lower()}")
    except FeaturizerError:
        raise
    except (ValueError, LookupError, AttributeError):
        reason = "a value does not fit its tag"
    raise UnreadableInput(f"{what} is neither JSON nor plain YAML: {reason}.")


def _check_yaml_size(data: bytes, settings: Settings, what: str) -> None:
    """Count before anything is built: a few aliases of aliases can stand for billions of values."""
    nodes = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for each in yaml.parse(data, _Loader):
        if isinstance(each, yaml.AliasEvent):
            more = anchored.get(each.anchor, (0, 0))
            nodes, characters = nodes + more[0], characters + more[1]
        elif isinstance(each, yaml.ScalarEvent):
            anchored[each.anchor] = (1, len(each.value))
            nodes, characters = nodes + 1, characters + len(each.value)
        elif isinstance(each, yaml.CollectionStartEvent):
            opened.append((each.anchor, nodes, characters))
            nodes += 1
            settings.check("max_json_depth", len(opened), f"The nesting of {what.lower()}")
        elif isinstance(each, yaml.CollectionEndEvent):
            anchor, nodes_before, characters_before = opened.pop()
            anchored[anchor] = (nodes - nodes_before, characters - characters_before)
        settings.check("max_spec_bytes", characters, f"{what}, with its aliases written out,")
        if nodes > _MOST_YAML_NODES:
            detail = f"{what} has over {_MOST_YAML_NODES:,} YAML values, counting aliases. Write it as JSON."
            raise InvalidSpec(detail, code="limit_exceeded")
