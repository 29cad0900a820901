"""Features for a linear model: no gaps, like scales, and the shapes that it cannot find by itself."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

import numpy as np

from ...core.blocks import Floats
from ...core.features import group_positions
from .columns import Column, Labels, knots_of
from .common import add_one_hot, add_vectors, crowded_other
from .crosses import add_crosses
from .dates import PERIODS, TREND, add_parts
from .recipe import Recipe
from .strings import LETTERS, MANY_LEVELS, TERM_WEIGHTS, WORD_PAIRS, WORDS, is_long_text, shared_terms
from .study import Study

_FEW_VALUES = 12  # a number with no more than these gets a knot at each
_MOST_OWN_KNOTS = 40  # columns that get a step of their own
_FEWEST_CURVED_ROWS, _FEWEST_CLIPPED_ROWS, _FEWEST_POOLED_ROWS = 50, 100, 200
_CYCLE_KNOTS = {"hour": 24, "weekday": 7, "day_of_year": 12}
_MOST_TERMS = 20_000


def linear(recipe: Recipe, columns: Sequence[Column], labels: Labels | None) -> Recipe:
    study = Study(recipe, columns, labels)
    parts = _add_date_parts(study)
    # By the name that steps know each by.
    numbers = {each.name: each for each in study.numbers}
    numbers |= {f"{each.name}:{TREND}": each for each in study.dates}
    blocks = add_vectors(recipe, study.vectors)
    scaled = [name for name, each in numbers.items() if each.type != "boolean"]
    for column in study.numbers:
        kind = "Yes or no: 1 or 0." if column.type == "boolean" else "A number: scaled from 0 to 1."
        recipe.say([column.name], kind)
    codes = [each for each in study.numbers if study.acts_as_code(each)]

    _fill(recipe, numbers, [*parts, *blocks])
    most_levels = _level_cap(study.strings, int(0.6 * study.room))
    study.room -= sum(min(each.distinct, most_levels) for each in study.strings)
    add_crosses(study, study.room * 2 // 3)
    for part, count in _CYCLE_KNOTS.items():
        names = [name for name in parts if parts[name] == part]
        recipe.add("spline", names, knots=count + 1, degree=1, period=PERIODS[part])
    _add_curves(study, numbers, columns[0].total)
    encoded = _add_strings(study, most_levels, columns[0].total) + study.encode_codes(codes)
    recipe.add("winsorize", [each.name for each in study.numbers if _can_be_clipped(each)])
    # Indicators and splines lie from 0 to 1 too, so one penalty suits them all.
    recipe.add("min_max", scaled + blocks + encoded)
    return study.finish()


def _add_date_parts(study: Study) -> dict[str, str]:
    """Gives the features that go round, each with its cycle."""
    cycles = [[part for part in study.cycles[each.name] if part in _CYCLE_KNOTS] for each in study.dates]
    add_parts(study.recipe, study.dates, cycles)
    pairs = zip(study.dates, cycles, strict=True)
    parts = {f"{column.name}:{part}": part for column, own in pairs for part in own}
    study.room -= sum(_CYCLE_KNOTS[part] for part in parts.values())
    return parts


def _fill(recipe: Recipe, numbers: Mapping[str, Column], others: list[str]) -> None:
    flagged = [
        name for name, each in numbers.items() if each.has_gaps and f"{name}_missing" not in recipe.taken
    ]
    recipe.add("impute", flagged, indicator=True)
    recipe.add("impute", [name for name in numbers if name not in flagged] + others)
    recipe.say([numbers[name].name for name in flagged], "Gaps are filled, and flagged.")


def _can_be_clipped(column: Column) -> bool:
    """Whether cutting off the ends leaves the column more than a constant, also once its gaps are filled."""
    if column.distinct <= _FEW_VALUES or column.filled < _FEWEST_CLIPPED_ROWS:
        return False
    return bool(np.ptp(np.quantile(_filled(column), [0.02, 0.98])))


def _filled(column: Column) -> Floats:
    return np.where(np.isnan(column.values), np.median(column.numbers), column.values)


def _add_curves(study: Study, numbers: Mapping[str, Column], rows: int) -> None:
    # A noisy target supports fewer knots, as a short table does.
    evidence = rows * min(study.effects.signal_to_noise, 1) if study.effects else rows
    count = 4 if evidence < 300 else 6 if evidence < 3000 else 9
    recipe, names = study.recipe, {column.name: name for name, column in numbers.items()}
    smooth: list[Column] = []
    tied: list[Column] = []  # their quantiles would put several knots in one place
    for column in study.ranked(list(numbers.values())):
        if column.distinct < 3 or column.filled < _FEWEST_CURVED_ROWS or not column.can_have_knots:
            continue
        if study.room < _FEW_VALUES:
            break
        quantiles = np.quantile(_filled(column), np.linspace(0, 1, 2 * count - 1))
        if column.distinct > _FEW_VALUES and np.diff(quantiles).all():
            smooth.append(column)
        elif len(tied) < _MOST_OWN_KNOTS:
            tied.append(column)
        study.room -= column.distinct if column.distinct <= _FEW_VALUES else count + 1
    recipe.add_beside("spline", [names[each.name] for each in smooth], "curve", knots=count, degree=2)
    knots = [tuple(knots_of(each, _FEW_VALUES if each.distinct <= _FEW_VALUES else count)) for each in tied]
    for group in group_positions(knots):
        curved = [names[tied[at].name] for at in group]
        recipe.add_beside("spline", curved, "curve", knots=knots[group[0]], degree=1)
    recipe.say([each.name for each in smooth + tied], "Splines let its effect bend.")


def _level_cap(columns: Sequence[Column], room: int) -> int:
    """The most levels of a column with which all the columns fit the room, unless that is only a few."""
    sizes = np.array([each.distinct for each in columns])
    cap = bisect_right(range(1, room + 1), room, key=lambda cap: np.minimum(sizes, cap).sum())
    return max(cap, MANY_LEVELS)


def _add_strings(study: Study, most_levels: int, rows: int) -> list[str]:
    """Gives the names of the target's means.

    No column gets those beside its levels or terms: from the two, a model can work out a training row's label.
    """
    recipe, worded = study.recipe, {each.name for each in study.worded}
    min_count = 2 if rows >= _FEWEST_POOLED_ROWS else 1
    levelled, encoded = [], []
    for column in study.strings:
        repeated = sum(count >= min_count for count in column.levels.values())
        crowded = crowded_other(column, most_levels, min_count) is not None
        if column.name in worded:
            levelled += [column] * (column.repeats and not crowded)
        elif study.encoded_width and column.repeats and (crowded or repeated > most_levels):
            encoded.append(column)
        else:
            levelled.append(column)
    means = study.encode(encoded)
    _add_terms(recipe, study.worded)
    add_one_hot(recipe, levelled, most_levels, min_count)
    for column in levelled:
        which = "level" if column.distinct <= most_levels else f"of its {most_levels} commonest levels"
        lead = "Also" if column.name in worded else "A category:"
        recipe.say([column.name], f"{lead} one feature for each {which}.")
    return means


def _add_terms(recipe: Recipe, columns: Sequence[Column]) -> None:
    options = {**TERM_WEIGHTS, "max_features": _MOST_TERMS}
    long = [each.name for each in columns if is_long_text(each)]
    short = [each.name for each in columns if each.name not in long]
    paired = [each.name for each in columns if each.name in short and shared_terms(each, WORDS, 1)]
    recipe.add_beside("tfidf", long, "words", **WORDS, **options)
    recipe.add_beside("tfidf", paired, "words", **WORD_PAIRS, **options)
    recipe.add_beside("tfidf", short, "letters", **LETTERS, **options)
    recipe.say(long, "Long text: its words, weighted by how rare they are.")
    recipe.say(short, "Short text: its words and runs of letters, so that like spellings share features.")
