"""Datasets, and the ways to ask for a fit."""

import json
import socket

import pytest

import featurizers
from tests.support.calls import (
    ASYNC,
    ROWS,
    SPEC,
    STEPS,
    address,
    answered,
    every_item,
    fit,
    job_when,
    refused,
)
from tests.support.server import unique, wait_for

CSV = "age,city,label\n20,Oslo,low\n30,Rome,low\n40,Oslo,high\n60,Rome,high\n"
YAML = """
target: label
steps:
  - {kind: min_max, columns: [age]}
  - {kind: one_hot, columns: [city]}
"""


def stored(server):
    files = {path for name in ("datasets", "uploads") for path in (server.data_dir / name).iterdir()}
    return files, every_item(server.http, "/v1/datasets"), every_item(server.http, "/v1/featurizers")


def test_a_dataset_is_stored_previewed_and_deleted(server):
    http = server.http
    reply = http.post(
        "/v1/datasets?types=age:category", files={"file": ("people.csv", CSV)}, data={"missing": "Rome"}
    )
    dataset, location = answered(reply, 201), reply.headers["location"]
    assert (dataset["name"], dataset["rows"]) == ("people.csv", 4)
    assert [(each["type"], each["missing"]) for each in dataset["columns"][:2]] == [
        ("category", 0),
        ("category", 2),
    ]
    assert answered(http.get(location)) == dataset
    assert answered(http.get("/v1/datasets"))["items"][0]["id"] == dataset["id"]
    assert answered(http.get(f"{location}/rows?limit=1")) == {"rows": [{**ROWS[0], "age": "20"}]}

    version = fit(http, dataset=dataset["id"], target="label")
    assert http.delete(location).status_code == 204
    assert not (server.data_dir / "datasets" / dataset["id"]).exists()
    for reply in (
        http.get(location),
        http.delete(location),
        http.post("/v1/featurizers/x/fit", json={"dataset": dataset["id"]}),
    ):
        refused(reply, 404, "dataset_not_found")
    refused(http.get(f"{address(version)}/training-set"), 410, "dataset_gone")
    answered(http.post(f"{address(version)}/transform", json=ROWS))


def test_every_way_to_send_a_fit_gives_the_librarys_version(server):
    http, path = server.http, f"/v1/featurizers/{unique()}/fit"
    dataset = answered(http.post("/v1/datasets", content=CSV), 201)["id"]
    first = answered(http.post(path, json=SPEC), 201)
    replies = [
        http.post(path, json={"dataset": dataset, "target": "label", "steps": STEPS}),
        http.post(path, content=f"dataset: '{dataset}'{YAML}"),
        http.post(path, files={"file": CSV, "spec": ("spec.yaml", YAML)}),
        http.post(path, files={"file": CSV}, data={"target": "label", "spec": json.dumps({"steps": STEPS})}),
        http.post(path, files={"file": CSV}, data={"spec": json.dumps(first["spec"]), "target": ""}),
        http.post(
            path,
            params={"target": "label", "steps": json.dumps(STEPS)},
            content=CSV,
            headers={"content-type": "text/csv"},
        ),
        http.post(
            path, content=json.dumps({**SPEC, "rows": [{**row, "unused": float("nan")} for row in ROWS]})
        ),
    ]
    versions = [first, *(answered(reply, 201) for reply in replies)]
    assert [each["version"] for each in versions] == list(range(1, 9))
    assert {each["fingerprint"] for each in versions} == {featurizers.fit(ROWS, STEPS, "label").fingerprint}


def test_yaml_leaves_odd_column_names_alone(server):
    spec = "steps: [{kind: standardize, columns: [no, on, 010, 2024-01-01]}]"
    files = {"file": "no,on,010,2024-01-01\n1,2,3,4\n5,6,7,9\n", "spec": spec}
    reply = server.http.post(f"/v1/featurizers/{unique()}/fit?header_row=1", files=files)
    assert answered(reply, 201)["features"] == ["no", "on", "010", "2024-01-01"]


