"""The Open Inference Protocol's tensors, as JSON or binary, turned into columns and made from features."""

import json
import math
from base64 import b64decode
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from featurizers.core.blocks import Floats
from featurizers.core.limits import Limits
from featurizers.core.table import Input
from featurizers.errors import Fault, InvalidData, InvalidSpec, UnreadableInput, nearest_hint
from featurizers.formats.cells.values import clean, shown
from featurizers.formats.options import DEFAULT_OPTIONS, ReadOptions
from featurizers.formats.sources import Context, Source, open_source
from featurizers.formats.sources.base import match_names
from featurizers.formats.sources.memory import Columns
from featurizers.formats.sources.text.json_rows import check_json
from featurizers.versions.runtime import Runtime

ALL_FEATURES = "features"
_MOST_DIMENSIONS = 16
_PLAIN_CONTENT = ("np", "pd", "str", "datetime")  # MLServer's content types that leave the values as they are
_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("u1"),
    "BF16": np.dtype("<u2"),
    **{f"FP{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
    **{f"INT{bits}": np.dtype(f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": np.dtype(f"<u{bits // 8}") for bits in (8, 16, 32, 64)},
}


class Tensor(NamedTuple):
    name: str
    shape: list[int]
    is_text: bool
    cells: Any  # a list or an array, in row-major order

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])

    def rows(self) -> Any:
        if isinstance(self.cells, np.ndarray):
            return self.cells.reshape(self.shape[0], self.width)
        return [self.cells[row * self.width : (row + 1) * self.width] for row in range(self.shape[0])]


class Inference:
    """A decoded request. A version's reader opens it as it opens any other table."""

    def __init__(self, body: bytes, json_length: str | None, runtime: Runtime, limits: Limits) -> None:
        head, binary = _split(body, json_length)
        document = _parse(head, limits)
        self.id = document.get("id")
        if not isinstance(self.id, str | None):
            raise InvalidSpec("`id` must be a string.")
        self.parameters = _parameters(document)
        self.outputs = _objects(document.get("outputs") or [], "outputs")
        inputs = _objects(document.get("inputs"), "inputs")
        limits.check("max_columns", len(inputs), "The number of input tensors")
        self._tensors = _decode(inputs, binary, self.parameters.get("content_type") == "base64")
        self._read_as, self._limits = runtime.version.read_as, limits
        self.rows = self._tensors[0].shape[0]
        if len(body) > limits.max_row_bytes and self.rows:
            limits.check("max_row_bytes", int(np.max(sum(map(_row_bytes, self._tensors)))), "A row")

    def as_source(self, inputs: Sequence[Input], carry: Sequence[str], read: ReadOptions) -> Source:
        context = Context(read, self._limits, None, inputs, self._read_as, carry, "max_transform_bytes")
        names = [tensor.name for tensor in self._tensors]
        found = match_names([column.name for column in inputs], names)
        if len(names) == 1 and "width" in self._read_as and not any(found) and self.rows:
            return open_source(self._tensors[0].rows(), context)  # the version was fitted on a matrix
        vectors = {name for name, column in zip(found, inputs, strict=True) if column.type == "vector"}

        def column(position: int) -> Any:
            tensor = self._tensors[position]
            listed = tensor.name in vectors and len(tensor.shape) > 1 and not tensor.is_text
            return tensor.rows() if listed or tensor.width != 1 else tensor.cells

        return Columns(context, {"format": "tensors"}, names, self.rows, column)

    def reply(self, head: dict[str, Any], features: Floats, names: list[str]) -> tuple[bytes, int | None]:
        """The body, and the length of its JSON if binary tensors follow that."""
        outputs, chunks = [], []
        for name, values, binary in self._wanted(features, names):
            output: dict[str, Any] = {"name": name, "datatype": "FP64", "shape": values.shape}
            if binary:
                chunks.append(values.astype("<f8", copy=False).tobytes())
                output["parameters"] = {"binary_data_size": values.nbytes}
            else:
                output["data"] = values.ravel()
            outputs.append(output)
        if self.id is not None:
            head = {**head, "id": self.id.encode(errors="replace").decode()}
        text = orjson.dumps({**head, "outputs": outputs}, option=orjson.OPT_SERIALIZE_NUMPY)
        return b"".join([text, *chunks]), len(text) if chunks else None

    def _wanted(self, features: Floats, names: list[str]) -> list[tuple[str, Floats, bool]]:
        by_feature = self.parameters.get("content_type") == "pd"
        all_binary = self.parameters.get("binary_data_output") is True
        asked = self.outputs or [{"name": name} for name in (names if by_feature else [ALL_FEATURES])]
        positions: dict[str, int] = {}
        wanted: dict[str, tuple[str, Floats, bool]] = {}
        for output in asked:
            name, parameters = output["name"], _parameters(output)
            if parameters.get("classification") or "shared_memory_region" in parameters:
                raise InvalidSpec(
                    f"Output {shown(name)}: classification and shared memory are not supported."
                )
            if name == ALL_FEATURES and not (by_feature and name in names):
                values = features
            else:
                positions = positions or {each: at for at, each in enumerate(names)}
                if name not in positions:
                    hint = (
                        nearest_hint(name, names) or f" Ask for {ALL_FEATURES!r}, or for a feature by name."
                    )
                    raise InvalidSpec(f"There is no output {shown(name)}.{hint}")
                values = features[:, positions[name], None]
            wanted[name] = name, values, parameters.get("binary_data", all_binary) is True
        return list(wanted.values())


def describe_input(column: Input) -> dict[str, Any]:
    """As model metadata lists it. Rows of unequal length fit no tensor, so each is sent as text: "[1, 2]"."""
    numeric = column.type == "number" or column.length is not None
    datatype = "FP64" if numeric else "BOOL" if column.type == "boolean" else "BYTES"
    return {"name": column.name, "datatype": datatype, "shape": [-1, column.width]}


def _split(body: bytes, json_length: str | None) -> tuple[bytes, memoryview]:
    if json_length is None:
        return body, memoryview(b"")
    if not (json_length.isdecimal() and len(json_length) < 19 and int(json_length) <= len(body)):
        raise UnreadableInput("Inference-Header-Content-Length must be the length of the body's JSON part.")
    return body[: int(json_length)], memoryview(body)[int(json_length) :]


def _parse(text: bytes, limits: Limits) -> dict[str, Any]:
    check_json(text, Context(DEFAULT_OPTIONS, limits, byte_limit="max_transform_bytes"))
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            document = json.loads(text.decode())  # tritonclient writes a bare NaN
        except ValueError as error:
            advice = "Binary tensors need the header Inference-Header-Content-Length."
            raise UnreadableInput(f"The body is not JSON ({str(error)[:120]}). {advice}") from None
    if not isinstance(document, dict) or not document.get("inputs"):
        raise InvalidSpec('Send {"inputs": [{"name", "datatype", "shape", "data"}, ...]}, a tensor a column.')
    return document


def _objects(value: Any, key: str) -> list[dict[str, Any]]:
    if not (
        isinstance(value, list)
        and all(type(each) is dict and type(each.get("name")) is str for each in value)
    ):
        raise InvalidSpec(f"`{key}` must be a list of objects, each with a `name`.")
    return value


def _parameters(holder: dict[str, Any]) -> dict[str, Any]:
    parameters = holder.get("parameters") or {}
    if not isinstance(parameters, dict):
        raise InvalidSpec("`parameters` must be an object.")
    return parameters


def _wrong(name: str, what: str) -> InvalidData:
    detail = f"Tensor {shown(name)} {what}."
    return InvalidData(detail, code="invalid_tensor", errors=[Fault(detail=detail, column=name[:100])])


def _decode(inputs: list[dict[str, Any]], binary: memoryview, all_base64: bool) -> list[Tensor]:
    tensors: list[Tensor] = []
    for each in inputs:
        name, shape, datatype = clean(each["name"]), each.get("shape"), each.get("datatype")
        if not (isinstance(datatype, str) and (datatype == "BYTES" or datatype in _DTYPES)):
            raise _wrong(name, f"has the datatype {shown(datatype)}. Use BYTES or {', '.join(_DTYPES)}")
        if not _is_shape(shape):
            raise _wrong(name, f"has the shape {shown(shape)}. Use [rows], [rows, 1] or [rows, length]")
        assert isinstance(shape, list)
        size = _parameters(each).get("binary_data_size")
        if size is None:
            cells = _flat(name, each.get("data"), len(shape))
        elif type(size) is int and 0 <= size <= len(binary):
            cells, binary = _from_bytes(name, binary[:size], datatype), binary[size:]
        else:
            raise _wrong(name, f"has a binary_data_size of {shown(size)}, and {len(binary)} bytes are left")
        if len(cells) != math.prod(shape):
            raise _wrong(name, f"has {len(cells)} values, but its shape {shape} holds {math.prod(shape)}")
        if tensors and shape[0] != tensors[0].shape[0]:
            raise _wrong(name, f"has {shape[0]} rows, but {shown(tensors[0].name)} has {tensors[0].shape[0]}")
        default = "base64" if all_base64 and datatype == "BYTES" else "np"
        content_type = _parameters(each).get("content_type") or default
        if content_type == "base64":
            cells = _from_base64(name, cells)
        elif content_type not in _PLAIN_CONTENT:
            raise _wrong(
                name, f"has the content_type {shown(content_type)}. Use base64 or {', '.join(_PLAIN_CONTENT)}"
            )
        tensors.append(Tensor(name, shape, datatype == "BYTES", cells))
    if len(binary):
        raise UnreadableInput(f"{len(binary)} bytes follow the last tensor. Check each binary_data_size.")
    return tensors


def _is_shape(shape: Any) -> bool:
    """Rows of no values are refused: any number of them would fit in an empty body."""
    if not (isinstance(shape, list) and 0 < len(shape) <= _MOST_DIMENSIONS and {*map(type, shape)} == {int}):
        return False
    return shape[0] >= 0 and min(shape[1:], default=1) > 0 and math.prod(shape[1:]) < 2**31


def _flat(name: str, data: Any, dimensions: int) -> list[Any]:
    """The protocol lets `data` be flat, or nested as the shape is."""
    if not isinstance(data, list):
        raise _wrong(name, "needs a list as `data`, or the parameter binary_data_size")
    cells: list[Any] = data
    for _ in range(dimensions - 1):
        if not (cells and isinstance(cells[0], list)):
            break
        if not all(isinstance(row, list) and len(row) == len(cells[0]) for row in cells):
            raise _wrong(name, 'has rows of unequal length. Send such lists as BYTES: "[1, 2]"')
        cells = [cell for row in cells for cell in row]
    return cells


def _from_bytes(name: str, raw: memoryview, datatype: str) -> Any:
    if datatype == "BYTES":
        return _strings(name, raw)
    if len(raw) % _DTYPES[datatype].itemsize:
        raise _wrong(name, f"has {len(raw)} bytes, which is no whole number of {datatype} values")
    values = np.frombuffer(raw, _DTYPES[datatype]).copy()  # a view would not be aligned
    if datatype == "BF16":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values != 0 if datatype == "BOOL" else values


def _strings(name: str, raw: memoryview) -> list[str]:
    """Each comes after its length, in four bytes."""
    strings: list[str] = []
    end = 0
    while end < len(raw):
        start = end + 4
        end = start + int.from_bytes(raw[end:start], "little")
        if end > len(raw):
            raise _wrong(name, f"ends in the middle of string {len(strings)}")
        try:
            strings.append(str(raw[start:end], "utf-8"))
        except UnicodeDecodeError:
            raise _wrong(name, f"has bytes that are not UTF-8 in string {len(strings)}") from None
    return strings


def _from_base64(name: str, cells: Any) -> list[str | None]:
    strings: list[str | None] = []
    for cell in cells:
        try:
            # Encoders for mail break their lines.
            strings.append(None if cell is None else b64decode("".join(cell.split()), validate=True).decode())
        except (ValueError, AttributeError):
            what = f"has the content_type base64, but value {len(strings)} is not UTF-8 text in base64"
            raise _wrong(name, what) from None
    return strings


def _row_bytes(tensor: Tensor) -> Any:
    if isinstance(tensor.cells, np.ndarray):
        return 8 * tensor.width
    sizes = np.array([len(cell) if isinstance(cell, str | list) else 8 for cell in tensor.cells])
    return sizes.reshape(tensor.shape[0], tensor.width).sum(axis=1)
