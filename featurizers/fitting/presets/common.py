"""Steps that more than one preset writes."""

from collections.abc import Sequence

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
