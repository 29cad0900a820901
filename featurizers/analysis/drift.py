"""Compares a batch with the training profile that a version stores."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..blocks import Block
from ..errors import InvalidData
from ..formats.rows import OpenRows
from ..notices import Report
from ..table import Frame, Input
from ..version import Version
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
        for tally, block in zip(tallies, _columns(inputs, frame), strict=True):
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
    for tally in sorted(tallies, key=lambda each: severity(columns[each.profile.name]))[:histograms]:
        columns[tally.profile.name]["histogram"] = tally.histogram()
    return {
        "rows": rows,
        "training_rows": version.rows,
        "drifted": [name for name, column in columns.items() if column["drifted"]],
        "columns": columns,
        "warnings": report.notices,
    }


def severity(column: dict[str, Any]) -> tuple[bool, float]:
    """A sort key that puts drifted columns first, then those of higher PSI."""
    return not column["drifted"], -(column["psi"] or 0.0)


def _columns(inputs: Sequence[Input], frame: Frame) -> Iterator[Block]:
    """Undoes `Frame.of_columns`."""
    strings, vectors, sparse, start = iter(frame.strings), iter(frame.vectors), iter(frame.sparse), 0
    for column in inputs:
        if column.form == "dense":
            yield frame.dense[start : (start := start + column.width)]
        elif column.form == "sparse":
            yield next(sparse)
        else:
            yield [next(strings if column.form == "strings" else vectors)]
