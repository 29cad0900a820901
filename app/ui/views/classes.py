"""An F-max step: the best features of each class, and how alike the classes are."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from operator import itemgetter
from typing import Any

import numpy as np

from featurizers.step import Step

from ..listing import A_PAGE, Listing
from .charts import matrix_chart

_CLASSES_A_PAGE = 6
_FEATURES_A_CLASS = 10
_COMPARED_CLASSES = 100


def selection_view(step: Step, learned: Mapping[str, Any], query: Mapping[str, str]) -> dict[str, Any]:
    chosen, order = learned["classes"], _order(query)
    classes = Listing.of(list(chosen), query, f"{step.name}_class", _CLASSES_A_PAGE)
    wanted, tables = query.get("feature", "").strip().casefold(), []
    for label in classes.shown:
        matching = (each for each in chosen[label] if wanted in each["feature"].casefold())
        tables.append(
            (label, len(chosen[label]), nlargest(_FEATURES_A_CLASS, matching, key=itemgetter(order)))
        )
    selection = {"step": step, "classes": classes, "tables": tables, "order": order}
    similarity, labels = learned["class_similarity"], list(chosen)[:_COMPARED_CLASSES]
    if similarity is not None:
        values = np.array([[similarity[one][other] for other in labels] for one in labels], dtype=float)
        # Common words can make all classes much alike, so the shades start at the least similar pair.
        values = values.round(2)
        least = min(float(np.fmin.reduce(values, axis=None)), 0.99)
        selection.update(similarity=matrix_chart(labels, values, (values - least) / (1 - least)), least=least)
    return selection


def class_view(step: Step, features: Sequence[Mapping[str, Any]], query: Mapping[str, str]) -> dict[str, Any]:
    ranked = sorted(features, key=itemgetter(_order(query)), reverse=True)
    listing = Listing.of(ranked, query, "feature", A_PAGE, itemgetter("feature"))
    return {"options": step, "order": _order(query), "features": listing}


def _order(query: Mapping[str, str]) -> str:
    return "contrast" if query.get("order") == "contrast" else "f_measure"
