"""Features for a linear model."""

from collections.abc import Sequence

from .basic import basic
from .columns import Column, Labels
from .recipe import Recipe

_BINS = 8


def linear(columns: Sequence[Column], labels: Labels | None) -> Recipe:
    recipe = basic(columns, labels)
    varied = [each.name for each in columns if each.type == "number" and each.distinct > _BINS]
    recipe.add("bin_quantile", varied, bins=_BINS, encode="one_hot", keep=True)
    reason = "A number: standardized, with bins so that its effect can bend."
    recipe.reasons |= dict.fromkeys(varied, reason)
    return recipe
