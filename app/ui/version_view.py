"""What the page of a version shows, worked out from the version alone."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from operator import itemgetter
from typing import Any
from urllib.parse import urlencode

import numpy as np
import orjson

from featurizers.core.features import Feature
from featurizers.core.labels import number_label
from featurizers.core.notices import Report
from featurizers.core.table import Input
from featurizers.formats.rows.reader import OpenRows
from featurizers.profiles.profile import ColumnProfile
from featurizers.versions.runtime import Runtime
from featurizers.versions.schema import input_schema
from featurizers.versions.version import Version

from ..base.figures import figure, span
from . import charts
from .listing import Listing
from .recent import recent

_COLUMNS_A_PAGE = 15
_FEATURES_A_PAGE = 100
_CLASSES_A_PAGE = 6
_FEATURES_A_CLASS = 10
_COMPARED_CLASSES = 100
_FORM_FIELDS = 48
_HEATMAP_ROWS = 60
_HEATMAP_FEATURES = 30
_HEATMAP_CELLS = 1 << 22
_CUT_POINT_KEYS = ("edges", "lower", "upper", "threshold")
_CHARTED = {"counts", "class_counts", "means", "documents", "idf", "has_missing", "rare_levels"}
_NOT_LEARNED = {
    "name",
    "kind",
    "rows",
    "sampled",
    "sample_size",
    "columns",
    "labels",
    "classes",
    "class_similarity",
}


def version_view(version_id: str, runtime: Runtime, query: Mapping[str, str]) -> dict[str, Any]:
    version = runtime.version
    learned = recent(version_id, version.parameters)["steps"]
    pairs = list(zip(version.inputs, version.profiles, strict=True))
    columns = Listing.of(pairs, query, "column", _COLUMNS_A_PAGE, lambda pair: pair[0].name)
    # A form of thousands of fields is no use, so a wide version's has the columns that are on show.
    asked = pairs if len(pairs) <= _FORM_FIELDS else columns.shown
    example = input_schema(version)["examples"][0]
    numbered = list(enumerate(runtime.feature_names))
    return {
        "version": version,
        "width": runtime.plan.width,
        "sparse": runtime.plan.sparse,
        "steps": list(_steps(version, learned)),
        "columns": columns,
        "cards": [_card(version, learned, *pair) for pair in columns.shown],
        "selections": [_selection(step, query) for step in learned if step["kind"] == "fmax"],
        "features": Listing.of(numbered, query, "feature", _FEATURES_A_PAGE, lambda pair: pair[1]),
        "fields": [(column, _as_typed(example[column.name])) for column, _ in asked],
        "transform_options": "?absent=missing" if len(asked) < len(pairs) else "",
        "heatmap_query": urlencode({"feature": query.get("feature", "")}),
    }


def _as_typed(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return number_label(value) if isinstance(value, float) else orjson.dumps(value).decode()


def _steps(version: Version, learned: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for fitted, operations, found in zip(version.steps, version.assembly.operations, learned, strict=True):
        yield {
            "fitted": fitted,
            "options": fitted.step.model_dump(
                mode="json", exclude={"kind", "name", "columns"}, exclude_defaults=True
            ),
            "learned": {key: value for key, value in found.items() if key not in _NOT_LEARNED},
            "outputs": sum(len(operation.outputs) for operation in operations),
        }


def _card(
    version: Version, learned: Sequence[dict[str, Any]], column: Input, profile: ColumnProfile
) -> dict[str, Any]:
    """One input: its training values, and what each step learned about it."""
    cut_points: list[float] = []
    lines, strips = [], []
    for step, operations in zip(learned, version.assembly.operations, strict=True):
        found = step["columns"].get(column.name)
        if not found:
            continue
        given = (each for operation in operations for each in operation.inputs.features)
        as_read = _is_as_read(version, next((each for each in given if each.name == column.name), None))
        if as_read:
            cut_points += [
                at
                for key in _CUT_POINT_KEYS
                for at in np.ravel(found.get(key, [])).tolist()
                if at is not None
            ]
        has_bins = {"edges", "counts"} <= found.keys() and len(found["edges"]) <= charts.MOST_CUT_POINTS
        if has_bins and ("class_counts" in found or not as_read):
            strips.append((step["name"], as_read, charts.bins_chart(found, step.get("labels", []))))
        shown = {key: value for key, value in found.items() if key not in _CHARTED and _says_something(value)}
        if "documents" in found:  # in the order of the alphabet, the first terms would all be numbers
            commonest = np.argsort(np.negative(found["documents"]), kind="stable").tolist()
            shown["terms"] = [found["terms"][at] for at in commonest]
        lines.append((step["name"], shown))
    chart = charts.training_chart(profile, column.type, cut_points)
    return {
        "column": column,
        "profile": profile,
        "span": span(column.type, profile.min, profile.max),
        "chart": chart,
        "lines": lines,
        "strips": strips,
    }


def _says_something(value: Any) -> bool:
    return value is not False and value not in ([], {}, None)


def _is_as_read(version: Version, feature: Feature | None) -> bool:
    """Whether a feature is still in its input's units, so that what was learned fits on that histogram."""
    operations = version.operations
    while feature is not None and feature.register.source >= 0:
        operation = operations[feature.register.source]
        output = operation.computed[feature.register.form][feature.position]
        keeps_units = output.role == "replaced" and operation.step.kind in ("impute", "winsorize", "outliers")
        feature = operation.inputs.features[output.origin] if keeps_units else None
    return feature is not None


