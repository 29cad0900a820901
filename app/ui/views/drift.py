"""A drift report, with the columns that moved most first."""

from typing import Any

from featurizers.compare.drift import rates, worst_first

from .charts import drift_chart

CHARTED_COLUMNS = 12
_LISTED_COLUMNS = 200


def drift_view(report: dict[str, Any]) -> dict[str, Any]:
    listed = worst_first(report["columns"])[:_LISTED_COLUMNS]
    charted = [(name, column, drift_chart(column)) for name, column in listed[:CHARTED_COLUMNS]]
    return {"report": report, "listed": listed, "charted": charted, "rates": rates}
