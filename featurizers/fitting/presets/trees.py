"""Features for forests and boosting."""

from collections.abc import Sequence

from .basic import basic
from .columns import Column, Labels
from .recipe import Recipe


def trees(columns: Sequence[Column], labels: Labels | None) -> Recipe:
    numbers = [each.name for each in columns if each.type == "number"]
    recipe = basic([each for each in columns if each.type != "number"], labels)
    recipe.add("passthrough", numbers)
    recipe.reasons |= dict.fromkeys(numbers, "A number: given as it is, since trees need no scaling.")
    return recipe
