"""Runs exports where they are meant to run: in real databases and in ONNX Runtime. Each takes records."""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from importlib.util import find_spec

import numpy as np

from .postgres import Postgres
from .programs import unavailable
from .tables import CUSTOMER_NUMBERS, customers, dense

ROW = "row number"


def awkward_customers():
    """The training rows, among which every learned edge lies, then gaps, extremes and unseen levels."""
    rows = customers()
    numbers = [np.nan, np.inf, -np.inf, 1e308, -1e308, 1e200, 1e154, 1e40, -1.0, 0.0, -1e-200, 5e-324]
    strings = ["never seen", "OSLO", " Oslo\t", "", "\xa0pro", None]
    for at, number in enumerate(numbers):
        texts = dict.fromkeys(["city", "plan", "review"], strings[at % len(strings)])
        rows.append(rows[at] | dict.fromkeys(CUSTOMER_NUMBERS, number) | texts | {"signal": [number] * 8})
        rows.append(rows[at] | {CUSTOMER_NUMBERS[at % 3]: number, "signal": [1, number, 2, 3, 1, 2, 3, 1]})
    moments = [
        "1969-12-31T23:59:59.999999",
        "2024-02-29T00:00:00",
        "2021-01-03T12:00:00.5",
        "0001-01-01T00:00:00",
    ]
    return [*rows, *(rows[0] | {"joined": each} for each in moments), dict.fromkeys(rows[0])]


