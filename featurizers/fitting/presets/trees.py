"""Features for forests and boosting."""

from collections.abc import Sequence

from .columns import Column, Labels
from .common import add_vectors
from .dates import add_parts
from .recipe import Recipe
from .strings import MANY_LEVELS, mean_length
from .study import Study
from .knobs import K


def trees(recipe: Recipe, columns: Sequence[Column], labels: Labels | None) -> Recipe:
    study = Study(recipe, columns, labels)
    add_parts(recipe, study.dates, [list(study.cycles[each.name]) for each in study.dates])
    codes = [each.name for each in study.numbers if study.acts_as_code(each)] if K("codes", 1) else []
    recipe.add("passthrough", [each.name for each in study.numbers] + add_vectors(recipe, study.vectors))
    if K("pca", 0) and len(v := [each.name for each in study.numbers if each.distinct > 10 and each.name not in study.derived]) >= 4:
        a = recipe.add_beside("impute", v, "filled")
        recipe.add("standardize", a)
        recipe.add("pca", a, components=K("pca", 0), name="numbers")
    for column in study.worded:
        long = mean_length(column) >= 100
        how = dict(ngrams=[1, 1]) if long or K("tw", 0) else dict(analyzer="char_wb", ngrams=K("ng", [3, 4]))
        (terms,) = recipe.add_beside("tfidf", [column.name], "terms", **how, min_documents=2, max_features=K("mf", 5000), sublinear=True)
        if K("wbt", 0) and not labels.is_regression:
            recipe.add("weight_by_target", [terms])
        recipe.add("pca", [terms], components=K("comp", 30), name=recipe.free(f"{column.name}_topics"))
    if K("len", 1):
        recipe.add("text_length", [each.name for each in study.worded], unit="characters")
    repeated = [each for each in study.strings if each.distinct < 0.9 * sum(each.levels.values())]
    many = [each.name for each in repeated if each.distinct > K("many", 10)]
    few = [each.name for each in repeated if each.name not in many]
    recipe.add_beside("target_encode", many + codes, "mean", smoothing=K("sm", 10), folds=K("folds", 10))
    mode = K("cat", "oh")
    if K("manyord", 1):
        recipe.add_beside("ordinal", many, "rank")
    if K("manyoh", 0):
        recipe.add_beside("one_hot", many, "level", min_count=20, max_categories=40)
    if "oh" in mode: recipe.add_beside("one_hot", few, "level")
    if "ord" in mode: recipe.add_beside("ordinal", few, "rank")
    if "tm" in mode: recipe.add_beside("ordinal", few, "order", order="target_mean", **({} if labels.is_regression else {"event": labels.target.labels[0]}))
    if "te" in mode: recipe.add_beside("target_encode", few, "mean")
    for each in columns: recipe.say([each.name], "x")
    return study.finish()
