"""Columns of the databases' own types, each beside the value that `transform` would get."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np

import featurizers

SQLITE, TYPED_DATABASES = {"sqlite"}, {"duckdb", "postgres", "spark"}
ALL = SQLITE | TYPED_DATABASES
MOMENT = datetime(2024, 2, 29, 22, 30, 15, 250000, UTC)

# For each type of input: its training values, its step, and (databases, expression, value).
TYPED = {
    "number": (
        [0.0, 1.0],
        {"kind": "passthrough"},
        [
            (ALL, "7", 7),
            (ALL, "9007199254740993", 9007199254740993),
            (ALL, "CAST(1234567.89 AS DECIMAL(18, 2))", Decimal("1234567.89")),
            (TYPED_DATABASES, "CAST(0.1 AS REAL)", np.float32(0.1)),
            (TYPED_DATABASES, "CAST('NaN' AS REAL)", None),
            (SQLITE, "''", None),
            (SQLITE, "'2.5'", 2.5),
        ],
    ),
    "boolean": (
        [True, False],
        {"kind": "passthrough"},
        [
            (ALL, "TRUE", True),
            (ALL, "0", False),
            (ALL, "1e0", True),
            (ALL, "'Y'", "Y"),
            (ALL, "' no'", " no"),
        ],
    ),
    "category": (
        ["12", "Oslo", "true", "2024-02-29"],
        {"kind": "one_hot"},
        [
            (ALL, "12", 12),
            (ALL, "CAST(12 AS DECIMAL(6, 2))", 12),
            (ALL, "CAST('Oslo' AS CHAR(8))", "Oslo"),
            (TYPED_DATABASES, "TRUE", True),
            (TYPED_DATABASES, "DATE '2024-02-29'", date(2024, 2, 29)),
            ({"duckdb", "sqlite"}, "'OSLO' COLLATE NOCASE", "OSLO"),
            ({"spark"}, "'OSLO' COLLATE UTF8_LCASE", "OSLO"),
            ({"duckdb"}, "CAST('Oslo' AS ENUM ('Rome', 'Oslo'))", "Oslo"),
        ],
    ),
    "datetime": (
        [datetime(2024, 1, 1), datetime(2025, 1, 1, 12)],
        {"kind": "datetime_parts", "parts": ["day", "hour", "second", "epoch_seconds"]},
        [
            (TYPED_DATABASES, "DATE '2024-02-29'", date(2024, 2, 29)),
            ({"duckdb", "postgres"}, "TIMESTAMPTZ '2024-03-01 04:00:15.25+05:30'", MOMENT),
            ({"spark"}, "TIMESTAMP '2024-03-01 04:00:15.25+05:30'", MOMENT),
            ({"duckdb"}, "TIMESTAMP_NS '2024-02-29 22:30:15.25'", MOMENT),
            ({"duckdb", "postgres"}, "TIMESTAMP 'infinity'", None),
            (SQLITE, "'2024-03-01T04:00:15.25+05:30'", MOMENT),
            (SQLITE, "'2024-02-29 22:30:15.250Z'", MOMENT),
            (SQLITE, "'2024-02-29'", date(2024, 2, 29)),
            (SQLITE, str(MOMENT.timestamp()), MOMENT),
        ],
    ),
    "vector": (
        [[1, 2], [3, 4]],
        {"kind": "passthrough", "columns": ["x"]},
        [
            ({"duckdb", "postgres"}, "ARRAY[5, NULL]", [5, None]),
            ({"duckdb"}, "CAST([5, 6] AS FLOAT[2])", [5, 6]),
            ({"postgres"}, "'[0:1]={5,6}'::int[]", [5, 6]),
            ({"spark"}, "array(5, NULL)", [5, None]),
            (SQLITE, "'[5, null]'", [5, None]),
        ],
    ),
}


def assert_read(database, type):
    training, step, cells = TYPED[type]
    featurizer = featurizers.fit({"x": training}, [step], types={"x": type})
    for at, (databases, expression, value) in enumerate(cells):
        if database.name in databases:
            database.query(f"CREATE TEMPORARY VIEW {type}_{at} AS SELECT {expression} AS x")
            (row,) = database.query(featurizer.to_sql(database.name, f"{type}_{at}"))[1]
            expected = featurizer.transform([{"x": value}])[0]
            np.testing.assert_array_equal(np.array(row, dtype=np.float64), expected, err_msg=expression)
