"""Features for forests and boosting: few and dense, with no scaling and the gaps left in."""

from collections.abc import Sequence

from .columns import Column, Labels
from .common import add_one_hot, add_vectors
from .dates import add_parts
from .recipe import Recipe
from .strings import LETTERS, MANY_LEVELS, TERM_WEIGHTS, WORDS, is_long_text, shared_terms
from .study import Study

_FEW_LEVELS = 10
_TELLING_SHARE = 0.05  # of the target's variance
_MOST_TERMS, _TOPICS = 5000, 30
_LONG_TEXT = 400  # characters; in longer texts, runs of letters take too long to count
_FEWER_LETTERS = {**LETTERS, "ngrams": (4, 4)}


def trees(recipe: Recipe, columns: Sequence[Column], labels: Labels | None) -> Recipe:
    study = Study(recipe, columns, labels)
    add_parts(recipe, study.dates, [list(study.cycles[each.name]) for each in study.dates])
    numbers = [each.name for each in study.numbers]
    recipe.add("passthrough", numbers + add_vectors(recipe, study.vectors))
    for column in study.numbers:
        kind = "Yes or no: 1 or 0." if column.type == "boolean" else "A number: given as it is."
        recipe.say([column.name], kind)
    study.encode_codes([each for each in study.numbers if study.acts_as_code(each)])
    for column in study.worded:
        _add_topics(study, column)
    _add_levels(study)
    return study.finish()


def _add_topics(study: Study, column: Column) -> None:
    recipe, options, what = study.recipe, LETTERS, "runs of letters"
    if is_long_text(column, _LONG_TEXT):
        options, what = WORDS, "words"
    elif is_long_text(column):
        options = _FEWER_LETTERS
    count = max(min(shared_terms(column, options, 2 * _TOPICS), column.distinct) // 2, 1)
    weights = {**TERM_WEIGHTS, "max_features": _MOST_TERMS}
    terms = recipe.add_beside("tfidf", [column.name], "terms", **options, **weights)
    # The components then follow the target, and not only what is common. In a weak column they would follow noise.
    if study.effects is not None and (
        not column.repeats or study.effects.shares[column.name] >= _TELLING_SHARE
    ):
        recipe.add("weight_by_target", terms)
    recipe.add("pca", terms, components=count, name=recipe.free(f"{column.name}_topics"))
    recipe.add_beside("text_length", [column.name], "length", unit="characters")
    recipe.say([column.name], f"Text: its length, and its {what} reduced to a few numbers.")


def _add_levels(study: Study) -> None:
    recipe, worded = study.recipe, {each.name for each in study.worded}
    levelled = [each for each in study.strings if each.repeats or each.name not in worded]
    many = [each for each in levelled if each.distinct > _FEW_LEVELS]
    few = [each for each in levelled if each.distinct <= _FEW_LEVELS]
    if study.encoded_width:
        study.encode([each for each in many if each.repeats])
    recipe.add_beside("ordinal", [each.name for each in many], "code")
    recipe.say([each.name for each in many], "Its levels are numbered.")
    # With few levels and many rows, the order says too little of any one row's label to mislead.
    ranked = [each.name for each in few if each.distinct > 2 and study.effects and study.encoded_width == 1]
    recipe.add_beside("ordinal", ranked, "rank", order="target_mean")
    add_one_hot(recipe, few, MANY_LEVELS)
    recipe.say([each.name for each in few], "A category: one feature for each level.")
    recipe.say(ranked, "The levels are also ranked by the target's mean.")