def assert_exported(runtime, featurizer, rows):
    found, expected = runtime.transform(featurizer, rows), dense(featurizer.transform(rows))
    assert found.shape == expected.shape
    wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-9, atol=1e-9, equal_nan=True))
    assert not len(wrong), f"{len(wrong)} values differ:\n" + "\n".join(
        f"{featurizer.feature_names[at]}: {found[row, at]} for {expected[row, at]}, from "
        f"{[rows[row][each] for each in featurizer.feature_sources[featurizer.feature_names[at]]]!r:.200}"
        for row, at in wrong[:: -(-len(wrong) // 5)]
    )


def _typed(column, cell):
    if column["type"] == "datetime" and isinstance(cell, str):
        moment = datetime.fromisoformat(cell)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    if column["type"] == "vector" and cell is not None:
        return [None if each is None else float(each) for each in cell]
    return float(cell) if column["type"] == "number" and cell is not None else cell


class OnnxRuntime:
    name = "onnx"

    def export(self, featurizer):
        return featurizer.to_onnx()

    def transform(self, featurizer, rows):
        import onnx
        import onnxruntime

        model = featurizer.to_onnx()
        onnx.checker.check_model(model, full_check=True)
        feed = {each["name"]: self.tensor(each, rows) for each in featurizer.inputs}
        return onnxruntime.InferenceSession(model).run(["features"], feed)[0]

    @staticmethod
    def tensor(column, rows):
        cells = [_typed(column, row[column["name"]]) for row in rows]
        if column["type"] in ("category", "text"):
            return np.array([cell or "" for cell in cells], dtype=object)
        if column["type"] == "datetime":
            cells = [cell and cell.replace(tzinfo=UTC).timestamp() for cell in cells]
        if column["type"] == "vector":
            length = column["length"]
            return np.array([cell or [None] * length for cell in cells], dtype=np.float64).reshape(-1, length)
        return np.array(cells, dtype=np.float64)

    def close(self):
        pass


SQL_TYPES = {
    "number": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "datetime": "TIMESTAMP",
    "vector": "FLOAT8[]",
}


class Database:
    types = SQL_TYPES

    def export(self, featurizer):
        return featurizer.to_sql(self.name)

    def transform(self, featurizer, rows):
        names, found = self.select(featurizer, rows)
        assert len(names) == len(set(names)) == len(featurizer.feature_names)
        assert all(each is None or (type(each) is float and each == each) for row in found for each in row)
        return np.array(found, dtype=np.float64).reshape(len(rows), len(names))

    def select(self, featurizer, rows, table="input"):
        """The names of the features' columns, and their rows."""
        columns = [{"name": ROW, "type": "number"}, *featurizer.inputs]
        cells = [
            [_typed(each, (row | {ROW: at})[each["name"]]) for each in columns] for at, row in enumerate(rows)
        ]
        self.create(table, columns, cells)
        names, found = self.query(featurizer.to_sql(self.name, table=table, carry=[ROW]))
        assert names[0] == ROW
        return names[1:], [row[1:] for row in sorted(found, key=lambda row: row[0])]

    def create(self, table, columns, cells):
        definitions = ", ".join(
            f"{self.quoted(each['name'])} {self.types.get(each['type'], 'TEXT')}" for each in columns
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {self.quoted(table)}")
        self.connection.execute(f"CREATE TABLE {self.quoted(table)} ({definitions})")
        self.insert(self.quoted(table), columns, cells)

    def query(self, sql):
        cursor = self.connection.execute(sql)
        return [each[0] for each in cursor.description or ()], cursor.fetchall() if cursor.description else []

    def quoted(self, name):
        return '"' + name.replace('"', '""') + '"'

    def close(self):
        self.connection.close()


class DuckDB(Database):
    name = "duckdb"

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"threads": 1})

    def insert(self, table, columns, cells):
        import pyarrow as pa

        arrays = [pa.array([row[at] for row in cells]) for at in range(len(columns))]
        self.connection.register("given", pa.table(arrays, names=[f"c{at}" for at in range(len(columns))]))
        self.connection.execute(f"INSERT INTO {table} SELECT * FROM given")


class SQLite(Database):
    name = "sqlite"
    types = SQL_TYPES | {"vector": "TEXT"}

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        if ("ENABLE_MATH_FUNCTIONS",) not in self.connection.execute("PRAGMA compile_options").fetchall():
            unavailable("this SQLite was built without its mathematical functions")

    def insert(self, table, columns, cells):
        def stored(cell):
            if isinstance(cell, list):
                return json.dumps(cell).replace("Infinity", "9e999").replace("NaN", "null")
            return cell.isoformat() if isinstance(cell, datetime) else cell

        places = ", ".join("?" * len(columns))
        self.connection.executemany(
            f"INSERT INTO {table} VALUES ({places})", [list(map(stored, row)) for row in cells]
        )


class PostgreSQL(Database):
    name = "postgres"

    def __init__(self):
        import psycopg

        self._stack = ExitStack()
        url = self._stack.enter_context(Postgres()).new_database()
        self.connection = self._stack.enter_context(closing(psycopg.connect(url, autocommit=True)))
        self.connection.execute("SET jit = off")  # as the docs advise; compiling takes longer than running

    def insert(self, table, columns, cells):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in cells:
                copy.write_row(row)

    def close(self):
        self._stack.close()


class Spark(Database):
    name = "spark"

    def __init__(self):
        if find_spec("pyspark") is None or shutil.which("java") is None:
            unavailable("Spark SQL needs pyspark and a JDK")
        from pyspark.sql import SparkSession

        self._folder = tempfile.TemporaryDirectory()
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.showConsoleProgress": "false",
            "spark.ui.enabled": "false",
            "spark.log.level": "OFF",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": "America/New_York",  # which must not matter
            "spark.sql.warehouse.dir": self._folder.name,
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # starts sooner
        }
        self.session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

    def create(self, table, columns, cells):
        """Through a file, since Spark would work out a query on literal rows without generating code."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        types = {
            "number": pa.float64(),
            "boolean": pa.bool_(),
            "datetime": pa.timestamp("us"),
            "vector": pa.list_(pa.float64()),
        }
        arrays = [
            pa.array([row[at] for row in cells], types.get(each["type"], pa.string()))
            for at, each in enumerate(columns)
        ]
        path = f"{tempfile.mkdtemp(dir=self._folder.name)}/rows.parquet"
        pq.write_table(pa.table(arrays, names=[f"c{at}" for at in range(len(columns))]), path)
        frame = self.session.read.parquet(path).toDF(*(each["name"] for each in columns))
        frame.createOrReplaceTempView("`" + table.replace("`", "``") + "`")

    def query(self, sql):
        frame = self.session.sql(sql)
        return frame.columns, [tuple(row) for row in frame.collect()]

    def close(self):
        self.session.stop()
        self._folder.cleanup()


RUNTIMES = {"duckdb": DuckDB, "sqlite": SQLite, "postgres": PostgreSQL, "onnx": OnnxRuntime, "spark": Spark}
