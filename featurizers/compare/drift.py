"""Compares a batch, or the stored counts of served rows, with the training profile that a version stores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ..core.notices import Report
from ..errors import InvalidData, InvalidSpec, nearest_hint
from ..formats.cells.values import clean
from ..formats.rows.reader import OpenRows
from ..versions.version import Version
from .counts import Baseline, Counts
from .tallies import Tally

# The chance that a batch from the training distribution has any drifted column is at most this.
FALSE_ALARM_RATE = 0.02
ENOUGH_ROWS = 30

Columns = dict[str, dict[str, Any]]


def find_drift(
    version: Version, batch: OpenRows, histograms: int = 0, ignore: Iterable[str] = ()
) -> dict[str, Any]:
    """The report, as plain JSON. The `histograms` columns that moved most also get counts to draw."""
    baseline, ignored = Baseline(version.inputs, version.profiles), ignored_columns(version, ignore)
    tallies, report, rows = baseline.tallies(), Report(), 0
    for frame, _ in batch.batches(report):
        rows += frame.rows
        for tally, block in zip(tallies, frame.columns(version.inputs), strict=True):
            tally.add(block)
    if not rows:
        raise InvalidData("The batch has no rows to compare with training. Send some.", code="no_rows")
    columns = _judged(baseline, tallies, ignored, FALSE_ALARM_RATE)
    _add_histograms(columns, tallies, histograms)
    verdict = _verdict(rows, rows < ENOUGH_ROWS, columns)
    return verdict | {"training_rows": version.rows, "warnings": report.notices}


def judge_counts(
    baseline: Baseline,
    counts: Counts | None,
    ignored: Collection[str] = (),
    histograms: int = 0,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> dict[str, Any]:
    """`rows`, `too_few_rows`, `drifted` and `columns`, as `find_drift` gives them.

    Too few rows name no column here: nobody chose them, and they are often one person's test.
    """
    if counts is None or not counts.counted_rows:
        return _verdict(counts.rows if counts else 0, True, {})
    # The tests take each count for a row that was seen, so no sampled row may count more than once.
    tallies = baseline.restore(counts, shrink=counts.largest_weight)
    too_few = tallies[0].rows < ENOUGH_ROWS
    columns = _judged(baseline, tallies, ignored, None if too_few else false_alarm_rate)
    if histograms:
        _add_histograms(columns, baseline.restore(counts), histograms)
    return _verdict(counts.rows, too_few, columns)


def ignored_columns(version: Version, ignore: Iterable[str]) -> set[str]:
    """Each item is a column's name, or several with commas between them."""
    known = {column.name for column in version.inputs} | set(version.unused_columns)
    names: set[str] = set()
    for item in [ignore] if isinstance(ignore, str) else ignore:
        whole = clean(str(item))
        names.update([whole] if whole in known else filter(None, map(clean, whole.split(","))))
    if unknown := min(names - known, default=None):
        hint = nearest_hint(unknown, known)
        raise InvalidSpec(f"`ignore` names {unknown[:100]!r}, which is no input of this version.{hint}")
    return names


def _judged(
    baseline: Baseline, tallies: Sequence[Tally], ignored: Collection[str], false_alarm_rate: float | None
) -> Columns:
    columns: Columns = {}
    for column, tally in zip(baseline.inputs, tallies, strict=True):
        figures, p_values = tally.finding()
        # Bonferroni's correction. Ignored columns count too, so that ignoring one never flags another.
        tests = len(p_values) * len(tallies)
        reasons = []
        if false_alarm_rate and column.name not in ignored:
            reasons = [name for name, p_value in p_values.items() if p_value * tests <= false_alarm_rate]
        columns[column.name] = {
            "type": column.type,
            "drifted": bool(reasons),
            "reasons": reasons,
            "ignored": column.name in ignored,
            "p_value": min(min(p_values.values()) * tests, 1.0),
            **figures,
        }
    return columns


def _add_histograms(columns: Columns, tallies: Sequence[Tally], most: int) -> None:
    by_name = {tally.profile.name: tally for tally in tallies}
    for name, column in worst_first(columns)[:most]:
        column["histogram"] = by_name[name].histogram()


def _verdict(rows: int, too_few: bool, columns: Columns) -> dict[str, Any]:
    drifted = [name for name, column in columns.items() if column["drifted"]]
    return {"rows": rows, "too_few_rows": too_few, "drifted": drifted, "columns": columns}


def worst_first(columns: Mapping[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """A report's columns: the drifted ones first, then by PSI."""
    return sorted(columns.items(), key=lambda pair: (not pair[1]["drifted"], -(pair[1]["psi"] or 0.0)))


def rates(column: Mapping[str, Any]) -> list[float | None]:
    """For a table of columns of any type: missing, missing in training, out of range, and new."""
    new = column.get("unseen_rate", column.get("unknown_term_rate"))
    return [column["missing_rate"], column["training_missing_rate"], column.get("out_of_range_rate"), new]
