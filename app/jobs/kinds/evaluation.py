"""Cross-validate candidate pipelines."""

from typing import Any

from featurizers.core.table import Table
from featurizers.evaluation.spec import parse_evaluation
from featurizers.formats.datasets.in_memory import read_table
from featurizers.formats.options import ReadOptions

from ...db.evaluations import add_evaluation
from . import Job, Publish


def run(job: Job, payload: dict[str, Any]) -> Publish:
    """`sources` has `dataset` and `test_dataset`, and `rows` stands in for the first."""
    from featurizers.evaluation.run import run_evaluation

    limits, sources, rows = job.settings.limits, payload["sources"], payload["rows"]
    test_id = sources["test_dataset"]
    spec = parse_evaluation(payload["request"], limits, has_test=test_id is not None)

    def open_table(options: ReadOptions) -> Table:
        return (
            job.open_dataset(sources["dataset"], options)
            if rows is None
            else read_table(rows.encode(), options, limits)
        )

    job.progress(0.0, "Reading the dataset")
    result = run_evaluation(
        open_table,
        spec,
        test=None if test_id is None else job.open_dataset(test_id),
        datasets=job.open_dataset,
        limits=limits,
        progress=job.progress,
    )
    request = {**sources, "candidates": spec.request.candidates, **payload["request"]}
    return lambda connection: add_evaluation(connection, request, result)
