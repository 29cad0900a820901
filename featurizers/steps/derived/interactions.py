from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, combinations, combinations_with_replacement, islice, product
from operator import mul
from typing import Literal

from pydantic import Field

from ...core.features import Inputs, Output, group_positions
from ...errors import FitError, require
from ...program import Node, ops
from ...step import NoState, Step
from ...training.data import Data

_MOST_PRODUCTS = 100_000


@dataclass(frozen=True)
class Products(NoState):
    # Of an imported transformer: each product's factors, in place of those that the options give. None make 1.
    factors: list[list[int]] | None = None


class Interactions(Step):
    """Products of columns, with which a linear model can let one column's effect depend on another.

    A block in `columns`, such as a one-hot or spline column, is crossed with the others and not with itself: 24
    hours and 7 weekdays give 168 products. For plain columns these are the products of scikit-learn's
    `PolynomialFeatures`, in its order, with `powers` as the opposite of `interaction_only`. A gap gives gaps in the
    products that it is part of.

    >>> featurizer = fit({"a": [2], "b": [3]}, steps=[{"kind": "interactions"}])
    >>> featurizer.feature_names, featurizer.transform({"a": [4], "b": [5]}).tolist()
    (['a', 'b', 'interactions:a*b'], [[4.0, 5.0, 20.0]])
    """

    kind: Literal["interactions"] = "interactions"
    keep: bool = Field(default=True, description="Keep the inputs beside the products.")
    degree: int = Field(default=2, ge=2, le=4, description="The most factors of a product.")
    powers: bool = Field(default=False, description="Also multiply a feature by itself, as in `a*a`.")
    within_blocks: bool = Field(default=False, description="Also cross the features of one block.")

    example = {"kind": "interactions", "columns": ["age", "income", "visits"]}

    def _factors(self, inputs: Inputs) -> Iterator[tuple[int, ...]]:
        named = set(self.columns or ())
        blocks = group_positions(
            [
                each.name if self.within_blocks or each.name in named else each.column
                for each in inputs.features
            ]
        )
        choose = combinations_with_replacement if self.powers else combinations
        for degree in range(2, self.degree + 1):
            for chosen in map(Counter, choose(range(len(blocks)), degree)):
                for features in product(*(blocks[at] for at in chosen)):
                    repeated = zip(features, chosen.values(), strict=True)
                    yield tuple(chain.from_iterable([feature] * times for feature, times in repeated))

    def _products(self, state: Products, inputs: Inputs) -> list[tuple[int, ...]]:
        """The positions of each product's factors, for at most one product too many."""
        if state.factors is not None:
            return [*map(tuple, state.factors)]
        return list(islice(self._factors(inputs), _MOST_PRODUCTS + 1))

    def fit(self, data: Data) -> Products:
        count = len(self._products(Products(), data.inputs))
        if not count:
            raise FitError(
                "There is nothing to multiply. Name two columns, or set `within_blocks` or `powers`."
            )
        if count > _MOST_PRODUCTS:
            raise FitError(
                f"These {len(data.inputs):,} features have over {_MOST_PRODUCTS:,} products. Name fewer `columns`, "
                "or lower `degree`.",
                code="limit_exceeded",
            )
        return Products()

    def outputs(self, state: Products, inputs: Inputs) -> list[Output]:
        features = inputs.features
        return [
            Output(
                "joint",
                label=":" + ("*".join(features[at].name for at in factors) or "(constant)"),
                indicator=all(features[at].indicator for at in factors),
            )
            for factors in self._products(state, inputs)
        ]

    def lower(self, state: Products, x: Node, inputs: Inputs) -> Node:
        products, parts = self._products(state, inputs), []
        for group in group_positions([*map(len, products)]):
            factors = [x[list(each)] for each in zip(*(products[at] for at in group), strict=True)]
            result = reduce(mul, factors[:2]) if factors else ops.constant([1.0] * len(group))
            for factor in factors[2:]:  # an overflow times 0 would be a gap without a warning
                result = ops.finite(result, [self.name or self.kind] * result.width) * factor
            parts.append(result)
        return ops.concat(parts)

    def check(self, state: Products, inputs: Inputs) -> None:
        require(
            0 < len(self._products(state, inputs)) <= _MOST_PRODUCTS, "there are products, and not too many"
        )
        factors = state.factors or []
        sizes = [*map(len, factors)]
        require(sizes == sorted(sizes) and max(sizes, default=0) <= 100, "products rise in degree, up to 100")
        require(all(0 <= at < len(inputs) for each in factors for at in each), "the factors are inputs")
