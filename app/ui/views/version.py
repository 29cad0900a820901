"""What the page of a version shows, worked out from the version alone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from featurizers.core.features import Feature
from featurizers.core.table import Input
from featurizers.export.sql import DEFAULT_TABLE, DIALECTS
from featurizers.profiles.profile import ColumnProfile
from featurizers.versions.runtime import Runtime
from featurizers.versions.version import Version

from ...base.figures import figure, span
from ..listing import Listing
from ..recent import recent
from . import charts
from .classes import selection_view

_COLUMNS_A_PAGE = 15
_FEATURES_A_PAGE = 100
_MADE_COLUMNS = 20
_CUT_POINT_KEYS = ("edges", "lower", "upper", "threshold")
_PRECISE_KEYS = (*_CUT_POINT_KEYS, "knots")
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


def learned_steps(version_id: str, version: Version) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = recent(version_id, version.parameters)["steps"]
    return steps


def version_view(version_id: str, runtime: Runtime, query: Mapping[str, str]) -> dict[str, Any]:
    version = runtime.version
    learned = learned_steps(version_id, version)
    pairs = list(zip(version.inputs, version.profiles, strict=True))
    columns = Listing.of(pairs, query, "column", _COLUMNS_A_PAGE, lambda pair: pair[0].name)
    example = runtime.input_schema()["examples"][0]
    numbered = list(enumerate(runtime.feature_names))
    selections = zip(version.steps, learned, strict=True)
    features = Listing.of(numbered, query, "feature", _FEATURES_A_PAGE, lambda pair: pair[1])
    by_source = groupby(features.shown, lambda pair: runtime.lineage.sources_at(pair[0]))
    return {
        "version": version,
        "width": runtime.plan.width,
        "sparse": runtime.plan.sparse,
        "steps": list(_steps(version, learned)),
        "columns": columns,
        "cards": [_card(version, learned, *pair) for pair in columns.shown],
        "selections": [
            selection_view(fitted.step, found, query)
            for fitted, found in selections
            if found["kind"] == "fmax"
        ],
        "features": features,
        "by_source": [(sources, list(group)) for sources, group in by_source],
        "unused_inputs": runtime.lineage.unused_inputs,
        "fields": [(column.name, column.type, example[column.name]) for column in version.inputs],
        "dialects": DIALECTS,
        "default_table": DEFAULT_TABLE,
    }


def _written(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: figure(value, charts.CUT_POINT_DIGITS) if key in _PRECISE_KEYS else figure(value)
        for key, value in values.items()
    }


def _steps(version: Version, learned: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    inputs = {column.name for column in version.inputs}
    for fitted, operations, found in zip(version.steps, version.assembly.operations, learned, strict=True):
        options = fitted.step.model_dump(
            mode="json", exclude={"kind", "name", "columns"}, exclude_defaults=True
        )
        # What was learned about an input stands on its card. These columns, made by earlier steps, have none.
        made = [(name, each) for name, each in found["columns"].items() if name not in inputs and each]
        yield {
            "made": [(name, _about_column(each)) for name, each in made[:_MADE_COLUMNS]],
            "made_count": len(made),
            "fitted": fitted,
            "options": _written(options),
            "learned": _written({key: value for key, value in found.items() if key not in _NOT_LEARNED}),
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
        lines.append((step["name"], _about_column(found)))
    chart = charts.training_chart(profile, column.type, cut_points)
    return {
        "column": column,
        "profile": profile,
        "span": span(column.type, profile.min, profile.max),
        "chart": chart,
        "lines": lines,
        "strips": strips,
    }


def _about_column(found: Mapping[str, Any]) -> dict[str, str]:
    shown = {key: value for key, value in found.items() if key not in _CHARTED and _says_something(value)}
    if "documents" in found:  # in the order of the alphabet, the first terms would all be numbers
        commonest = np.argsort(np.negative(found["documents"]), kind="stable").tolist()
        shown["terms"] = [found["terms"][at] for at in commonest]
    return _written(shown)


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
