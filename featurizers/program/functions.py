"""The element-wise functions that a `Map` can apply. What is written here defines each one's answer.

A missing number is NaN. So arithmetic on it gives a missing number, and a comparison with it is false.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import mmh3
import numpy as np

from ..core.blocks import Floats, any_true
from ..text.tokenizer import to_nfc, tokenize

# An index is a small whole number that is never missing. A vector is a list of numbers, of any length.
ValueType: TypeAlias = Literal["number", "boolean", "index", "string", "vector"]

_FEW_CELLS = 4096


class Function(NamedTuple):
    apply: Callable[..., Any]
    gives: ValueType | None = "number"  # None: an index or a string if the operands all are, else a number


def _fill(values: Floats, fills: Floats) -> Floats:
    gaps = values != values
    if values.size > _FEW_CELLS and np.broadcast(values, fills).shape == values.shape:
        if not any_true(gaps):
            return values.astype(np.float64)
        # A choice stumbles at each gap. `fmax` does not, and passes over the NaN that has all bits set.
        others = np.subtract(gaps.view(np.int8), 1).astype(np.int64)
        others |= fills.astype(np.float64, copy=False).view(np.int64)
        filled: Floats = np.fmax(values, others.view(np.float64), out=others.view(np.float64))
        if not any_true(filled != filled):  # it may keep a signalling NaN, such as R's NA
            return filled
    return np.where(gaps, fills, values).astype(np.float64, copy=False)


def _unless_missing(tested: Floats, whole: Floats) -> Floats:
    if tested.shape == whole.shape and not any_true(tested != tested):
        return whole.astype(np.float64)
    zeros = tested - tested  # or gaps; this is several times as fast as a choice
    return np.add(zeros, whole, out=zeros if zeros.shape == whole.shape else None)


def _hash_bucket(text: str | None, buckets: int) -> int:
    return -1 if text is None else abs(mmh3.hash(text.encode())) % buckets


# These take whole arrays.
ON_NUMBERS: dict[str, Function] = {
    **{name: Function(getattr(np, name), None) for name in ("add", "subtract", "multiply", "where")},
    **{
        name: Function(getattr(np, name))
        for name in (
            *("divide", "negative", "absolute", "sign", "copysign", "floor", "rint", "trunc"),
            *("sqrt", "exp", "exp2", "expm1", "log", "log1p", "tanh"),
            *("power", "log2", "log10", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
            *("minimum", "maximum", "fmax"),  # fmax skips a missing value
        )
    },
    **{
        name: Function(getattr(np, name), "boolean")
        for name in (
            *("less", "less_equal", "greater", "greater_equal", "equal"),
            *("logical_and", "logical_or", "logical_not"),
        )
    },
    "is_missing": Function(np.isnan, "boolean"),
    "fill": Function(_fill),
    "unless_missing": Function(_unless_missing),
    "to_float32": Function(lambda values: values.astype(np.float32).astype(np.float64)),
}

# These take one value for each operand, with None for a missing string.
ON_STRINGS: dict[str, Function] = {
    "is_missing": Function(lambda text: text is None, "boolean"),
    "fill": Function(lambda text, fill: fill if text is None else text, "string"),
    "where": Function(lambda condition, text, other: text if condition else other, "string"),
    "equal": Function(lambda text, other: text is not None and text == other, "boolean"),
    "add": Function(lambda text, other: None if text is None or other is None else text + other, "string"),
    "prefix": Function(lambda text, length: text and text[:length], "string"),
    "lower": Function(lambda text: text and text.lower(), "string"),
    "casefold": Function(lambda text: text and text.casefold(), "string"),
    "hash_bucket": Function(_hash_bucket, "index"),
    "count_characters": Function(lambda text: float(len(to_nfc(text or "")))),
    "count_tokens": Function(lambda text: float(len(tokenize(text or "")))),
}
