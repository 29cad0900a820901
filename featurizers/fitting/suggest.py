"""Chooses the steps of a fit that has none, by a preset's rules."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..core.notices import Notice, notice
from ..core.table import Table
from ..errors import FitError
from ..spec import DEFAULT_PRESET, Preset, parse_step
from ..step import Step
from ..training.target import Target
from .presets.basic import basic
from .presets.columns import Column, DataOf, Labels, sample_labels, survey
from .presets.linear import linear
from .presets.recipe import Recipe
from .presets.suspects import is_identifier, is_serial_number, leaking, only_resembles_identifier
from .presets.trees import trees

_NEVER_USABLE = ("duplicate_column", "unsupported_type")
_RULES: dict[Preset, Callable[[Recipe, Sequence[Column], Labels | None], Recipe]] = {
    "linear": linear,
    "trees": trees,
    "basic": basic,
}


class Suggestion(NamedTuple):
    steps: list[Step]
    reasons: dict[str, str]  # for each of the table's columns, in its order
    warnings: list[Notice]
    foreseen: list[Notice]  # those that fitting the steps will add


def suggest_steps(
    table: Table, preset: Preset | None, withheld: Mapping[str, str], target: Target | None, data_of: DataOf
) -> Suggestion:
    """`withheld` says of some columns why no step may take them."""
    preset = preset or DEFAULT_PRESET
    doubts = {each["column"]: each for each in table.warnings if each["code"] in _NEVER_USABLE}
    offered = {at: each.name for at, each in enumerate(table.inputs) if each.name not in withheld}
    unreadable = [doubts[name] for name in offered.values() if name in doubts]
    left_out = [
        notice(each["code"], f"{each['detail']} It was left out.", each["column"]) for each in unreadable
    ]
    surveyed = survey(table, [at for at, name in offered.items() if name not in doubts], data_of)
    usable, suspects = _screen(table, surveyed, preset, left_out)
    labels = None if target is None or not usable else sample_labels(table, target, usable, data_of)
    recipe = Recipe(each.name for each in table.inputs)
    if usable:
        _RULES[preset](recipe, usable, labels)
    if not recipe.steps:
        raise FitError(
            "No column can be made a feature: each is the target, ignored, empty or an identifier. "
            "Give `steps` that name the columns to use."
            + "".join(f" {doubt['detail']}" for doubt in list(doubts.values())[:3]),
            code="no_features",
        )
    if labels is not None:
        suspects += [_leak_warning(*found, labels.target) for found in leaking(usable, labels)]
    reasons = {name: f"{name!r} {why}." for name, why in withheld.items()} | recipe.reasons
    reasons |= {str(each["column"]): each["detail"] for each in left_out}
    return Suggestion(
        [parse_step(step) for step in recipe.steps],
        {each.name: reasons[each.name] for each in table.inputs},
        left_out + suspects,
        recipe.foreseen,
    )


def _screen(
    table: Table, columns: list[Column], preset: Preset, left_out: list[Notice]
) -> tuple[list[Column], list[Notice]]:
    """The columns to use, in the table's order, and doubts about them. The others are added to `left_out`."""
    usable, doubts, alone = {}, [], len(columns) == 1
    for column in columns:
        name = column.name
        if not column.present:
            table.check_usable(name)  # cells that could not be read are not gaps
            left_out.append(notice("empty_column", f"{name!r} has no values, and was left out.", name))
        elif is_identifier(column, alone) and (preset == "basic" or not only_resembles_identifier(column)):
            detail = f"{name!r} looks like an identifier, and was left out. Name it in a step to use it."
            left_out.append(notice("identifier_column", detail, name))
        else:
            usable[name] = column
            if not alone and is_serial_number(column):
                detail = (
                    f"{name!r} looks like a row id: its whole numbers lie close together and never repeat. "
                    "It was kept. If it is one, list it in `ignore`."
                )
                doubts.append(notice("identifier_column", detail, name))
    for name in usable:
        table.check_usable(name)  # here, the refusal blames no step that the user never wrote
    return [usable[each.name] for each in table.inputs if each.name in usable], doubts


def _leak_warning(column: Column, explained: float, target: Target) -> Notice:
    detail = (
        f"{column.name!r} nearly gives the target away: by itself it explains {explained:.0%} of "
        f"{target.name!r}. If it is not known when you predict, list it in `ignore`."
    )
    return notice("target_leak", detail, column.name)
