"""Prometheus gauges of the stored verdicts. They cover all replicas, and are the same on each."""

from collections.abc import Iterator, Sequence
from time import time
from typing import Any, NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import Connection

from ...db.traffic import HOUR, busiest_verdicts

MOST_VERSIONS, MOST_COLUMNS = 100, 20
_LABEL_CHARACTERS = 100


def export_gauges(connection: Connection) -> bytes:
    return generate_latest(_Verdicts(busiest_verdicts(connection, time() - HOUR, MOST_VERSIONS)))


class _Verdicts(NamedTuple):
    verdicts: Sequence[Any]

    def collect(self) -> Iterator[Metric]:
        rows = _gauge("rows", "Rows served in the last hour.")
        count = _gauge("drifted_columns", "Inputs that drifted in the last hour's rows.")
        named = _gauge("column_drifted", "1 for an input that drifted in the last hour's rows.", "column")
        for verdict in self.verdicts:
            version = [verdict.featurizer, str(verdict.number)]
            rows.add_metric(version, verdict.rows)
            count.add_metric(version, len(verdict.drifted))
            for column in dict.fromkeys(name[:_LABEL_CHARACTERS] for name in verdict.drifted[:MOST_COLUMNS]):
                named.add_metric([*version, column], 1)
        yield from (rows, count, named)


def _gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"featurizers_traffic_{name}", text, labels=["featurizer", "version", *labels])
