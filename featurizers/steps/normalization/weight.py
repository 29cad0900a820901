from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ...core.blocks import Floats
from ...core.features import Feature, Inputs, group_positions
from ...errors import FitError, nearest_hint, require
from ...program import Node
from ...step import Step, by_column
from ...training.data import Data
from ._scaling import require_finite


@dataclass(frozen=True)
class Factors:
    weight: Floats


class Weight(Step):
    """Multiply columns by factors that you give, to tell a distance-based or regularized model what matters.

    A key of `weights` is a column, a block, one feature of a block, or a glob. The most exact key wins, and of
    two globs the longer. `columns` defaults to the keys; a listed column that no key matches is left as it is.
    Sparse blocks stay sparse.

    >>> rows = [{"a": 1, "b": 4}]
    >>> fit(rows, steps=[{"kind": "weight", "weights": {"a": 3, "b": 0.5}}]).transform(rows).tolist()
    [[3.0, 2.0]]
    """

    kind: Literal["weight"] = "weight"
    weights: dict[str, float] = Field(min_length=1, description="The factor for each column.")

    example = {"kind": "weight", "weights": {"age": 2, "signal": 0.5}}
    forms = ("dense", "sparse")

    @model_validator(mode="before")
    @classmethod
    def _columns_default_to_keys(cls, written: Any) -> Any:
        if isinstance(written, dict) and written.get("columns") is None:
            weights = written.get("weights")
            if isinstance(weights, dict) and weights:
                return {**written, "columns": list(weights)}
        return written

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        names = dict.fromkeys(name for feature in features for name in (feature.column, feature.name))
        for key in self.weights:
            if key not in names and not any(fnmatchcase(name, key) for name in names):
                hint = nearest_hint(key, names) or " Add it to `columns`, or leave `columns` out."
                detail = f"`weights` names {key!r}, which is not among the step's columns.{hint}"
                raise FitError(detail, column=key, code="unknown_column")
        return group_positions([feature.form for feature in features])

    def fit(self, data: Data) -> Factors:
        exact = {name for feature in data.inputs.features for name in (feature.column, feature.name)}
        # Sorted, since the order of keys does not survive every JSON store.
        globs = sorted(self.weights.keys() - exact, key=lambda key: (-len(key), key))

        def factor(*names: str) -> float:
            keys = (name for name in names if name in self.weights)
            matches = (glob for glob in globs if any(fnmatchcase(name, glob) for name in names))
            key = next(keys, None) or next(matches, None)
            return 1.0 if key is None else self.weights[key]

        return Factors(np.array([factor(feature.name, feature.column) for feature in data.inputs.features]))

    def lower(self, state: Factors, x: Node, inputs: Inputs) -> Node:
        return x * state.weight

    def explain(self, state: Factors, inputs: Inputs) -> dict[str, Any]:
        return {"columns": by_column(inputs, weight=state.weight)}

    def check(self, state: Factors, inputs: Inputs) -> None:
        require_finite(state.weight)
        require(len(state.weight) == len(inputs), "there is a weight a feature")
