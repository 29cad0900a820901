"""A drift report, with the columns that moved most first."""

from typing import Any

from featurizers.compare.drift import rates, worst_first

from .charts import drift_chart

CHARTED_COLUMNS = 12
_LISTED_COLUMNS = 200


def drift_view(report: dict[str, Any], *, served: bool = False) -> dict[str, Any]:
    listed = worst_first(report["columns"])[:_LISTED_COLUMNS]
    batch_name = "served" if served else "batch"
    charted = [(name, column, drift_chart(column, batch_name)) for name, column in listed[:CHARTED_COLUMNS]]
    return {"report": report, "listed": listed, "charted": charted, "rates": rates, "served": served}
