"""Datasets taken from PostgreSQL and from S3, by replicas that share no disk."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from app.base.settings import Settings
from featurizers.client import Client
from tests.support.calls import ASYNC, address, answered, every_item, fit, job_when, refused
from tests.support.minio import SECRET, USER
from tests.support.server import Server, free_port, wait_for

pytestmark = pytest.mark.xdist_group("sources")

PASSWORD = "hunter2"
SCHEMA = """
CREATE TYPE gate AS ENUM ('1', '2');
CREATE DOMAIN cents AS numeric(8, 2);
CREATE TABLE flights (delay float8, fare cents, ticket numeric(22), leaves timestamptz, day date, gate gate,
                      legs int[], late bool, city varchar(9));
CREATE SCHEMA "Odd.""one";
CREATE VIEW "Odd.""one"."a; b" AS SELECT 1 AS "x"", 2 AS ""y", 2 AS "$1 ?%s";
CREATE TABLE kinds AS SELECT
    1.50 AS plain, 'NaN'::numeric(4, 1) AS nan, interval '1 day 2 s' AS span, 'infinity'::timestamptz AS never,
    12.5::money AS cost, time '10:30' AS clock, 'a'::char(4) AS padded, '{1.5,NULL}'::cents[] AS prices,
    '{t,f}'::bool[] AS flags, '{a,b}'::text[] AS tags, '{"a": 1}'::jsonb AS doc, '10.0.0.1/8'::inet AS net,
    timestamp '12000-01-01' AS far, date '0044-03-15 BC' AS ancient,
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS id, 9007199254740993 AS big;
CREATE TABLE empty (x int);
CREATE SEQUENCE counter;
CREATE VIEW writes AS SELECT nextval('counter');
CREATE VIEW fails AS SELECT 1.0 / (200000 - i)::float8 AS x FROM generate_series(1, 200000) i;
CREATE VIEW stalls AS SELECT i, pg_sleep(CASE i WHEN 500000 THEN 60 ELSE 0 END)::text FROM generate_series(1, 500000) i;
CREATE VIEW large AS SELECT repeat('x', 1000) AS x, generate_series(1, 1000000000);
CREATE ROLE analyst LOGIN;
GRANT USAGE ON SCHEMA "Odd.""one" TO analyst;
GRANT ALL ON ALL TABLES IN SCHEMA public, "Odd.""one" TO analyst;
GRANT ALL ON counter TO analyst;
CREATE TABLE closed AS SELECT 1 AS x;
ALTER ROLE analyst SET TimeZone = 'Asia/Tokyo';
"""
FLIGHTS = [
    {
        "delay": None if i == 3 else i / 7,
        "fare": Decimal(i * 37 % 1000) / 100,
        "ticket": Decimal(10**20 + i % 3),
        "leaves": datetime(2025, 3, 30, i % 24, 5, 1, 250, tzinfo=UTC),
        "day": date(2025, 1 + i % 12, 9),
        "gate": str(1 + i % 2),
        "legs": [i, i % 5],
        "late": i % 3 == 0,
        "city": ["Oslo", "Zürich"][i % 2],
    }
    for i in range(60)
]


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()


@pytest.fixture(scope="module")
def warehouse(postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(SCHEMA)
        insert = f"INSERT INTO flights VALUES ({', '.join(f'%({name})s' for name in FLIGHTS[0])})"
        connection.cursor().executemany(insert, FLIGHTS)
        yield url.replace("postgres@", f"analyst:{PASSWORD}@"), connection


@pytest.fixture(scope="module")
def bucket(minio):
    parts = {f"open/flights/year={2024 + i}/0.parquet": parquet(FLIGHTS[i::2]) for i in range(2)}
    files = {
        "open/a.csv": "zip;n\n10001;1,5\n60601;-9\n",
        "open/large.csv": b"1" * (21 << 20),
        "closed/a.csv": "x\n1\n",
    }
    return minio.new_bucket(parts | files)


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, postgres, warehouse, minio, bucket):
    """The first only serves. The second, with another data folder, also runs the jobs."""
    url, nobody = warehouse[0], f"127.0.0.1:{free_port()}"
    sources = {
        "warehouse": url,
        "stranger": url.replace("analyst", "stranger"),
        "away": f"postgresql://analyst:{PASSWORD}@{nobody}/db",
        "mistyped": f"postgresql://analyst:{PASSWORD}%zz@{nobody}/db",
        "locked": f"s3://{USER}:{PASSWORD}@{bucket}/open",
    }
    env = minio.env | {
        "FEATURIZERS_DATABASE_URL": postgres.new_database(),
        "FEATURIZERS_DATASET_STORE": f"s3://{bucket}/store",
        "FEATURIZERS_SOURCE_LAKE": f"s3://{bucket}/open",
        "FEATURIZERS_MAX_UPLOAD_BYTES": str(20 << 20),
        "FEATURIZERS_LOG_LEVEL": "debug",
    }
    written = [f"{name}={url}" for name, url in sources.items()]
    flags = [f"--source={each}" for each in written]
    with (
        Server(tmp_path_factory.mktemp("first"), "--no-fit-worker", *flags, env=env) as first,
        Server(
            tmp_path_factory.mktemp("second"), env=env | {"FEATURIZERS_SOURCE": ",".join(written)}
        ) as second,
    ):
        yield first, second
        assert all(secret not in first.logs() + second.logs() for secret in (PASSWORD, SECRET))


@pytest.fixture
def take(replicas):
    def post(source, headers=None, **body):
        reply = replicas[0].http.post(f"/v1/sources/{source}/datasets", json=body, headers=headers)
        assert PASSWORD not in reply.text and SECRET not in reply.text
        return reply

    return post


@pytest.fixture
def stores_nothing(replicas, minio, bucket):
    def stored():
        files = [
            {*server.data_dir.glob("uploads/*"), *server.data_dir.glob("cache/*")} for server in replicas
        ]
        return every_item(replicas[0].http, "/v1/datasets"), minio.keys(bucket), files

    before = stored()
    yield
    wait_for(lambda: all(now <= then for now, then in zip(stored()[2], before[2], strict=True)), 10)
    assert stored()[:2] == before[:2]


def rows_of(server, dataset):
    return answered(server.http.get(f"/v1/datasets/{dataset['id']}/rows"))["rows"]


def test_one_replica_takes_a_table_in_and_another_fits_on_it(replicas, take, minio, bucket):
    first, second = replicas
    dataset = answered(take("warehouse", table="public.flights"), 201)
    taken_at = dataset["source"].pop("taken_at")
    assert dataset["source"] == {"name": "warehouse", "kind": "postgresql", "table": "public.flights"}
    assert taken_at <= dataset["created_at"]
    file = answered(first.http.post("/v1/datasets?types=gate:category", content=parquet(FLIGHTS)), 201)
    assert dataset["columns"] == file["columns"]

    ours, theirs = (fit(second.http, dataset=each["id"], target="late") for each in (dataset, file))
    assert ours["fingerprint"] == theirs["fingerprint"]
    expected = answered(second.http.post(f"{address(theirs)}/transform", content=parquet(FLIGHTS)))["data"]
    for server in replicas:
        assert answered(server.http.get(f"{address(ours)}/training-set"))["data"] == expected
        assert (
            answered(server.http.post(f"{address(ours)}/transform", content=parquet(FLIGHTS)))["data"]
            == expected
        )
    assert PASSWORD.encode() not in first.http.get(f"{address(ours)}/artifact").content

    assert second.http.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert minio.keys(bucket, f"store/{dataset['id']}") == []
    refused(first.http.get(f"/v1/datasets/{dataset['id']}/rows"), 404, "dataset_not_found")


def test_types_keep_their_meaning(replicas, take):
    dataset = answered(take("warehouse", table="kinds"), 201)
    rows, types = rows_of(replicas[1], dataset), {each["name"]: each["type"] for each in dataset["columns"]}
    # Outside the years 1 to 9999, a datetime is shown in seconds.
    for name, day in (("far", "12000-01-01"), ("ancient", "-0043-03-15")):
        assert (types[name], float(rows[0].pop(name))) == ("datetime", np.datetime64(day, "s").astype(int))
    assert rows == [
        {
            "plain": 1.5,
            "nan": None,
            "span": 86402,
            "never": None,
            "cost": 12.5,
            "clock": "10:30:00",
            "padded": "a",
            "prices": [1.5, None],
            "flags": [1, 0],
            "tags": "{a,b}",
            "doc": '{"a": 1}',
            "net": "10.0.0.1/8",
            "id": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
            "big": "9007199254740993",
        }
    ]


def test_names_stay_names(replicas, take):
    for table in ('Odd."one.a; b', '"Odd.""one"."a; b"'):
        dataset = answered(take("warehouse", table=table, columns=["$1 ?%s", 'x", 2 AS "y']), 201)
        assert rows_of(replicas[0], dataset) == [{"$1 ?%s": 2, 'x", 2 AS "y': 1}]


def test_a_file_and_a_folder_of_a_bucket(replicas, take):
    file = answered(take("lake", path="a.csv", types={"zip": "category"}, missing=[-9]), 201)
    assert rows_of(replicas[1], file) == [{"zip": "10001", "n": 1.5}, {"zip": "60601", "n": None}]
    job = answered(take("lake", ASYNC, path="flights/"), 202)
    folder = job_when(replicas[0].http, job["id"], "succeeded", "failed")["result"]
    assert (folder["rows"], folder["source"]["path"], folder["columns"][-1]["max"]) == (60, "flights/", 2025)
    # Other types make the first replica read the files that the second one stored.
    version = fit(
        replicas[0].http,
        dataset=folder["id"],
        types={"year": "category"},
        steps=[{"kind": "one_hot", "columns": ["year"]}],
    )
    assert answered(replicas[0].http.get(f"{address(version)}/training-set"))["data"][::30] == [
        [1, 0],
        [0, 1],
    ]


def test_a_repeated_request_stores_one_dataset(take):
    for headers, status in (({"Idempotency-Key": "a"}, 201), ({"Idempotency-Key": "b", **ASYNC}, 202)):
        one, other = (answered(take("lake", headers, path="a.csv"), status) for _ in range(2))
        assert one["id"] == other["id"]


def test_the_client_and_the_commands(replicas):
    first = replicas[0]
    with Client(first.url) as client:
        assert client.sources()[0] == {"name": "warehouse", "kind": "postgresql"}
        assert client.sources()[-1] == {"name": "lake", "kind": "s3"}
        assert client.snapshot("warehouse", "flights", columns=["fare"], name="fares")["name"] == "fares"
    taken = first.run(
        "datasets",
        "snapshot",
        "warehouse",
        "--table=flights",
        "--columns=fare,city",
        "--json",
        "--url",
        first.url,
    )
    fitted = first.run("fit", "--name=fares", "--dataset", json.loads(taken.stdout)["id"], "--url", first.url)
    assert "Fitted fares@1 on 60 rows: 2 inputs" in fitted.stdout, fitted.stderr


@pytest.mark.parametrize(
    ("source", "body", "status", "code", "said"),
    [
        ("warehouse", {"table": "flights WHERE true"}, 404, "table_not_found", "no table"),
        ("warehouse", {"table": "public.Flights"}, 404, "table_not_found", "'public.flights'?"),
        ("warehouse", {"table": "pg_catalog.pg_roles"}, 404, "table_not_found", "no table"),
        ("warehouse", {"table": "flights", "columns": ["fare * 2"]}, 422, "invalid_spec", "no column"),
        ("warehouse", {"table": "flights", "columns": ["fare", "fare"]}, 422, "invalid_spec", "twice"),
        ("warehouse", {"table": "flights", "types": {"fair": "number"}}, 422, "invalid_spec", "not a column"),
        ("warehouse", {"table": "flights", "sql": "SELECT 1"}, 422, "invalid_request", "sql"),
        ("warehouse", {"path": "a.csv"}, 422, "invalid_spec", "give `table`"),
        ("warehouse", {"table": "empty"}, 422, "no_rows", "no rows"),
        ("warehouse", {"table": "large"}, 413, "too_large", "max_upload_bytes"),
        ("warehouse", {"table": "closed"}, 502, "source_refused", "Grant it SELECT"),
        ("warehouse", {"table": "writes"}, 502, "source_refused", "only read"),
        ("warehouse", {"table": "fails"}, 502, "source_refused", "failed to compute"),
        ("stranger", {"table": "flights"}, 502, "source_refused", "user or the password"),
        ("mistyped", {"table": "flights"}, 502, "source_refused", "URL that is not valid"),
        ("away", {"table": "flights"}, 503, "source_unavailable", "cannot be reached"),
        ("warehose", {"table": "flights"}, 404, "source_not_found", "'warehouse'?"),
        *[
            ("lake", {"path": path}, 422, "invalid_spec", "under the source's prefix")
            for path in (
                "../closed/",
                "flights/../../closed/a.csv",
                "/closed/a.csv",
                "s3://b/a.csv",
                "..\\closed",
            )
        ],
        ("lake", {"path": "%2e%2e/closed/a.csv"}, 404, "path_not_found", "no file or folder"),
        ("lake", {"path": "large.csv"}, 413, "too_large", "max_upload_bytes"),
        ("locked", {"path": "a.csv"}, 502, "source_refused", "credentials"),
    ],
)
def test_a_refusal_names_its_cause(take, stores_nothing, source, body, status, code, said):
    assert said in refused(take(source, **body), status, code)["detail"]


def stalled_backend(connection):
    query = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    return wait_for(lambda: connection.execute(query).fetchone())


def test_a_source_that_breaks_off_stores_nothing(take, warehouse, stores_nothing):
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(take, "warehouse", table="stalls")
        warehouse[1].execute("SELECT pg_terminate_backend(%s)", stalled_backend(warehouse[1]))
        assert "broke off" in refused(reply.result(), 503, "source_unavailable")["detail"]


def test_a_cancelled_snapshot_stores_nothing(replicas, take, warehouse, stores_nothing):
    job = answered(take("warehouse", ASYNC, table="stalls"), 202)
    backend = stalled_backend(warehouse[1])
    assert answered(replicas[0].http.post(f"/v1/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    warehouse[1].execute("SELECT pg_terminate_backend(%s)", backend)


def test_the_setting_keeps_a_url_whole_and_out_of_its_errors():
    url = "postgresql://ann:a,b=c@one:5432,two:5432/db?options=x"
    parsed = Settings(source=f"a={url},b=s3://bucket\nc=postgres://host/db").source
    assert [(each.name, each.kind) for each in parsed] == [
        ("a", "postgresql"),
        ("b", "s3"),
        ("c", "postgresql"),
    ]
    assert parsed[0].url.get_secret_value() == url
    for wrong in (
        f"postgresql://ann:{PASSWORD}@host/db",
        f"a=mysql://ann:{PASSWORD}@host",
        "a=s3://b a=s3://c",
    ):
        with pytest.raises(ValidationError) as raised:
            Settings(source=wrong)
        assert PASSWORD not in raised.value.errors()[0]["msg"]
