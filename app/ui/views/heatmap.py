"""Some rows' features, as a picture."""

from typing import Any

import numpy as np

from featurizers.core.notices import Report
from featurizers.formats.rows.reader import OpenRows
from featurizers.versions.runtime import Runtime

from ...base.figures import figure
from . import charts

_HEATMAP_ROWS = 60
_HEATMAP_FEATURES = 30
_HEATMAP_CELLS = 1 << 22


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
