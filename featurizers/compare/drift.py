"""Compares a batch with the training profile that a version stores."""

from collections.abc import Mapping
from typing import Any

from ..core.notices import Report
from ..errors import InvalidData
from ..formats.rows.reader import OpenRows
from ..versions.version import Version
from .tallies import tally_for

# The chance that a batch from the training distribution has any drifted column is at most this.
FALSE_ALARM_RATE = 0.02


def find_drift(version: Version, batch: OpenRows, histograms: int = 0) -> dict[str, Any]:
    """The report, as plain JSON. The `histograms` columns that moved most also get counts to draw."""
    inputs, rows = version.inputs, 0
    tallies = [tally_for(*pair) for pair in zip(inputs, version.profiles, strict=True)]
    report = Report()
    for frame, _ in batch.batches(report):
        rows += frame.rows
        for tally, block in zip(tallies, frame.columns(inputs), strict=True):
            tally.add(block)
    if not rows:
        raise InvalidData("The batch has no rows to compare with training. Send some.", code="no_rows")
    columns: dict[str, dict[str, Any]] = {}
    for column, tally in zip(inputs, tallies, strict=True):
        figures, p_values = tally.finding()
        tests = len(p_values) * len(inputs)  # Bonferroni's correction
        reasons = [name for name, p_value in p_values.items() if p_value * tests <= FALSE_ALARM_RATE]
        columns[column.name] = {
            "type": column.type,
            "drifted": bool(reasons),
            "reasons": reasons,
            "p_value": min(min(p_values.values()) * tests, 1.0),
            **figures,
        }
    by_name = {tally.profile.name: tally for tally in tallies}
    for name, entry in worst_first(columns)[:histograms]:
        entry["histogram"] = by_name[name].histogram()
    return {
        "rows": rows,
        "training_rows": version.rows,
        "drifted": [name for name, column in columns.items() if column["drifted"]],
        "columns": columns,
        "warnings": report.notices,
    }


def worst_first(columns: Mapping[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """A report's columns: the drifted ones first, then by PSI."""
    return sorted(columns.items(), key=lambda pair: (not pair[1]["drifted"], -(pair[1]["psi"] or 0.0)))


def rates(column: Mapping[str, Any]) -> list[float | None]:
    """For a table of columns of any type: missing, missing in training, out of range, and new."""
    new = column.get("unseen_rate", column.get("unknown_term_rate"))
    return [column["missing_rate"], column["training_missing_rate"], column.get("out_of_range_rate"), new]
