"""JSON documents in the shapes that pandas and MLflow write, and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import msgspec
import numpy as np

from ....core.limits import MIB, Limits
from ....errors import InvalidData
from ...cells.values import shown
from ..base import Context, DatasetReference, Source
from ..content import TextContent, unreadable
from ..memory import open_list, open_mapping, open_rows
from ..records import Records
from .json_chunks import loads_in_chunks
from .plain_text import not_a_table

_WRAPPERS = ("rows", "dataframe_split", "dataframe_records", "instances", "inputs", "data", "records")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = np.zeros(256, dtype=np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_SHAPES = 'Send {"rows": [{...}, ...]}, a list of records, or {"columns": [...], "data": [[...], ...]}.'


def check_depth(text: bytes, limits: Limits) -> None:
    """Refuse JSON that nests too deeply, before a parser recurses into it."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    parts = (text[start : start + MIB].translate(None, _NOT_STRUCTURE) for start in range(0, len(text), MIB))
    structure = b"".join(part.replace(b'""', b"") for part in parts)
    if len(structure) <= limits.max_json_depth:
        return
    depth = quotes = 0
    for start in range(0, len(structure), MIB):
        symbols = np.frombuffer(structure[start : start + MIB], np.uint8)
        seen = quotes + np.cumsum(symbols == ord('"'))
        depths = depth + np.cumsum(_STEPS[symbols] * (seen % 2 == 0))
        limits.check("max_json_depth", int(depths.max()), "The nesting of the JSON")
        depth, quotes = depths[-1], seen[-1]


