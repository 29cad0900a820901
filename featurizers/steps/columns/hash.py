from typing import Literal

import numpy as np
from pydantic import Field

from ...core.features import NUMERIC, Inputs, Output
from ...program import Node, ops
from ...step import ColumnStep, NoState
from ...training.data import Data


class Hash(ColumnStep):
    """Put each id into one of a fixed number of buckets, with no list of levels to learn or store.

    A new id needs no new fit, and ids that share a bucket cannot be told apart. Each column has its own sparse block
    of indicators, in which a missing value gives zeros. The bucket is that of scikit-learn's `FeatureHasher` for
    the value as a string: the size of its signed 32-bit MurmurHash3, modulo `buckets`. The number 7.0 counts as `7`.

    >>> steps = [{"kind": "hash", "buckets": 100, "encode": "ordinal"}]
    >>> fit({"user": ["ann"]}, steps=steps).transform({"user": ["foo", None]}).tolist()
    [[12.0], [nan]]
    """

    kind: Literal["hash"] = "hash"
    buckets: int = Field(default=1024, ge=2, le=1 << 20, description="How many buckets each column has.")
    encode: Literal["one_hot", "ordinal"] = Field(
        default="one_hot", description="An indicator a bucket, or the bucket's number from 0."
    )

    example = {"kind": "hash", "columns": ["city"], "buckets": 16}
    takes = NUMERIC | {"category", "text"}
    forms = ("strings",)
    default_types = frozenset({"category"})
    always_finite = True

    def fit(self, data: Data) -> NoState:
        if self.encode == "one_hot":
            data.limits.check(
                "max_features", self.buckets * len(data.names), "The number of features", "Lower `buckets`."
            )
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        if self.encode == "ordinal":
            return [Output("replaced", index) for index in range(len(inputs))]
        return [
            Output("expanded", index, f":hash_{bucket}", "sparse", True)
            for index in range(len(inputs))
            for bucket in range(self.buckets)
        ]

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        bucket, sizes = ops.apply("hash_bucket", x, self.buckets), np.full(x.width, self.buckets)
        if self.encode == "ordinal":
            return ops.where(bucket < 0, np.nan, bucket)
        places = bucket if x.width == 1 else ops.where(bucket < 0, -1, bucket + ops.starts(sizes))
        return ops.one_hot(places, sizes, sparse=True)
