"""Turns dataclasses of arrays into JSON that points into named tensors, and back."""

import math
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..errors import require
from ..step import learned_fields

Tensors = dict[str, NDArray[Any]]
T = TypeVar("T")


class TensorWriter:
    """All the arrays of one field share a tensor, so 30,000 columns do not make 30,000 of them."""

    def __init__(self) -> None:
        self._arrays: dict[str, list[NDArray[Any]]] = {}
        self._sizes: dict[str, int] = {}

    def encode(self, value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            return self._reference(value, path)
        if is_dataclass(value):
            return {name: self.encode(each, f"{path}.{name}") for name, each in learned_fields(value).items()}
        if isinstance(value, list | tuple):
            return [each if type(each) is str else self.encode(each, path) for each in value]
        if isinstance(value, dict):
            return {key: self.encode(each, path) for key, each in value.items()}
        return value.item() if isinstance(value, np.generic) else value

    def _reference(self, array: NDArray[Any], path: str) -> dict[str, Any]:
        # One integer width on every platform; and safetensors scrambles what is not C-contiguous.
        flat = array.astype(np.int64 if array.dtype.kind in "iu" else array.dtype, copy=False).ravel()
        arrays = self._arrays.setdefault(path, [])
        if arrays and arrays[0].dtype != flat.dtype:
            raise TypeError(f"The arrays of {path} differ in type.")
        start = self._sizes.get(path, 0)
        arrays.append(flat)
        self._sizes[path] = start + len(flat)
        return {"tensor": path, "start": start, "shape": list(array.shape)}

    def tensors(self) -> Tensors:
        return {path: np.concatenate(arrays) for path, arrays in self._arrays.items()}


def decode(encoded: Any, cls: type[T], tensors: Tensors) -> T:
    """Rebuild a value of `cls`, checking every type on the way. Its arrays are read-only."""
    checked: set[tuple[str, int]] = set()

    def array_of(annotation: Any, reference: dict[str, Any]) -> NDArray[Any]:
        start, shape = reference["start"], reference["shape"]
        require(min(start, *shape, 0) == 0, "array shapes are not negative")
        array = tensors[reference["tensor"]][start : start + math.prod(shape)].reshape(shape)
        if (typed := (reference["tensor"], id(annotation))) not in checked:
            checked.add(typed)
            (scalar,) = get_args(get_args(annotation)[-1])
            expected = np.generic if scalar is Any else getattr(scalar, "__origin__", scalar)
            require(np.issubdtype(array.dtype, expected), f"{reference['tensor']} holds {expected.__name__}")
        array.flags.writeable = False
        return array

    return msgspec.convert(encoded, cls, dec_hook=array_of)
