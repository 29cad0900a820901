"""The routes, the client and the commands give what the library gives."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import featurizers
from featurizers.client import Client
from tests.support.calls import ROWS, STEPS, address, fit, refused
from tests.support.server import unique
from tests.support.tables import customers


@pytest.fixture(scope="module")
def pair(server):
    local = featurizers.fit(ROWS, STEPS)
    with Client(server.url, trust_env=False) as client:
        yield local, client.import_version(unique(), local)


def command(*arguments):
    program = Path(sys.executable).with_name("featurizers")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=120)


def test_the_query_names_the_version_that_an_alias_meant_and_runs(server):
    version = fit(server.http)
    path = f"/v1/featurizers/{version['featurizer']}@latest/sql"
    reply = server.http.get(path, params={"dialect": "duckdb", "table": "people", "carry": "id, city"})
    comment = reply.text.splitlines()[0]
    assert f"{version['featurizer']}@1" in comment and version["fingerprint"] in comment
    connection = duckdb.connect()
    connection.execute("CREATE TABLE people AS SELECT 7 AS id, 30 AS age, 'Rome' AS city")
    assert connection.execute(reply.text).fetchall() == [(7, "Rome", 0.25, 0.0, 1.0)]


def test_the_client_gives_what_the_library_gives(pair):
    local, remote = pair
    options = {"table": 'a "b"', "carry": ["last, first"], "schema": "lake.sales"}
    assert (
        remote.to_sql("spark", **options).split("\n")[1:] == local.to_sql("spark", **options).split("\n")[1:]
    )
    assert remote.to_onnx() == local.to_onnx()
    assert (
        remote.feature_sources
        == local.feature_sources
        == {"age": ["age"], "city=Oslo": ["city"], "city=Rome": ["city"]}
    )


def test_the_commands_take_a_file_or_a_ref(pair, server, tmp_path):
    local, remote = pair
    local.save(file := tmp_path / "version.safetensors")
    printed = command("sql", file, "--dialect", "sqlite", "--table", "t", "--carry", "id,day")
    assert printed.stdout == local.to_sql("sqlite", "t", ["id", "day"])
    assert command("onnx", remote.ref, "-o", tmp_path / "m.onnx", "--url", server.url).returncode == 0
    assert (tmp_path / "m.onnx").read_bytes() == local.to_onnx()
    assert "would change the input" in command("onnx", file, "-o", file).stderr


def test_refusals_say_what_to_change(server):
    version = address(fit(server.http))
    refused(server.http.get(f"{version}/sql"), 422, "invalid_request")
    assert (
        "postgres"
        in refused(server.http.get(f"{version}/sql?dialect=mysql"), 422, "invalid_request")["detail"]
    )
    assert (
        "'age'"
        in refused(server.http.get(f"{version}/sql?dialect=duckdb&carry=age"), 422, "invalid_spec")["detail"]
    )
    steps = [{"kind": "describe", "columns": ["purchases"], "name": "basket"}]
    opaque = address(fit(server.http, rows=customers(), steps=steps))
    for route in ("sql?dialect=postgres", "onnx"):
        assert (
            refused(server.http.get(f"{opaque}/{route}"), 422, "cannot_export")["errors"][0]["step"]
            == "basket"
        )
