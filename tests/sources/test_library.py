"""Arrow streams, s3:// paths and cursors as the library's tables."""

import gzip
import io
import sqlite3
import subprocess
import tempfile

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_postgresql import dbapi

import featurizers
from featurizers.client import Client
from featurizers.core.limits import DEFAULT_LIMITS
from featurizers.errors import FeaturizerError
from featurizers.formats.sources import streams
from featurizers.formats.sources.s3 import Bucket
from tests.support.minio import SECRET, USER
from tests.support.server import COMMAND, unique

pytestmark = pytest.mark.xdist_group("sources")

QUERY = """
SELECT sin(i) AS x, (i % 700 / 100)::DECIMAL(6, 2) AS price, 'c' || i % 3 AS type, i % 2 = 0 AS label
FROM range(3000) AS numbers(i)
"""
STEPS = [{"kind": "standardize", "columns": ["x", "price"]}, {"kind": "one_hot", "columns": ["type"]}]
TABLE = pa.table(duckdb.sql(QUERY))
STREAMS = {"duckdb": lambda: duckdb.sql(QUERY), "reader": lambda: TABLE.to_reader(max_chunksize=7)}


def parquet(table):
    pq.write_table(table, sink := io.BytesIO())
    return sink.getvalue()


@pytest.fixture(scope="module")
def fitted():
    return featurizers.fit(TABLE, STEPS, "label")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def check_every_call(source, fitted):
    expected = fitted.transform(TABLE)
    assert featurizers.fit(source(), STEPS, "label").fingerprint == fitted.fingerprint
    assert fitted.refit(source()).fingerprint == fitted.fingerprint
    assert np.array_equal(fitted.transform(source()), expected)
    assert np.array_equal(fitted.training_set(source())[0], expected)
    assert fitted.drift(source()) == fitted.drift(TABLE)


@pytest.mark.parametrize("bytes_in_memory", [1 << 30, 1000])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_gives_what_its_table_gives(kind, bytes_in_memory, fitted, temporary, monkeypatch):
    monkeypatch.setattr(streams, "_MOST_BYTES_IN_MEMORY", bytes_in_memory)
    check_every_call(STREAMS[kind], fitted)
    assert not list(temporary.iterdir())


def test_an_evaluation_reads_a_stream_as_often_as_it_needs():
    def accuracies(source):
        reply = featurizers.evaluate(
            source(), "label", test=source(), candidates={"a": STEPS, "b": STEPS[:1]}
        )
        return [result["accuracy"] for result in reply["results"]]

    assert accuracies(STREAMS["reader"]) == accuracies(lambda: TABLE)


@pytest.mark.parametrize("call", ["fit", "transform", "drift"])
def test_a_long_stream_is_not_held_in_memory(call, monkeypatch):
    monkeypatch.setattr(streams, "_MOST_BYTES_IN_MEMORY", 1 << 20)
    batch, before, held = pa.record_batch({"x": np.arange(50_000.0)}), pa.total_allocated_bytes(), []

    def batches():
        for _ in range(40):
            held.append(pa.total_allocated_bytes() - before)
            yield batch.take(np.arange(len(batch)))

    steps = [{"kind": "standardize"}]
    stream, small = pa.RecordBatchReader.from_batches(batch.schema, batches()), featurizers.fit(batch, steps)
    featurizers.fit(stream, steps) if call == "fit" else getattr(small, call)(stream)
    assert len(held) == 40
    assert max(held) < 12 * batch.nbytes


def test_a_stream_that_breaks_off_gives_no_features(fitted):
    def batches():
        yield from TABLE.to_batches()
        raise ConnectionError("the cable is out")

    for call in (featurizers.fit, fitted.transform):
        with pytest.raises(FeaturizerError, match=r"broke off.*the cable is out"):
            call(pa.RecordBatchReader.from_batches(TABLE.schema, batches()))


def test_an_empty_stream(fitted):
    assert fitted.transform(duckdb.sql(f"{QUERY} WHERE false")).shape == (0, 5)
    with pytest.raises(FeaturizerError, match="no rows"):
        featurizers.fit(duckdb.sql(f"{QUERY} WHERE false"))


def test_an_adbc_result_keeps_its_numerics(postgres):
    query = "SELECT i / 2.0 AS half, (i / 2.0)::numeric(4, 2) AS size FROM generate_series(1, 4) i"
    with dbapi.connect(postgres.new_database()) as connection, connection.cursor() as cursor:
        cursor.execute(query)
        steps = [{"kind": "min_max", "columns": ["half"]}, {"kind": "one_hot", "columns": ["size"]}]
        version = featurizers.fit(cursor, steps, types={"size": "category"})
        cursor.execute(query)
        features = version.transform(cursor.fetch_record_batch())
    assert features[:, 0].tolist() == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert np.array_equal(version.transform([{"half": 1.5, "size": 1.5}]), features[2:3])


