"""Turns dataclasses of arrays into JSON that points into named tensors, and back."""

import math
from collections.abc import Sequence
from dataclasses import is_dataclass
from itertools import accumulate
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
            return self._references([value], path)[0]
        if isinstance(value, list | tuple):
            if value and set(map(type, value)) == {np.ndarray}:
                return self._references(value, path)
            return [each if type(each) in (str, float) else self.encode(each, path) for each in value]
        if is_dataclass(value):
            return {name: self.encode(each, f"{path}.{name}") for name, each in learned_fields(value).items()}
        if isinstance(value, dict):
            return {key: self.encode(each, path) for key, each in value.items()}
        return value.item() if isinstance(value, np.generic) else value

    def _references(self, arrays: Sequence[NDArray[Any]], path: str) -> list[dict[str, Any]]:
        # One integer width on every platform; and safetensors scrambles what is not C-contiguous.
        types = {
            np.dtype(np.int64) if each.kind in "iu" else each for each in {array.dtype for array in arrays}
        }
        stored = self._arrays.setdefault(path, [])
        if len(types.union(each.dtype for each in stored[:1])) > 1:
            raise TypeError(f"The arrays of {path} differ in type.")
        stored.append(np.concatenate(arrays, axis=None, dtype=types.pop(), casting="unsafe"))
        *starts, self._sizes[path] = accumulate(
            (each.size for each in arrays), initial=self._sizes.get(path, 0)
        )
        return [
            {"tensor": path, "start": start, "shape": [*each.shape]}
            for start, each in zip(starts, arrays, strict=True)
        ]

    def tensors(self) -> Tensors:
        return {path: np.concatenate(arrays) for path, arrays in self._arrays.items()}


def decode(encoded: Any, cls: type[T], tensors: Tensors) -> T:
    """Rebuild a value of `cls`, checking every type on the way. Its arrays are read-only."""
    checked: Tensors = {}
    annotations: dict[str, Any] = {}

    def array_of(annotation: Any, reference: dict[str, Any]) -> NDArray[Any]:
        name, start, shape = reference["tensor"], reference["start"], reference["shape"]
        if annotations.get(name) is not annotation:
            annotations[name], checked[name] = annotation, _typed(tensors[name], name, annotation)
        require(start >= 0 and (not shape or min(shape) >= 0), "array shapes are not negative")
        return checked[name][start : start + math.prod(shape)].reshape(shape)

    return msgspec.convert(encoded, cls, dec_hook=array_of)


def _typed(tensor: NDArray[Any], name: str, annotation: Any) -> NDArray[Any]:
    """A read-only view of the tensor, if it holds what the annotation says."""
    (scalar,) = get_args(get_args(annotation)[-1])
    expected = np.generic if scalar is Any else getattr(scalar, "__origin__", scalar)
    require(np.issubdtype(tensor.dtype, expected), f"{name} holds {expected.__name__}")
    view = tensor.view()
    view.flags.writeable = False
    return view
