"""Descriptions of charts, as plain data. `static/widgets/charts.js` draws them, and escapes their text."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from featurizers.core.blocks import Floats
from featurizers.core.table import ColumnType
from featurizers.profiles.profile import ColumnProfile
from featurizers.versions.version import plain

from ...base.figures import digits_apart, figure

Chart = dict[str, Any]

GRAYS = 6
MOST_CUT_POINTS = 60
CUT_POINT_DIGITS = 7  # people compare their own values with these
_LEVELS = 12
_WRITTEN_CELLS = 12  # a matrix with more rows has no room for its figures


def training_chart(profile: ColumnProfile, kind: ColumnType, cut_points: Sequence[float]) -> Chart | None:
    summary = profile.summary(_LEVELS)
    if profile.levels:
        rest = profile.counted - sum(summary["counts"])
        return _level_bars(summary["levels"], {"training": [*summary["counts"], rest]})
    if "histogram" not in summary:
        return None
    edges = summary["histogram"]["edges"]
    # A far cut point would squeeze the bars, and a dense comb of them would hide the bars.
    reach = edges[-1] - edges[0]
    near = [at for at in cut_points if edges[0] - reach <= at <= edges[-1] + reach]
    counts = {"training": summary["histogram"]["counts"]}
    return _histogram(edges, counts, kind, near if len(near) <= MOST_CUT_POINTS else [])


def drift_chart(column: Mapping[str, Any], batch_name: str) -> Chart | None:
    found = column.get("histogram")
    if found is None:
        return None
    counts = {"training": found["training"], batch_name: found["batch"]}
    if "levels" in found:
        return _level_bars(found["levels"], counts)
    return _histogram(found["edges"], counts, column["type"], [])


def bins_chart(learned: Mapping[str, Any], labels: Sequence[str]) -> Chart:
    """The classes' shares of each bin or, without classes, each bin's share of the rows."""
    digits = digits_apart(learned["edges"], CUT_POINT_DIGITS)
    edges = [figure(each, digits) for each in learned["edges"]]
    inner = [f"{low} to {high}" for low, high in pairwise(edges)]
    bins = [f"to {edges[0]}", *inner, f"from {edges[-1]}"] if edges else ["all values"]
    ticks = {"ticks": [(at + 0.5, edge) for at, edge in enumerate(edges)]}
    if "class_counts" not in learned:
        return _bars(bins, {"training": learned["counts"]}) | ticks
    by_class = dict(zip(labels, zip(*learned["class_counts"], strict=True), strict=True))
    return _bars(bins, by_class) | ticks | {"stacked": True}


def matrix_chart(labels: Sequence[str], values: Any, shades: Any, titles: Sequence[str] = ()) -> Chart:
    written = len(labels) <= _WRITTEN_CELLS
    return _heatmap(labels, labels, values, shades) | {
        "written": written,
        "titles": list(titles),
        "square": True,
    }


def rows_chart(rows: Sequence[int], classes: Sequence[str], features: Sequence[str], values: Floats) -> Chart:
    """A column of cells for each row. Each feature's range among these rows is cut into six grays."""
    halves = values / 2  # the whole range can overflow
    low, high = np.fmin.reduce(halves, axis=0), np.fmax.reduce(halves, axis=0)
    shares = (halves - low) / np.where(high > low, high - low, 1.0)
    shades = np.minimum(np.floor(shares * GRAYS), GRAYS - 1) / (GRAYS - 1)
    chart: Chart = _heatmap([f"row {row}" for row in rows], features, values.T, shades.T) | {"gray": True}
    if classes:
        chart["columns"] = [f"{row}: {label}" for row, label in zip(chart["columns"], classes, strict=True)]
        starts = [at for at, label in enumerate(classes) if not at or label != classes[at - 1]]
        chart["ticks"] = [
            ((start + end - 1) / 2, classes[start]) for start, end in pairwise([*starts, len(rows)])
        ]
    else:
        chart["ticks"] = list(enumerate(chart["columns"]))[::5]
    return chart


def _heatmap(columns: Sequence[str], rows: Sequence[str], values: Any, shades: Any) -> Chart:
    return {
        "kind": "heatmap",
        "columns": columns,
        "rows": rows,
        "values": plain(values),
        "shades": plain(shades),
    }


def _histogram(edges: Any, counts: Mapping[str, Any], kind: ColumnType, cut_points: Sequence[float]) -> Chart:
    if kind == "boolean":
        first_true = bisect_right(edges, 0.5)
        return _bars(
            ["false", "true"], {n: [sum(c[:first_true]), sum(c[first_true:])] for n, c in counts.items()}
        )
    is_date = kind == "datetime"
    return {
        "kind": "histogram",
        "edges": edges,
        "series": _series(counts),
        "cutPoints": cut_points,
        "dates": is_date,
    }


def _level_bars(levels: Sequence[str], counts: Mapping[str, Sequence[int]]) -> Chart:
    """Each list of counts ends with that of all other levels, which is left out if it is empty."""
    labels = [*levels, "(all others)"] if any(each[-1] for each in counts.values()) else levels
    return _bars(labels, {name: each[: len(labels)] for name, each in counts.items()})


def _bars(labels: Sequence[str], counts: Mapping[str, Any]) -> Chart:
    return {"kind": "bars", "labels": labels, "series": _series(counts)}


def _series(counts: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"name": name, "counts": each} for name, each in counts.items()]