def _selection(step: Mapping[str, Any], query: Mapping[str, str]) -> dict[str, Any]:
    """An F-max step: the best features of each class, and how alike the classes are."""
    classes = Listing.of(list(step["classes"]), query, f"{step['name']}_class", _CLASSES_A_PAGE)
    wanted = query.get("feature", "").strip().casefold()
    order = "contrast" if query.get("order") == "contrast" else "f_measure"
    most, tables = _FEATURES_A_PAGE if classes.search else _FEATURES_A_CLASS, []
    for label in classes.shown:
        matching = (each for each in step["classes"][label] if wanted in each["feature"].casefold())
        tables.append((label, len(step["classes"][label]), nlargest(most, matching, key=itemgetter(order))))
    selection = {"name": step["name"], "classes": classes, "tables": tables, "order": order}
    similarity, labels = step["class_similarity"], list(step["classes"])[:_COMPARED_CLASSES]
    if similarity is not None:
        values = np.array([[similarity[one][other] for other in labels] for one in labels], dtype=float)
        # Common words can make all classes much alike, so the shades start at the least similar pair.
        least = float(np.fmin.reduce(values, axis=None))
        shades = (values - least) / (1 - least or 1)
        selection.update(similarity=charts.matrix_chart(labels, values.round(2), shades), least=least)
    return selection


def heatmap_view(runtime: Runtime, rows: OpenRows, search: str) -> dict[str, Any]:
    """Rows spread over the first batch, ordered by the carried label, and their features that vary most."""
    frame, carried = next(rows.batches(Report()))
    wanted, names = search.strip().casefold(), runtime.feature_names
    matching = np.array([at for at, name in enumerate(names) if wanted in name.casefold()], dtype=np.intp)
    if not frame.rows or not len(matching):
        return {"chart": None}
    count = min(frame.rows, _HEATMAP_ROWS, max(_HEATMAP_CELLS // len(names), 2))
    chosen = np.linspace(0, frame.rows - 1, count).round().astype(np.intp)
    labels = []
    for column in carried.values():
        classes = column.take(chosen).to_pylist()
        order = sorted(range(count), key=lambda at: (classes[at] is None, classes[at]))
        chosen, labels = chosen[order], [figure(classes[at]) for at in order]
    features = runtime.plan.run(frame.take(chosen), Report())[:, matching]
    values = features.toarray() if runtime.plan.sparse else features
    # A word that few of these rows have would be a blank line.
    variety = np.minimum((values != values.min(axis=0)).sum(axis=0), count // 2)
    shown = np.sort(np.argsort(-variety, kind="stable")[:_HEATMAP_FEATURES])
    chart = charts.rows_chart(
        chosen.tolist(), labels, [names[at] for at in matching[shown]], values[:, shown]
    )
    return {"chart": chart, "row_count": count, "shown": len(shown), "matching": len(matching)}
