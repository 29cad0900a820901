"""The default pipeline. Programs rely on its features, so its steps never change."""

from collections.abc import Sequence

from .columns import Column, Labels
from .common import add_one_hot
from .recipe import Recipe

MAX_CATEGORIES = 100
MAX_TERMS = 50_000

_REASONS = {
    "number": "A number: gaps get the median, and it is standardized.",
    "boolean": "Yes or no: given as 1 or 0, and gaps get the commoner.",
    "datetime": "A date: its year, month, day, weekday and hour in UTC, standardized.",
    "text": "Text: its words, weighted by how rare they are.",
    "category": "A category: one feature for each level.",
    "dense": "A vector: each position is filled and standardized.",
    "vectors": "A vector whose length varies: summarized, then standardized.",
    "sparse": "A sparse vector: given as it is.",
}


def basic(recipe: Recipe, columns: Sequence[Column], labels: Labels | None) -> Recipe:
    def named(*types: str, form: str | None = None) -> list[str]:
        return [each.name for each in columns if each.type in types and form in (None, each.input.form)]

    dates, varying = named("datetime"), named("vector", form="vectors")
    numbers = named("number", "vector", form="dense") + dates + [f"{name}_summary" for name in varying]
    recipe.add("datetime_parts", dates)
    for name in varying:
        recipe.add("describe", [name], name=f"{name}_summary")
    recipe.add("impute", numbers + named("boolean"))
    recipe.add("standardize", numbers)
    add_one_hot(recipe, [each for each in columns if each.type == "category"], MAX_CATEGORIES)
    recipe.add("tfidf", named("text"), max_features=MAX_TERMS)
    recipe.add("passthrough", named("vector", form="sparse"))
    for column in columns:
        reason = _REASONS[column.input.form if column.type == "vector" else column.type]
        if column.type == "category" and column.distinct > MAX_CATEGORIES:
            reason = f"A category: one feature for each of its {MAX_CATEGORIES} commonest levels."
        recipe.reasons[column.name] = reason
    return recipe
