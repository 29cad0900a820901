"""Features for a linear model: no gaps, like scales, and the shapes that it cannot find by itself."""

from collections.abc import Sequence

import numpy as np

from ...core.features import group_positions
from .columns import Column, Labels, knots_of
from .common import add_vectors
from .crosses import add_crosses
from .dates import PERIODS, TREND, add_parts
from .recipe import Recipe
from .strings import MANY_LEVELS, mean_length
from .study import Study
from .knobs import K

_FEW_VALUES = 12
_MOST_OWN_KNOTS = 40  # columns that get a step of their own
_CYCLE_KNOTS = {"hour": 24, "weekday": 7, "day_of_year": 12}
_LONG_TEXT = 100
_MOST_TERMS = 20_000


def linear(recipe: Recipe, columns: Sequence[Column], labels: Labels | None) -> Recipe:
    study = Study(recipe, columns, labels)
    cycles = [[part for part in study.cycles[each.name] if part in _CYCLE_KNOTS] for each in study.dates]
    add_parts(recipe, study.dates, cycles)
    parts = [(f"{column.name}:{part}", part) for column, own in zip(study.dates, cycles, strict=True) for part in own]
    study.room -= sum(_CYCLE_KNOTS[part] for _, part in parts)
    numbers = {each.name: each for each in study.numbers} | {f"{each.name}:{TREND}": each for each in study.dates}
    blocks = add_vectors(recipe, study.vectors)
    scaled = [name for name, each in numbers.items() if each.type != "boolean"]
    recipe.say([each.name for each in study.numbers if each.type == "number"], "A number: standardized.")
    recipe.say([each.name for each in study.numbers if each.type == "boolean"], "Yes or no: 1 or 0.")
    codes = [each for each in study.numbers if study.acts_as_code(each)] if K("codes", 1) else []

    flagged = [name for name, each in numbers.items() if each.has_gaps and f"{each.name}_missing" not in recipe.taken]
    recipe.add("impute", flagged, indicator=True)
    recipe.add("impute", [name for name in numbers if name not in flagged] + [name for name, _ in parts] + blocks)
    recipe.say([numbers[name].name for name in flagged], "Gaps are filled, and flagged.")
    most_levels = _level_cap(study.strings, int(0.6 * study.room))
    study.room -= sum(min(each.distinct, most_levels) for each in study.strings)
    add_crosses(study, study.room * 2 // 3)
    for part, count in _CYCLE_KNOTS.items():
        recipe.add("spline", [name for name, own in parts if own == part], knots=count + 1, degree=1, period=PERIODS[part])
    _add_curves(study, numbers)
    encoded = _add_strings(study, most_levels, codes)
    clipped = [each.name for each in study.numbers if each.distinct > _FEW_VALUES and len(each.numbers) >= 100 and np.ptp(np.quantile(each.numbers, [0.01, 0.99]))]
    if K("wins", 1):
        recipe.add("winsorize", clipped)
    if not K("scaleflags", 0):
        scaled = [name for name in scaled if not np.isin(numbers[name].numbers, (0, 1)).all()]
    recipe.add("standardize", scaled + blocks + encoded)
    return study.finish()


def _add_curves(study: Study, numbers: dict[str, Column]) -> None:
    recipe, rows = study.recipe, next(iter(numbers.values())).total if numbers else 0
    count = K("knots", 0) or (4 if rows < 300 else 6 if rows < 3000 else 9)
    names = {column.name: name for name, column in numbers.items()}
    shared, own, levels = [], [], []
    for column in study.ranked(list(numbers.values())):
        if column.distinct < 3 or len(column.numbers) < 50 or study.room < _FEW_VALUES:
            continue
        if column.distinct <= K("few", _FEW_VALUES) and not column.is_sampled:
            levels.append(column)
            study.room -= column.distinct
            continue
        filled = np.nan_to_num(column.values, nan=np.median(column.numbers))
        if np.diff(np.quantile(filled, np.linspace(0, 1, count))).all():
            shared.append(column)
        elif len(own) < _MOST_OWN_KNOTS:
            own.append(column)
        study.room -= count + 1
    recipe.add_beside("one_hot", [names[each.name] for each in levels], "level")
    recipe.add_beside("spline", [names[each.name] for each in shared], "curve", knots=count, degree=K("deg", 2))
    for column in own:
        recipe.add_beside("spline", [names[column.name]], "curve", knots=knots_of(column, count), degree=K("odeg", 1))


def _level_cap(columns: Sequence[Column], room: int) -> int:
    sizes = np.array([each.distinct for each in columns])
    return max((cap for cap in range(1, max(room, 1) + 1) if np.minimum(sizes, cap).sum() <= room), default=1)


def _add_strings(study: Study, most_levels: int, codes: list[Column]) -> list[str]:
    recipe = study.recipe
    many = [each for each in study.strings if each.distinct > min(most_levels, MANY_LEVELS) and each.distinct < 0.9 * sum(each.levels.values())]
    encoded = []
    if study.encoded_width and K("te", 1):
        encoded = recipe.add_beside("target_encode", [each.name for each in many + codes], "mean", smoothing=K("sm", 10), folds=K("folds", 10))
    short = [each.name for each in study.worded if mean_length(each) < _LONG_TEXT]
    long = [each.name for each in study.worded if each.name not in short]
    if K("words", 1):
        recipe.add_beside("tfidf", short, "words", ngrams=[1, 2], min_documents=2, max_features=_MOST_TERMS, sublinear=True)
    if K("chars", 1):
        recipe.add_beside("tfidf", short + long * K("lc", 0), "letters", analyzer="char_wb", ngrams=K("ng", [3, 4]), min_documents=2, max_features=_MOST_TERMS, sublinear=True)
    recipe.add("tfidf", long, ngrams=K("lng", [1, 1]), min_documents=2, max_features=_MOST_TERMS, sublinear=True)
    levelled = [each.name for each in study.strings if each.name not in long and each.distinct < 0.9 * sum(each.levels.values())]
    recipe.add("one_hot", levelled, min_count=K("mc", 2), max_categories=most_levels)
    for each in study.strings: recipe.say([each.name], "x")
    return encoded
