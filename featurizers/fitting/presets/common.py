"""Steps that more than one preset writes."""

from collections.abc import Sequence

from ...core.notices import Notice
from ...steps.columns.one_hot import other_share_warning
from .columns import Column
from .recipe import Recipe


def add_vectors(recipe: Recipe, columns: Sequence[Column]) -> list[str]:
    """Summarize the vectors whose length varies, and pass the sparse ones on. Gives the dense blocks."""
    blocks = []
    for column in columns:
        name, form = column.name, column.input.form
        if form == "vectors":
            blocks.append(recipe.free(f"{name}_summary"))
            recipe.add("describe", [name], name=blocks[-1])
            recipe.say([name], "A vector whose length varies: summarized by its mean, spread and the like.")
        elif form == "sparse":
            recipe.add("passthrough", [name])
            recipe.say([name], "A sparse vector: given as it is.")
        else:
            blocks.append(name)
            recipe.say([name], "A vector: a number for each position.")
    return blocks


def crowded_other(column: Column, most: int, min_count: int = 1) -> Notice | None:
    """The warning that `one_hot` with these options will give, if many of the sampled rows join `=(other)`."""
    counts = list(column.levels.values())[:most]
    kept = sum(count for count in counts if count >= min_count or column.is_sampled)
    others = (column.filled - kept) * column.total // len(column.rows)
    return other_share_warning(column.name, others, column.total)


def add_one_hot(recipe: Recipe, columns: Sequence[Column], most: int, min_count: int = 1) -> None:
    options = {"min_count": min_count} if min_count > 1 else {}
    recipe.add("one_hot", [each.name for each in columns], max_categories=most, **options)
    recipe.foreseen += filter(None, (crowded_other(each, most, min_count) for each in columns))