def check_json(text: bytes, context: Context) -> None:
    # As Python objects, a document of tiny values takes many times its size.
    if len(text) > 16 * MIB:
        parsed = 32 * text.count(b",") + 64 * (text.count(b"{") + text.count(b"["))
        if parsed > 1024 * MIB:
            context.check_document(parsed // 4, "With so many small values, the decoded JSON")
    check_depth(text, context.limits)


def open_json_body(body: bytes, context: Context) -> Source | None:
    """The quick way in for a transform's body, if it is one document of strict JSON."""
    if context.inputs is None or not body.startswith((b"{", b"[")) or context.options.encoding:
        return None
    context.check_bytes(len(body), "The input")
    check_json(body, context)
    try:
        document = loads_in_chunks(body, msgspec.json.decode)  # orjson would round codes beyond 64 bits
    except ValueError:
        return None
    return _open_document(document, len(body), context)


def open_json(text: TextContent) -> Source:
    context = text.context
    if _has_lines(text):
        read_as = {"format": "json_lines", "encoding": text.encoding}
        source: Source = Records(context, read_as, lambda: _read_lines(text))
    else:
        text.content.check_document()
        data = b"".join(text.chunks(4 * MIB))
        check_json(data, context)
        laid_out = b"\n" in data[:4096].strip()
        source = _open_document(_parse(data, context.inputs is None), len(data), context, laid_out)
        source.read_as["encoding"] = text.encoding
    source.warnings, source.position = text.warnings, text.content.position
    return source


def _has_lines(text: TextContent) -> bool:
    """Whether the first line is a whole value, and another follows it."""
    head = b""
    for chunk in text.chunks(MIB):
        head += chunk
        first, _, rest = head.lstrip().replace(b"\r", b"\n").partition(b"\n")
        if rest.strip():
            check_depth(first, text.context.limits)
            try:
                return isinstance(json.loads(first), dict | list)
            except ValueError:
                return False
        if len(head) > text.context.limits.max_row_bytes:
            break
    return False


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidData(f"An object has the key {shown(key)} more than once.", code="duplicate_column")
    return record


def _parse(data: bytes, strict_keys: bool, first_line: int = 1) -> Any:
    """The standard library's parser takes NaN and integers of any length, and knows where it stopped."""
    hook = _distinct_keys if strict_keys else None
    try:
        return loads_in_chunks(data, lambda text: json.loads(text.decode(), object_pairs_hook=hook))
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise unreadable(f"Invalid JSON at line {line}, column {error.colno}: {error.msg}.", line) from None
    except InvalidData:
        raise
    except ValueError:
        raise unreadable("The JSON has an integer of thousands of digits. Send it as a string.") from None


def _read_lines(text: TextContent) -> Iterator[list[Any]]:
    limits, decode = text.context.limits, msgspec.json.Decoder().decode
    number, rest = 1, b""

    def records(lines: list[bytes]) -> Iterator[Any]:
        for position, line in enumerate(lines, number):
            if len(line) > limits.max_row_bytes:
                limits.check("max_row_bytes", len(line), f"Line {position}")
            if line.count(b"[") + line.count(b"{") > limits.max_json_depth:
                check_depth(line, limits)
            if line.strip():
                try:
                    yield decode(line)
                except ValueError:
                    yield _parse(line.rstrip(), False, position)

    chunks = text.chunks(4 * MIB)
    for chunk, following in pairwise(chain(chunks, [None])):
        lines = (rest + (chunk or b"")).splitlines(keepends=True)
        rest = lines.pop() if lines and following is not None else b""
        yield list(records(lines))
        number += len(lines)
        limits.check("max_row_bytes", len(rest), f"Line {number}")


def _open_document(document: Any, size: int, context: Context, laid_out: bool = False) -> Source:
    """`laid_out` over several lines, a lone object is a file of settings and no line of JSON Lines."""
    read_as = {"format": "json"}
    inputs = {column.name for column in context.inputs or ()}
    if isinstance(document, dict):
        named = document.get("dataset")
        if inputs and isinstance(named, str) and ("dataset" not in inputs or len(inputs) > len(document)):
            if any(key in document for key in _WRAPPERS):
                raise InvalidData("The body has both `dataset` and rows. Send one of them.")
            raise DatasetReference(named)
        if context.inputs is None and _is_manifest(document):
            raise not_a_table(f"It describes one named thing, as a package.json does. {_SHAPES}")
        document = _without_unit_axes(document, context)
        if (values := _lone_tensor(document, inputs, context)) is not None:
            _check_row_sizes(values, size, context.limits)
            return open_mapping(dict.fromkeys(inputs, values), context, read_as)
        document = _unwrapped(document, inputs)
    if isinstance(document, list):
        _check_row_sizes(document, size, context.limits)
        if context.inputs is None and _starts_with_names(document):
            return open_rows(document[0], document[1:], context, read_as)
        return open_list(document, context, read_as)
    if not isinstance(document, dict) or not document:
        raise InvalidData(f"The JSON is {shown(document)}, which is not a table. {_SHAPES}")
    if _is_split(document):
        header, rows = document["columns"], document["data"]
        if not (isinstance(header, list) and isinstance(rows, list) and {*map(type, header)} <= {str, int}):
            raise InvalidData("`columns` must be a list of names, and `data` a list of rows.")
        _check_row_sizes(rows, size, context.limits)
        return open_rows(header, rows, context, read_as)
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        return _open_indexed(document, context, read_as)
    if all(isinstance(value, list) for value in values):
        return open_mapping(document, context, read_as)
    if context.inputs is None and (laid_out or any(isinstance(value, dict) for value in values)):
        raise not_a_table(f"It is one JSON object, with no list of rows. {_SHAPES}")
    _check_row_sizes([document], size, context.limits)
    return open_list([document], context, read_as)


def _is_manifest(document: dict[str, Any]) -> bool:
    """It has a name and a version, and any records in it, such as its authors, are the smaller part."""
    if not all(isinstance(document.get(key), str) for key in ("name", "version")) or _is_split(document):
        return False
    if not document.keys().isdisjoint(_WRAPPERS):
        return False
    rows = sum(len(value) for value in document.values() if _is_records(value))
    return rows < len(document) + sum(len(value) for value in document.values() if isinstance(value, dict))


def _without_unit_axes(document: dict[str, Any], context: Context) -> dict[str, Any]:
    """MLflow's named tensors may have the shape [N, 1], which puts each cell in a list of its own."""
    key = "instances" if "instances" in document else "inputs"
    tensors, columns = document.get(key), context.inputs or ()
    if not tensors or any(column.name in document for column in columns):
        return document
    scalars = {column.name.casefold() for column in columns if column.type != "vector"}

    def bare(name: str, cell: Any) -> Any:
        return cell[0] if type(cell) is list and len(cell) == 1 and name.casefold() in scalars else cell

    if type(tensors) is dict and {*map(type, tensors.values())} == {list}:
        tensors = {name: [bare(name, cell) for cell in cells] for name, cells in tensors.items()}
    elif type(tensors) is list and {*map(type, tensors)} == {dict} and list in map(type, tensors[0].values()):
        tensors = [{name: bare(name, cell) for name, cell in row.items()} for row in tensors]
    return document | {key: tensors}


def _lone_tensor(document: dict[str, Any], inputs: set[str], context: Context) -> list[Any] | None:
    """MLflow's {"instances": [1.0, 2.0]} names no column, so it suits only a version with one input."""
    values = document.get("instances", document.get("inputs"))
    if len(inputs) != 1 or not inputs.isdisjoint(document) or not isinstance(values, list) or not values:
        return None
    if "width" in context.trained and (context.trained["width"] > 1 or isinstance(values[0], list)):
        return None  # the rows of a matrix
    return None if _is_records(values) else values


def _is_split(document: dict[str, Any]) -> bool:
    return "columns" in document and "data" in document


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _starts_with_names(rows: list[Any]) -> bool:
    return bool(rows) and isinstance(rows[0], list) and {*map(type, rows[0])} == {str}


def _unwrapped(document: dict[str, Any], inputs: set[str]) -> Any:
    if _is_split(document):
        return document
    for key in _WRAPPERS:
        if key not in document:
            continue
        value = document[key]
        if _is_records(value) or (len(document) == 1 and key not in inputs):
            return value
        if inputs and inputs.isdisjoint(document) and isinstance(value, dict | list):
            return value
    tables = [value for key, value in document.items() if _is_records(value)]
    return tables[0] if len(tables) == 1 and inputs.isdisjoint(document) else document


def _open_indexed(document: dict[str, Any], context: Context, read_as: dict[str, Any]) -> Source:
    """pandas' default, {column: {row: value}}, or its transpose."""
    first = next(iter(document.values()))
    by_row = all(key.isdigit() for key in document) and not all(key.isdigit() for key in first)
    if by_row or any(key in first for key in (column.name for column in context.inputs or ())):
        return open_list(list(document.values()), context, read_as)
    if any(column.keys() != first.keys() for column in document.values()):
        raise InvalidData(f"The JSON is an object of unlike objects, which is not a table. {_SHAPES}")
    columns = {name: [cells[row] for row in first] for name, cells in document.items()}
    return open_mapping(columns, context, read_as)


def _check_row_sizes(rows: Sequence[Any], size: int, limits: Limits) -> None:
    for position, row in enumerate(rows if size > limits.max_row_bytes else ()):
        try:
            length = len(msgspec.json.encode(row))
        except UnicodeError:  # half of a surrogate pair
            length = len(json.dumps(row))
        if length > limits.max_row_bytes:
            limits.check("max_row_bytes", length, f"Row {position}")