def test_a_failed_fit_names_its_step_and_column_and_stores_nothing(server):
    before, name = stored(server), unique()
    steps = [STEPS[0], {"kind": "standardize", "name": "scale", "columns": ["empty"]}]
    spec = {"rows": [{**row, "empty": None} for row in ROWS], "steps": steps, "types": {"empty": "number"}}
    fault = refused(server.http.post(f"/v1/featurizers/{name}/fit", json=spec), 422, "empty_column")[
        "errors"
    ][0]
    assert (fault["step"], fault["column"], fault["pointer"]) == ("scale", "empty", "/steps/1")
    ragged = server.http.post(f"/v1/featurizers/{name}/fit", files={"file": CSV + "1,2,3,4,5\n"})
    assert ragged.json()["errors"][0]["line"] == 6
    assert stored(server) == before
    assert fit(server.http, name)["version"] == 1


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join(['*' + before] * 9)}]\n"
    for before, name in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("body", "status", "code", "said"),
    [
        ({**SPEC, "tagret": "x"}, 422, "invalid_spec", "Did you mean 'target'"),
        ({**SPEC, "steps": [{"kind": "bin_width", "bins": -1}]}, 422, "invalid_spec", "/steps/0/bins"),
        ({**SPEC, "dataset": "abc"}, 422, "invalid_spec", "not both"),
        ({**SPEC, "from": 3}, 422, "invalid_spec", "`from`"),
        ({**SPEC, "from": "nothing@1"}, 404, "featurizer_not_found", "nothing"),
        ({"rows": "a,b\n1,2"}, 422, "invalid_spec", "list of records"),
        ({"dataset": "../../\0"}, 404, "dataset_not_found", "no dataset"),
        ({}, 422, "invalid_spec", "`dataset`"),
        ({"steps": [{"kind": "standardize"}] * 201}, 422, "limit_exceeded", "max_steps"),
        ('{"target": "a",}', 400, "unreadable_input", "not valid JSON"),
        ('{"a":' * 40 + "1" + "}" * 40, 422, "limit_exceeded", "max_json_depth"),
        ('{"a":' * 9000 + "1" + "}" * 9000, 422, "limit_exceeded", "max_json_depth"),
        ("a: " + "[" * 9000 + "]" * 9000, 422, "limit_exceeded", "max_json_depth"),
        (BOMB, 422, "limit_exceeded", "aliases"),
        ("a: &a [*a]", 400, "unreadable_input", "YAML"),
        ("a: !!python/name:builtins.len ''", 400, "unreadable_input", "YAML"),
        ("a: !!int x", 400, "unreadable_input", "YAML"),
        ("spec.yaml", 422, "invalid_spec", "object"),
        (b"\xff\x00\x9f", 400, "unreadable_input", "YAML"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_request_says_what_is_wrong(server, body, status, code, said):
    content = json.dumps(body) if isinstance(body, dict) else body
    assert (
        said in refused(server.http.post("/v1/featurizers/bad/fit", content=content), status, code)["detail"]
    )


@pytest.mark.parametrize("name", ["1a", "a b", "latest", "a@1", "a" * 65, "é", "a%00"])
def test_bad_names_are_refused(server, name):
    refused(server.http.post(f"/v1/featurizers/{name}/fit", json=SPEC), 422, "invalid_name")


def test_a_broken_form_is_refused(server):
    def post(content, content_type="multipart/form-data; boundary=b"):
        return server.http.post("/v1/datasets", content=content, headers={"content-type": content_type})

    part = f'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n{CSV}\r\n'
    assert answered(post(part + "--b--\r\n"), 201)["rows"] == 4
    for reply in (post(part), post("nonsense"), post(part + "--b--\r\n", "multipart/form-data")):
        refused(reply, 400, "unreadable_input")
    refused(post(part * 2 + "--b--\r\n"), 422, "invalid_request")
    refused(server.http.post("/v1/datasets", files={"data": CSV}), 422, "invalid_request")
    refused(server.http.post("/v1/datasets?delimeter=;", content=CSV), 422, "invalid_request")


def test_an_abandoned_upload_leaves_no_files(server):
    before = stored(server)
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\na,b\n1,2\n"
        )
        wait_for(lambda: stored(server) != before)
    wait_for(lambda: stored(server) == before)


def test_a_refit_keeps_globs_types_and_markers_and_lists_what_changed(server):
    http, name = server.http, unique()
    old = answered(
        http.post("/v1/datasets?missing=-999", content="x1,zip\n1,02139\n3,10001\n-999,10001\n"), 201
    )
    steps = [{"kind": "min_max", "columns": ["x*"]}, {"kind": "one_hot", "columns": ["zip"]}]
    fit(http, name, dataset=old["id"], steps=steps, description="first")
    new = answered(http.post("/v1/datasets", content="x1,x2,zip\n0,1,10001\n10,2,60601\n-999,3,60601\n"), 201)

    refit = fit(http, name, **{"from": f"{name}@latest"}, dataset=new["id"], seed=7)
    assert (refit["from"], refit["spec"]["description"], refit["spec"]["seed"]) == (f"{name}@1", "first", 7)
    assert (refit["features_added"], refit["features_removed"]) == (["x2", "zip=60601"], ["zip=02139"])
    rows = [{"x1": 5, "x2": 2, "zip": 60601}, {"x1": -999, "x2": 2, "zip": 60601}]
    reply = answered(http.post(f"{address(refit)}/transform?format=records", json=rows))
    assert [row["x1"] for row in reply["rows"]] == [0.5, None]
    assert fit(http, **{"from": f"{name}@2"})["fingerprint"] == refit["fingerprint"]


def test_idf_comes_from_another_dataset(server):
    rows = [{"text": "red fox"}, {"text": "red hen"}]
    corpus = [{"text": "fox den"}, {"text": "fox red"}, {"text": "fox hen"}]
    other = answered(server.http.post("/v1/datasets", json=corpus), 201)["id"]
    step = {"kind": "tfidf", "columns": ["text"], "min_count": 1, "idf_dataset": other}
    version = fit(server.http, rows=rows, types={"text": "text"}, steps=[step])
    local = featurizers.fit(rows, [step], types={"text": "text"}, datasets={other: corpus})
    assert version["fingerprint"] == local.fingerprint
    missing = {"rows": rows, "steps": [{**step, "idf_dataset": "gone"}]}
    refused(server.http.post("/v1/featurizers/x/fit", json=missing), 404, "dataset_not_found")


def test_an_idempotency_key_gives_the_first_result(server):
    http, name = server.http, unique()
    artifact = http.get(f"{address(fit(http))}/artifact").content
    for path, request, other in [
        ("/v1/datasets", {"files": {"file": CSV}}, {"files": {"file": CSV + "1,a,b\n"}}),
        (f"/v1/featurizers/{name}/fit", {"json": SPEC}, {"json": {**SPEC, "rows": ROWS[1:]}}),
        (f"/v1/featurizers/{name}/import", {"content": artifact}, None),
    ]:
        key = {"Idempotency-Key": unique()}
        first = answered(http.post(path, headers=key, **request), 201)
        before = stored(server)
        again = http.post(path, headers=key, **request)
        assert (answered(again, 201), again.headers["idempotent-replayed"]) == (first, "true")
        changed = (
            http.post(path, headers=key, **other)
            if other
            else http.post("/v1/datasets", headers=key, content=CSV)
        )
        refused(changed, 422, "idempotency_mismatch")
        assert stored(server) == before


def test_an_asynchronous_fit_is_followed_through_its_job(server):
    http = server.http
    reply = http.post(f"/v1/featurizers/{unique()}/fit", json=SPEC, headers=ASYNC)
    assert reply.headers["location"] == f"/v1/jobs/{answered(reply, 202)['id']}"
    job = job_when(http, reply.json()["id"], "succeeded", "failed")
    assert (job["progress"], job["error"]) == (1, None)
    assert answered(http.get(address(job["result"]))) == job["result"]
    assert answered(http.get("/v1/jobs?status=succeeded"))["items"][0]["result"]["version"] == 1
    refused(http.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_finished")

    reply = http.post("/v1/featurizers/x/fit", json={**SPEC, "target": "labl"}, headers=ASYNC)
    job = job_when(http, answered(reply, 202)["id"], "succeeded", "failed")
    assert (job["result"], job["error"]["code"]) == (None, "unknown_column")
    refused(http.get("/v1/jobs/nothing"), 404, "job_not_found")