def test_a_database_url_or_a_plain_cursor_is_shown_the_way(fitted):
    connection = sqlite3.connect(":memory:")
    for call in (featurizers.fit, fitted.transform, fitted.drift, fitted.refit):
        for source in (
            "postgresql+psycopg://ann:hunter2@127.0.0.1:1/db",
            connection.execute("SELECT 1 AS x"),
        ):
            with pytest.raises(FeaturizerError, match="ADBC") as raised:
                call(source)
            assert "hunter2" not in str(raised.value)
    connection.row_factory = lambda cursor, row: {"x": row[0]}
    named = featurizers.fit(connection.execute("SELECT 2 UNION SELECT 6"), [{"kind": "standardize"}])
    assert named.transform([{"x": 6}]).tolist() == [[1.0]]
    connection.close()


@pytest.fixture(scope="module")
def bucket(minio):
    return minio.new_bucket(
        {
            "one file #1.parquet": parquet(TABLE),
            "folder/part-0.parquet": parquet(TABLE[:1000]),
            "folder/part-1.parquet": parquet(TABLE[1000:]),
            "folder/_SUCCESS": b"",
            "folder/_temporary/part-2.parquet": parquet(TABLE),
            "folder-2/part-0.parquet": parquet(TABLE),
            "text/rows.csv.gz": gzip.compress(TABLE.to_pandas().to_csv(index=False).encode()),
            "delta/part-0.parquet": parquet(TABLE),
            "delta/_delta_log/0.json": b"{}",
        }
    )


@pytest.mark.parametrize("path", ["one file #1.parquet", "folder", "folder/", "text/rows.csv.gz"])
def test_an_s3_path_gives_what_its_table_gives(path, s3, bucket, fitted, temporary):
    check_every_call(lambda: f"s3://{bucket}/{path}", fitted)
    assert not list(temporary.iterdir())


def test_s3_says_what_is_wrong_without_its_credentials(s3, bucket):
    endpoint = f"?endpoint_override=127.0.0.1:{s3.port}&scheme=http"
    assert featurizers.fit(f"s3://{USER}:{SECRET}@{bucket}/folder{endpoint}").inputs
    for url, message in {
        f"s3://{bucket}/fold": "no file or folder",
        f"s3://{bucket}/text/": "no .parquet files.*rows.csv.gz",
        f"s3://{bucket}/delta/": "Delta",
        "s3://no-such-bucket/a.csv": "bucket does not exist",
        f"s3://{USER}:hunter/2@{bucket}/folder/{endpoint}": "refused.*SignatureDoesNotMatch",
        f"s3://{bucket}/folder?password=hunter": "takes only",
        "s3://": "s3://bucket/path",
    }.items():
        with pytest.raises(FeaturizerError, match=message) as raised:
            featurizers.fit(url)
        assert "hunter" not in str(raised.value)


def test_a_listing_goes_past_its_first_page(s3, bucket):
    paged, pages = Bucket(f"s3://{bucket}"), []

    def shorten(params, **_):
        pages.append(params.update(MaxKeys=2))

    paged.client.meta.events.register("provide-client-params.s3.ListObjectsV2", shorten)
    assert sorted(paged.objects("")) == sorted(s3.keys(bucket))
    assert len(pages) == 5


def test_a_folder_that_is_rewritten_while_it_is_read_is_refused(s3, tmp_path):
    name = s3.new_bucket({"f/0.parquet": parquet(TABLE)})

    def write_more(_share):
        s3.client.put_object(Bucket=name, Key="f/1.parquet", Body=parquet(TABLE))

    with pytest.raises(FeaturizerError, match="changed"):
        Bucket(f"s3://{name}").download_table("f/", tmp_path / "copy", DEFAULT_LIMITS, write_more)


def test_the_client_and_the_commands_take_them_too(s3, bucket, server, fitted, tmp_path):
    url = f"s3://{bucket}/one file #1.parquet"
    with Client(server.url) as client:
        for source in (*STREAMS.values(), lambda: url):
            remote = client.fit(unique(), source(), STEPS, "label")
            assert remote.fingerprint == fitted.fingerprint
            assert np.array_equal(remote.transform(source()), fitted.transform(TABLE))
            assert remote.drift(source())["rows"] == len(TABLE)
    command = [*COMMAND, "fit", f"s3://{bucket}/folder/", "--output", tmp_path / "v.safetensors"]
    assert "3,000 rows" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
