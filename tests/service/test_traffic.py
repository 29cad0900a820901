"""The report on served rows: what counts, what does not, and how it reaches people."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from featurizers_server.cli import app
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from benchmarks.service import ARROW_BOTH_WAYS, as_arrow, as_csv, as_split
from featurizers.client import Client
from tests.support.calls import address, answered, fit, refused
from tests.support.programs import unavailable
from tests.support.server import EXAMPLES, Server

ODD = 'a "b"\\ é'


def rows_of(count, seed, stuck=False):
    random = np.random.default_rng(seed)
    ages = np.full(count, 40.0) if stuck else random.normal(40, 10, count)
    return pa.table({ODD: ages, "size": random.random(count), "city": random.choice(["Oslo", "Rome"], count)})


def fitted(http):
    return fit(http, rows=rows_of(1000, 0).to_pylist())


@pytest.fixture
def version(server):
    return fitted(server.http)


def test_every_protocol_counts_once_and_gives_the_report_of_drift(server, version):
    http, base, table = server.http, address(version), rows_of(160, 1, stuck=True)
    parts = [table.slice(start, 20) for start in range(0, 160, 20)]
    for record in parts[0].to_pylist():
        answered(http.post(f"{base}/transform", json=[record]))
    tensors = [
        {"name": name, "datatype": "BYTES" if name == "city" else "FP64", "shape": [20], "data": values}
        for name, values in parts[7].to_pydict().items()
    ]
    for reply in (
        http.post(f"{base}/transform", json=parts[1].to_pylist()),
        http.post(f"{base}/transform?format=records&carry=city", json=parts[2].to_pylist()),
        http.post(f"{base}/transform", content=as_split(parts[3])),
        http.post(f"{base}/transform", content=as_arrow(parts[4]), headers=ARROW_BOTH_WAYS),
        http.post(f"{base}/transform", files={"file": as_arrow(parts[5])}, headers={"accept": "text/csv"}),
        http.post(f"{base}/transform", content=parts[6].to_pandas().to_csv(index=False)),
        http.post(f"/v2/models/{version['featurizer']}@1/infer", json={"inputs": tensors}),
    ):
        assert reply.status_code == 200, reply.text
    found = answered(http.get(f"{base}/traffic?histograms=3"))
    expected = answered(http.post(f"{base}/drift?histograms=3", json=table.to_pylist()))
    for column in (*found["columns"].values(), *expected["columns"].values()):
        column.update(min=None, max=None)
    assert {key: found[key] for key in expected} == expected
    assert (found["rows"], found["drifted"], found["sampled"]) == (160, [ODD], False)
    assert sum(window["rows"] for window in found["series"]) == 160
    for since, seconds in (("90s", 60), ("1h", 300), ("1d", 3600), ("2020-01-01T00:00:00 02:00", 86_400)):
        report = answered(http.get(f"{base}/traffic", params={"since": since}))
        assert (report["rows"], report["window_seconds"]) == (160, seconds)
    assert answered(http.get(f"{base}/traffic", params={"ignore": ODD}))["drifted"] == []
    assert (
        answered(http.post(f"{base}/drift", params={"ignore": ODD}, json=table.to_pylist()))["drifted"] == []
    )


def test_training_sets_datasets_previews_and_refused_requests_do_not_count(server, version):
    http, base, rows = server.http, address(version), rows_of(50, 1).to_pylist()
    for reply in (
        http.get(f"{base}/training-set"),
        http.post(f"{base}/transform", json={"dataset": version["dataset"]}),
        http.post(f"{base}/drift", json=rows),
        http.post(f"{base.replace('/v1', '/ui')}/heatmap", json=rows),
    ):
        assert reply.status_code == 200, reply.text
    assert http.post(f"{base}/transform", json=[*rows, rows[0] | {"size": "big"}]).status_code == 422
    refused(http.post(f"{base}/transform?expect=other", json=rows), 409, "fingerprint_mismatch")
    report = answered(http.get(f"{base}/traffic"))
    assert [report[key] for key in ("rows", "drifted", "columns", "series")] == [0, [], {}, []]


def test_a_large_batch_is_sampled_and_the_report_says_so(server, version):
    table = rows_of(50_000, 2, stuck=True).rename_columns(["other", "size", "city"])
    reply = server.http.post(f"{address(version)}/transform?absent=missing", content=as_csv(table))
    assert reply.status_code == 200
    report = answered(server.http.get(f"{address(version)}/traffic"))
    assert (report["rows"], report["drifted"], report["sampled"]) == (50_000, [ODD], True)
    assert [each["code"] for each in report["warnings"]] == ["sampled"] and report["counted_rows"] < 20_000


def test_many_single_records_are_sampled_and_still_numbered_exactly(server):
    names = ["age", "size", "city"]  # a quote in a name would send each record down the general path
    version = fit(server.http, rows=rows_of(1000, 0).rename_columns(names).to_pylist())
    url, sent = f"{address(version)}/transform", 0
    for count in (4501, 7):  # a report ends the round, perhaps among records that are being passed over
        for record in rows_of(count, 2, stuck=True).rename_columns(names).to_pylist():
            assert server.http.post(url, json=[record]).status_code == 200
        sent += count
        report = answered(server.http.get(f"{address(version)}/traffic"))
        assert (report["rows"], report["drifted"], report["sampled"]) == (sent, ["age"], True)


def test_a_refused_batch_does_not_thin_out_the_requests_after_it(server, version):
    url, table = f"{address(version)}/transform", rows_of(100_000, 2)
    broken = table.set_column(1, "size", pa.array(["1"] * 99_999 + ["big"]))
    answered(server.http.post(url, json=table[:1].to_pylist()))
    assert server.http.post(url, content=as_arrow(broken)).status_code == 422
    answered(server.http.post(url, json=rows_of(99, 3, stuck=True).to_pylist()))
    report = answered(server.http.get(f"{address(version)}/traffic"))
    assert (report["rows"], report["counted_rows"], report["drifted"]) == (100, 100, [ODD])


@pytest.mark.parametrize("query", ["since=1", "since=0h", "since=-1h", "since=2999-01-01", "sinse=1h"])
def test_a_bad_query_is_refused(server, version, query):
    assert (
        "since"
        in refused(server.http.get(f"{address(version)}/traffic?{query}"), 422, "invalid_request")["detail"]
    )


def test_the_client_the_command_and_the_gauges(server, version):
    ref = f"{version['featurizer']}@1"

    def run(*flags):
        result = CliRunner().invoke(app, ["traffic", ref, "--check", *flags, "--url", server.url])
        return result.exit_code, result.stdout

    status, printed = run()
    assert (status, printed[:19]) == (0, "No rows were served")
    with Client(server.url) as client:
        remote = client.get(ref)
        remote.transform(rows_of(5, 3, stuck=True))
        status, printed = run()
        assert (status, printed[:20]) == (0, "Too few rows to tell")
        remote.transform(rows_of(195, 4, stuck=True))
        assert remote.traffic("10m")["drifted"] == client.traffic(ref)["drifted"] == [ODD]
        assert remote.drift(rows_of(99, 5, stuck=True), ignore=[ODD])["drifted"] == []
    assert (run()[0], run("--ignore", ODD)[0], run("--ignore", "nothing")[0]) == (3, 0, 1)
    assert json.loads(run("--json", "--since", "2d")[1])["rows"] == 200

    def gauges():
        return {
            (each.name.removeprefix("featurizers_traffic_"), each.labels.get("column")): each.value
            for family in text_string_to_metric_families(server.http.get("/metrics").text)
            for each in family.samples
            if "_traffic_" in each.name and each.labels["featurizer"] == version["featurizer"]
        }

    assert gauges() == {("rows", None): 200, ("drifted_columns", None): 1, ("column_drifted", ODD): 1}
    exported = server.http.get("/metrics").text
    for name in re.findall(r"featurizers_\w+", (EXAMPLES / "alerts.yaml").read_text()):
        assert f"# TYPE {name} " in exported
    assert server.http.delete(address(version)).status_code == 204
    assert gauges() == {}


def test_the_off_switch(tmp_path):
    with Server(tmp_path, "--no-watch-traffic") as server:
        base = address(fitted(server.http))
        answered(server.http.post(f"{base}/transform", json=rows_of(50, 1).to_pylist()))
        report = answered(server.http.get(f"{base}/traffic"))
    assert (report["rows"], report["watching"], report["warnings"][0]["code"]) == (0, False, "not_watching")


def test_the_alert_rules_fire_when_they_should():
    if shutil.which("promtool") is None:
        unavailable("promtool is not installed, so the alert rules were not checked")
    cases = Path(__file__).with_name("alert_cases.yaml")
    for arguments in (["check", "rules", EXAMPLES / "alerts.yaml"], ["test", "rules", cases]):
        result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, timeout=60)
        assert result.returncode == 0, result.stdout + result.stderr
