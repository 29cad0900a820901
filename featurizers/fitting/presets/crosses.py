"""Pairs of columns of which one changes the other's effect. A linear model cannot find those by itself."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ...core.blocks import Ints
from .columns import Column, knots_of
from .dates import PERIODS, TREND
from .effects import binned
from .study import Study, best_of

_CROSSED_COLUMNS, _MOST_CROSSES = 14, 4
_KNOTS = 5
_CYCLE_KNOTS = {"hour": 24, "weekday": 7, "day_of_year": 6}
_MOST_LEVELS = 24
_ROWS_A_PRODUCT = 10


class _Factor(NamedTuple):
    """One side of a cross, and the step that spreads it over a few features."""

    name: str
    column: str
    groups: Ints
    width: int
    step: dict[str, Any]


def add_crosses(study: Study, room: int) -> None:
    """Gaps must have been filled. The products take up to `room` features."""
    if study.effects is None:
        return
    recipe, places = study.recipe, {name: at for at, name in enumerate(study.effects.ranked)}
    factors = sorted(_factors(study), key=lambda each: places.get(each.name, -1))[:_CROSSED_COLUMNS]
    pairs = list(combinations(factors, 2))
    cells = [first.groups * (second.groups.max() + 1) + second.groups for first, second in pairs]
    spread: dict[str, str] = {}

    def fits(at: int) -> bool:
        return pairs[at][0].width * pairs[at][1].width <= min(room, len(cells[at]) / _ROWS_A_PRODUCT)

    for at in best_of(cells, study.effects, _MOST_CROSSES, fits):
        first, second = pairs[at]
        for factor in (each for each in pairs[at] if each.name not in spread):
            (spread[factor.name],) = recipe.add_beside(columns=[factor.name], name="part", **factor.step)
        recipe.add("interactions", [spread[first.name], spread[second.name]], name=recipe.free("cross"))
        recipe.say({first.column, second.column}, f"{first.name!r} is crossed with {second.name!r}.")
        room -= first.width * second.width
        study.room -= first.width * second.width
    recipe.add("drop", list(spread.values()))


def _factors(study: Study) -> Iterator[_Factor]:
    for column in study.numbers:
        yield from _of_number(study, column, column.name)
    for column in study.dates:
        yield from _of_number(study, column, f"{column.name}:{TREND}")
        for part, values in study.cycles[column.name].items():
            if count := _CYCLE_KNOTS.get(part):
                step = {"kind": "spline", "knots": count + 1, "degree": 1, "period": PERIODS[part]}
                groups = binned(study.known(column, values), count)
                yield _Factor(f"{column.name}:{part}", column.name, groups, count, step)
    for column in study.strings:
        if column.distinct <= _MOST_LEVELS:
            groups, step = study.known(column).astype(np.intp), {"kind": "one_hot"}
            if column.is_sampled:
                step["max_categories"] = _MOST_LEVELS
            yield _Factor(column.name, column.name, groups, column.distinct + column.has_gaps, step)


def _of_number(study: Study, column: Column, name: str) -> Iterator[_Factor]:
    count = column.distinct if column.distinct <= _MOST_LEVELS else _KNOTS
    if column.can_have_knots and len(knots := knots_of(column, count)) > 1:
        step = {"kind": "spline", "knots": knots, "degree": 1}
        yield _Factor(name, column.name, binned(study.known(column), len(knots)), len(knots), step)
